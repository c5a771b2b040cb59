// Landers over the terrain. What stands still is drawn once; a frame adds the trails and the landers.

class Stage {
  constructor(canvas, reel, arms, [[left, bottom], [right, top]]) {
    Object.assign(this, surface(canvas), { reel, arms, palette: reel.palette });
    this.scale = Math.min(this.width / (right - left), this.height / (top - bottom));
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    this.paths = arms.map((arm) => arm.poses.map(([hull]) => this.place(hull)));
    this.backdrop = document.createElement("canvas");
    const { pen } = surface(this.backdrop, canvas);
    this.drawLand(pen);
    arms.forEach((arm, number) => this.drawRoute(pen, arm, this.paths[number]));
  }

  place([x, y]) {
    return [this.width / 2 + (x - this.centre[0]) * this.scale, this.height / 2 - (y - this.centre[1]) * this.scale];
  }

  drawLand(pen) {
    const { width, height, palette, scale } = this;
    const sky = pen.createLinearGradient(0, 0, 0, height);
    sky.addColorStop(0, palette.zenith);
    sky.addColorStop(1, palette.horizon);
    pen.fillStyle = sky;
    pen.fillRect(0, 0, width, height);
    for (const [x, y, light] of this.reel.stars) dot(pen, [x * width, y * height], 0.3 + 0.5 * light, palette.star);

    const ridge = this.reel.terrain.map((point) => this.place(point));
    const [first, last] = [ridge[0], ridge.at(-1)], floor = Math.max(height, ...ridge.map(([, y]) => y));
    pen.globalAlpha = 0.45; // beyond the world's edges, where a lander is out of bounds
    fill(pen, [[0, floor], [0, first[1]], ...ridge, [width, last[1]], [width, floor]], palette.ground);
    pen.globalAlpha = 1;
    fill(pen, [[first[0], floor], ...ridge, [last[0], floor]], palette.ground);
    stroke(pen, ridge, palette.ridge, 1.5);
    const pad = this.reel.pad.map((point) => this.place(point));
    stroke(pen, pad, palette.pad, 2.5);
    for (const [x, y] of pad) {
      stroke(pen, [[x, y], [x, y - 1.1 * scale]], palette.pad, 1);
      fill(pen, [[x, y - 1.1 * scale], [x + 0.5 * scale, y - 0.93 * scale], [x, y - 0.76 * scale]], palette.pad);
    }
  }

  drawRoute(pen, arm, path) {
    const { palette, em, reel } = this;
    for (const other of arm.fan) {
      const colour = other.landed ? arm.paint : palette.danger, points = other.path.map((point) => this.place(point));
      stroke(pen, points, colour, 1, { alpha: 0.3 });
      dot(pen, points.at(-1), 0.12 * em, colour);
    }
    if (reel.window) stroke(pen, path.slice(reel.window[0], reel.window[1] + 1), arm.paint, 0.8 * em, { alpha: 0.2 });
    stroke(pen, path, arm.paint, 1.2, { alpha: 0.55, dashed: arm.dashed });
    this.drawMarks(pen, arm, path, Infinity, 0.5);
    if (!arm.mark) return;
    const [step, label] = arm.mark, [x, y] = path[Math.min(step, arm.steps)], reach = 0.8 * em + this.scale;
    const width = pen.measureText(label).width;
    const away = x + reach + width + 6 > this.width && x > this.width / 2 ? -1 : 1;
    const left = clamp(x + away * (reach + 2) - (away < 0 ? width : 0), 4, this.width - width - 4);
    stroke(pen, [[x, y], [x + away * reach, y - reach]], palette.danger, 1);
    dot(pen, [x, y], 0.28 * em, palette.danger);
    Object.assign(pen, { textAlign: "left", textBaseline: "bottom" });
    pen.fillText(label, left, y - reach);
  }

  // Small ahead of the lander, and at full size once it has passed them.
  drawMarks(pen, arm, path, until, size) {
    const { palette, em } = this;
    for (const step of arm.changed) if (step <= until) dot(pen, path[step], 0.17 * em * size, palette.pad);
    for (const step of arm.governed) if (step <= until) diamond(pen, path[step], 0.3 * em * size, palette.ruled);
  }

  draw(time) {
    const { pen } = this;
    pen.drawImage(this.backdrop, 0, 0, this.width, this.height);
    this.arms.forEach((arm, number) => {
      const step = Math.min(Math.floor(time), arm.steps), poses = between(arm.poses, time);
      const trail = [...this.paths[number].slice(Math.max(step - 40, 0), step + 1), this.place(poses[0])];
      pen.globalAlpha = number < this.arms.length - 1 ? 0.6 : 1; // the ghost
      for (const length of [42, 24, 12]) stroke(pen, trail.slice(-length), arm.paint, 2.2, { alpha: 0.3 });
      this.drawMarks(pen, arm, this.paths[number], step, 1);
      this.drawLander(arm, poses, step);
    });
    pen.globalAlpha = 1;
  }

  drawLander(arm, [hull, ...legs], step) {
    const { pen, palette } = this, { shapes } = this.reel;
    const on = ([x, y, angle], shape) => {
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      return shape.map(([u, v]) => this.place([x + u * cos - v * sin, y + u * sin + v * cos]));
    };
    for (const engine of ["main", "side"]) {
      const { nozzle, flame } = shapes[engine], power = arm[engine][step];
      if (!power) continue;
      for (const [colour, share] of [[palette.flame, 1], [palette.core, 0.55]]) {
        const size = share * Math.abs(power);
        fill(pen, on(hull, flame.map(([u, v]) => [(nozzle[0] + u * size) * Math.sign(power), nozzle[1] + v * size])), colour);
      }
    }
    if (arm.crashed && step === arm.steps) fill(pen, on(hull, shapes.burst), palette.danger);
    for (const leg of legs) {
      stroke(pen, [this.place(hull), ...on(leg, shapes.knee)], arm.paint, 0.1 * this.scale);
      fill(pen, on(leg, shapes.leg), arm.paint);
    }
    fill(pen, on(hull, shapes.hull), arm.paint);
    dot(pen, on(hull, [[0, 0.18]])[0], 0.19 * this.scale, palette.horizon);
  }
}

function between(poses, time) {
  const last = poses.length - 1, step = Math.min(Math.floor(time), last), next = poses[Math.min(step + 1, last)];
  return poses[step].map((body, b) => body.map((value, v) => value + (next[b][v] - value) * (time - step)));
}
