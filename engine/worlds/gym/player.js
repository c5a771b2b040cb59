const STEPS_A_SECOND = 35;

function mount({ parentElement, data }) {
  const player = parentElement.querySelector(".gym-player");
  const [button, slider, output] = player.querySelector(".controls").children;
  const [first, stop] = data.span;
  const charts = player.querySelector(".charts");
  charts.innerHTML = data.charts;
  player.querySelector(".note").textContent = data.note;
  player.classList.toggle("bare", !data.film && Boolean(data.note));
  const cursors = [...charts.querySelectorAll(".plot")].map((plot) => {
    const cursor = plot.appendChild(document.createElementNS(plot.namespaceURI, "line"));
    cursor.setAttribute("class", "cursor");
    cursor.setAttribute("y2", "100%");
    return cursor;
  });

  function picture(arm, step) {
    const { steps, shared, arms } = data.film;
    const pictures = arm ? [...arms[0].slice(0, shared), ...arms[1]] : arms[0];
    return pictures[Math.min(Math.max(steps.findLastIndex((at) => at <= step), 0), pictures.length - 1)];
  }

  function show(step) {
    slider.value = step;
    const changed = data.window[0] <= step && step < data.window[1];
    output.textContent = `Step ${step}${changed ? ", in the window" : ""}`;
    for (const cursor of cursors) {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * (step - first)) / (stop - first)}%`);
    }
    player.querySelectorAll(".arm").forEach((figure, arm) => {
      const last = data.returns[arm].length - 1;
      const total = data.returns[arm][Math.min(step, last)].toFixed(1).replace("-", "−");
      const ending = step >= last && data.fates[arm] ? `; it ${data.fates[arm]}` : "";
      figure.querySelector("span").textContent = `Return ${total}${ending}`;
      figure.classList.toggle("over", step > last);
      const image = figure.querySelector("img");
      const source = data.film && picture(arm, step);
      if (!source) image.removeAttribute("src");
      else if (image.src !== source) image.src = source;
    });
  }

  function play(playing) {
    clearInterval(player.timer);
    button.textContent = playing ? "Pause" : "Play";
    if (!playing) return;
    const stride = Math.ceil((stop - first) / 300);
    player.timer = setInterval(() => {
      const step = Number(slider.value);
      show(step >= stop - 1 ? first : Math.min(step + stride, stop - 1));
      if (Number(slider.value) === stop - 1) play(false);
    }, 1000 / STEPS_A_SECOND);
  }

  Object.assign(slider, { min: first, max: stop - 1 });
  slider.oninput = () => (play(false), show(Number(slider.value)));
  button.onclick = () => play(button.textContent === "Play");
  show(first);
  play(Boolean(data.film) && !matchMedia("(prefers-reduced-motion)").matches);
  return () => clearInterval(player.timer);
}

export default mount;
