// A canvas that is sharp on any screen, drawn on in CSS pixels.

function surface(canvas, box = canvas) {
  const width = box.clientWidth, height = box.clientHeight, ratio = devicePixelRatio;
  canvas.width = Math.max(Math.round(width * ratio), 1);
  canvas.height = Math.max(Math.round(height * ratio), 1);
  const pen = canvas.getContext("2d");
  const { fontSize, fontFamily, color } = getComputedStyle(box);
  const em = parseFloat(fontSize);
  pen.scale(ratio, ratio);
  Object.assign(pen, { lineJoin: "round", lineCap: "round", font: `${0.8 * em}px ${fontFamily}` });
  return { pen, width, height, em, color };
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

function stroke(pen, points, colour, width, { alpha = 1, dashed = false } = {}) {
  pen.save();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: pen.globalAlpha * alpha });
  if (dashed) pen.setLineDash([2.5 * width, 2.5 * width]);
  trace(pen, points);
  pen.stroke();
  pen.restore();
}

function fill(pen, points, colour) {
  pen.fillStyle = colour;
  trace(pen, points);
  pen.fill();
}

function dot(pen, [x, y], radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function diamond(pen, [x, y], radius, colour) {
  fill(pen, [[x - radius, y], [x, y - radius], [x + radius, y], [x, y + radius]], colour);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
