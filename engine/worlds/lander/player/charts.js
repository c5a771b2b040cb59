// Charts over the steps in `span`. They are drawn once; the cursor is an element that moves over them.

const LANES = [
  ["main", (arm, step) => arm.main[step]],
  ["left", (arm, step) => -arm.side[step]],
  ["right", (arm, step) => arm.side[step]],
];

class Chart {
  constructor(canvas, reel, span) {
    Object.assign(this, surface(canvas), { reel, span });
    [this.left, this.right] = [2.5 * this.em, this.width - 2];
    this.bottom = this.height - 1.05 * this.em;
    const cursor = canvas.nextElementSibling;
    cursor.style.height = `${this.bottom}px`;
    this.draw = (time) => (cursor.style.transform = `translateX(${this.across(time)}px)`);
    this.drawSteps();
  }

  across(step) {
    const [first, last] = this.span;
    return this.left + (clamp(step, first, last) - first) * ((this.right - this.left) / (last - first));
  }

  stepAt(x) {
    const [first, last] = this.span;
    return Math.round(first + ((x - this.left) / (this.right - this.left)) * (last - first));
  }

  label(text, x, y, textAlign, textBaseline = "middle") {
    Object.assign(this.pen, { fillStyle: this.color, globalAlpha: 0.7, textAlign, textBaseline });
    this.pen.fillText(text, x, y);
    this.pen.globalAlpha = 1;
  }

  rule(y) {
    stroke(this.pen, [[this.left, y], [this.right, y]], this.color, 1, { alpha: 0.14 });
  }

  drawSteps() {
    const { pen, reel, span, em } = this;
    if (reel.window) {
      const [from, to] = reel.window.map((step) => this.across(step));
      pen.fillStyle = `${reel.arms[1].ink}26`;
      pen.fillRect(from, 0, to - from, this.bottom);
    }
    const marked = reel.arms[0].mark?.[0];
    if (marked >= span[0] && marked <= span[1]) {
      stroke(pen, [[this.across(marked), 0], [this.across(marked), this.bottom]], reel.palette.danger, 1, { dashed: true });
    }
    for (const step of ticks(...span, (this.right - this.left) / (3.5 * em)).filter(Number.isInteger)) {
      const x = this.across(step);
      this.label(step, x, this.height, x > this.right - em ? "right" : "center", "bottom");
    }
  }

  lines(series) {
    const [first, last] = this.span, shown = this.reel.arms.map((arm) => arm[series].slice(first, last + 1));
    const values = shown.flat(), low = Math.min(...values), high = Math.max(...values, low + 0.01);
    const top = 0.4 * this.em, up = (value) => top + ((high - value) / (high - low)) * (this.bottom - 1.6 * top);
    for (const value of ticks(low, high, this.bottom / (1.3 * this.em))) {
      this.rule(up(value));
      this.label(signed(value), this.left - 4, up(value), "right");
    }
    this.reel.arms.forEach((arm, number) => {
      const points = shown[number].map((value, step) => [this.across(first + step), up(value)]);
      stroke(this.pen, points, arm.ink, 0.115 * this.em, { dashed: arm.dashed });
    });
    return this;
  }

  // The chance of landing from each moment on, as an area under the moments at which it was measured.
  luck() {
    const { pen, em, span, reel } = this, top = 0.4 * em, up = (chance) => top + (1 - chance) * (this.bottom - top);
    for (const chance of [0, 0.5, 1]) {
      this.rule(up(chance));
      this.label(`${100 * chance}%`, this.left - 4, up(chance), "right");
    }
    const last = Math.min(reel.luck.at(-1)[0], span[1]), { ink } = reel.arms[0];
    if (last <= span[0]) return;
    const inside = reel.luck.map(([step]) => step).filter((step) => step > span[0] && step < last);
    const points = [span[0], ...inside, last].map((step) => [this.across(step), up(chanceAt(reel.luck, step))]);
    fill(pen, [[this.left, up(0)], ...points, [this.across(last), up(0)]], `${ink}30`);
    stroke(pen, points, ink, 0.115 * em);
    for (const point of points.slice(1, -1)) dot(pen, point, 0.16 * em, ink);
  }

  // A lane an engine. Above them, the marks of the steps that changed and of those that a rule governs.
  engines(arm) {
    const { pen, em, span } = this, top = 0.55 * em, lane = (this.bottom - top) / LANES.length;
    const steps = Array.from({ length: Math.max(Math.min(span[1], arm.steps) - span[0], 0) }, (_, n) => span[0] + n);
    LANES.forEach(([name, power], number) => {
      const floor = top + lane * (number + 1);
      const outline = steps.flatMap((step) => {
        const y = floor - Math.max(power(arm, step), 0) * (lane - 2);
        return [[this.across(step), y], [this.across(step + 1), y]];
      });
      this.rule(floor);
      this.label(name, this.left - 4, floor - lane / 2, "right");
      fill(pen, [[this.left, floor], ...outline, [this.across(arm.steps), floor]], arm.ink);
    });
    const marks = (list) => list.filter((step) => step >= span[0] && step < span[1]).map((step) => [this.across(step + 0.5), top / 2]);
    for (const point of marks(arm.changed)) dot(pen, point, 0.13 * em, this.color);
    for (const point of marks(arm.governed)) diamond(pen, point, top / 2, this.reel.palette.ruled);
    return this;
  }
}

function chanceAt(luck, step) {
  const next = luck.findIndex(([moment]) => moment > step);
  if (next < 0) return luck.at(-1)[1];
  const [[from, was], [to, then]] = [luck[next - 1], luck[next]];
  return was + ((then - was) * (step - from)) / (to - from);
}

function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 2), unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough), first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, n) => Number(((first + n) * gap).toPrecision(6)));
}

function signed(number) {
  return String(number).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}
