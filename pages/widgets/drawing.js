// What a still chart lacks: the values under the pointer, and picking points by a click or a drag.

const REACH_PX = 80, ALONGSIDE_PX = 5, LABELS = ".left, .right, .top";

function element(name, style = {}, ...children) {
  const made = document.createElement("div");
  made.className = name;
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

// The point nearest the pointer, and those of other traces that stand above or below it.
function pointsNear(event, area, { tips, closest }) {
  const nearest = tips.flatMap((trace) => {
    const points = trace.x.map((x, index) => {
      const left = (x * area.width) / 100, top = (trace.y[index] * area.height) / 100;
      const across = area.left + left - event.clientX, down = area.top + top - event.clientY;
      return { trace, index, left, top, away: Math.hypot(across, closest ? down : 0) };
    });
    return points.filter(({ top }) => top >= 0).sort((a, b) => a.away - b.away).slice(0, 1);
  });
  const least = Math.min(REACH_PX, ...nearest.map(({ away }) => away));
  return nearest.filter(({ away }) => away <= least + ALONGSIDE_PX);
}

function tooltip(points, event, area) {
  const lines = new Set(points.flatMap(({ trace, index }) => trace.texts[index].split("\n")));
  const { left } = points[0], top = `${event.clientY - area.top}px`;
  const side = left < area.width / 2 ? { left: `${left + 14}px` } : { right: `${area.width - left + 14}px` };
  return element("tip", { top, ...side }, ...[...lines].map((line) => element("", {}, line)));
}

// How wide a label is, only the browser knows. One that would be printed over something is left to the tooltip.
function declutter(plot) {
  const boxes = (selector) => [...plot.querySelectorAll(selector)].map((node) => [node, node.getBoundingClientRect()]);
  const labels = boxes(LABELS).sort(([a], [b]) => !!b.querySelector(".bold") - !!a.querySelector(".bold"));
  const taken = labels.length ? boxes(`text:not(${LABELS}), [viewBox="0 0 1 1"] path`).map(([, box]) => box) : [];
  for (const [label, own] of labels) {
    const hits = taken.some((box) => Math.min(own.right, box.right) - Math.max(own.left, box.left) > 1
      && Math.min(own.bottom, box.bottom) - Math.max(own.top, box.top) > own.height / 3);
    label.style.visibility = hits ? "hidden" : "";
    if (!hits) taken.push(own);
  }
}

export default function draw({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".drawing");
  root.innerHTML = data.svg; // the engine escapes all of its text
  root.tips = data.tips;
  const chart = root.firstChild, plot = chart.querySelector(".plot"), overlay = element("overlay");
  root.append(overlay); // beside the chart, which would cut it off where it scrolls
  root.watcher?.disconnect();
  (root.watcher = new ResizeObserver(() => declutter(plot))).observe(chart);
  let pressed;

  function follow(event) {
    const area = plot.getBoundingClientRect(), outer = root.getBoundingClientRect();
    const points = pointsNear(event, area, data), [point] = points;
    overlay.style.inset = `${area.top - outer.top}px ${outer.right - area.right}px ${outer.bottom - area.bottom}px ${area.left - outer.left}px`;
    overlay.replaceChildren();
    chart.style.cursor = point && data.pickable ? "pointer" : "";
    if (!point) return;
    if (pressed && data.draggable) {
      const [from, to] = [pressed.left, point.left].sort((a, b) => a - b);
      overlay.append(element("span", { left: `${from}px`, width: `${to - from}px` }));
    }
    for (const { trace, left, top } of points) {
      if (!trace.bar) overlay.append(element("dot", { left: `${left}px`, top: `${top}px` }));
    }
    overlay.append(tooltip(points, event, area));
    return point;
  }

  chart.onpointermove = follow;
  chart.onpointerleave = () => overlay.replaceChildren();
  chart.onpointercancel = () => (pressed = null);
  if (!data.pickable) return;
  chart.onpointerdown = (event) => {
    if (event.button) return;
    pressed = follow(event);
    chart.setPointerCapture(event.pointerId);
  };
  chart.onpointerup = (event) => {
    const released = follow(event);
    if (pressed && released) setTriggerValue("pick", [pressed.index, released.index]);
    pressed = null;
  };
}
