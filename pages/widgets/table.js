const BATCH = 200; // rows, of which more follow as the end scrolls into sight
const MOVES = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Numbers all get as many decimals as the longest has.
function styleOf(values) {
  const known = values.filter((value) => value !== null);
  if (!known.every((value) => typeof value === "number")) {
    return { className: known.some((value) => value.length > 30) ? "prose" : "", spell: String };
  }
  const digits = known.reduce((most, value) => Math.max(most, String(value).split(".")[1]?.length ?? 0), 0);
  const { format } = new Intl.NumberFormat("en", { minimumFractionDigits: digits });
  return { className: "number", spell: (value) => format(value).replace("-", "−") };
}

export default function show({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".rows");
  if (root.json === data.json) return; // which keeps its order, its scroll and the focus
  root.json = data.json;
  const { columns, data: rows } = JSON.parse(data.json), order = [...rows.keys()], body = element("tbody");
  const styles = columns.map((_, column) => styleOf(rows.map((row) => row[column])));

  function line(row, place) {
    const cells = styles.map(({ className, spell }, column) =>
      element("td", { className }, rows[row][column] === null ? "" : spell(rows[row][column])));
    const onclick = () => setTriggerValue("open", row);
    return element("tr", data.opens ? { tabIndex: place ? -1 : 0, onclick } : {}, ...cells);
  }

  function more() {
    const shown = body.rows.length;
    body.append(...order.slice(shown, shown + BATCH).map((row, place) => line(row, shown + place)));
  }

  function sortBy(column) {
    const sign = heads[column].ariaSort === "descending" ? 1 : -1;
    heads.forEach((head) => (head.ariaSort = null));
    heads[column].ariaSort = sign > 0 ? "ascending" : "descending";
    order.sort((a, b) => {
      const one = rows[a][column], other = rows[b][column];
      return (one === null) - (other === null) || sign * ((one > other) - (one < other));
    });
    body.replaceChildren();
    more();
  }

  const heads = columns.map((title, column) => element(
    "th", { className: styles[column].className }, element("button", { onclick: () => sortBy(column) }, title)));
  root.replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body));
  more();
  root.onscroll = () => root.scrollHeight - root.scrollTop < 3 * root.clientHeight && more();
  body.onkeydown = (event) => {
    if (event.key === "Enter") event.target.click();
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    event.target[MOVES[event.key]]?.focus();
  };
}
