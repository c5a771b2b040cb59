// The controls and the clock. Nothing here talks to a server.

const DECIMALS = { height: 2, speed: 2, angle: 0, reward: 0 };

class Player {
  constructor(root) {
    this.root = root;
    this.time = 0;
    this.controls = Object.fromEntries(this.all("[name]").map((control) => [control.name, control]));
    const { play, step, speed, ghost, closeUp } = this.controls;
    play.onclick = () => (this.playing ? this.pause() : this.play());
    step.oninput = () => this.seek(step.valueAsNumber);
    ghost.onchange = () => this.layOut();
    closeUp.onchange = () => {
      this.layOut();
      this.play();
    };
    // On these two an arrow is no talk's next story, unless a pointer left the focus there.
    for (const control of [step, speed]) {
      control.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());
    }
    step.addEventListener("pointerup", () => this.reel.view?.large && step.blur());
    speed.addEventListener("change", () => this.reel.view?.large && !speed.matches(":focus-visible") && speed.blur());
    this.onKey = (event) => this.press(event);
    this.resizing = new ResizeObserver(() => this.reel && this.layOut());
    this.resizing.observe(root);
  }

  all(selector, within = this.root) {
    return [...within.querySelectorAll(selector)];
  }

  // In a talk, Space plays and pauses, and so does a clicker's third button, which sends B or a full stop.
  press(event) {
    const taken = event.composedPath()[0].matches?.("button, input, select, textarea") && event.key === " ";
    if (!this.reel.view?.large || taken || event.ctrlKey || event.metaKey || ![" ", "b", "."].includes(event.key)) return;
    event.preventDefault();
    this.controls.play.click();
  }

  // Another flight plays from its start. Another answer to the same one keeps the moment that is on screen.
  show(reel) {
    const scene = JSON.stringify([reel.arms[0].poses.at(-1), reel.arms.length, reel.view, reel.story]);
    const fresh = scene !== this.scene, ended = this.span && this.time >= this.span[1];
    Object.assign(this, { reel, scene });
    document.addEventListener("keydown", this.onKey);
    if (fresh) for (const name of ["ghost", "closeUp"]) this.controls[name].checked = reel.view?.[name] ?? this.controls[name].checked;
    if (ended) this.time = Infinity;
    this.layOut();
    if (!fresh) return;
    this.seek(Infinity);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
  }

  layOut() {
    const { reel, root, controls } = this, { arms } = reel;
    const overlaid = controls.ghost.checked || arms.length === 1;
    const { span, bounds } = controls.closeUp.checked ? reel.closeUp : reel;
    this.span = span;
    [controls.step.min, controls.step.max] = this.span;
    root.classList.toggle("overlaid", overlaid);
    root.classList.toggle("lone", arms.length === 1);
    root.classList.toggle("lucky", Boolean(reel.luck));
    root.classList.toggle("large", Boolean(reel.view?.large));
    root.style.setProperty("--above", `${Math.max(root.getBoundingClientRect().top, 0)}px`); // a talk fills the screen
    this.all(".key .changed")[0].hidden = !arms.at(-1).changed.length;
    this.all(".key .governed")[0].hidden = !arms.at(-1).governed.length;
    this.all(".key .fan")[0].hidden = !arms.at(-1).fan.length;
    this.all(".key .window")[0].hidden = !reel.window;
    this.views = [];
    this.readouts = [];
    (overlaid ? [arms] : arms.map((arm) => [arm])).forEach((cast, number) => {
      const stage = this.all(".stage")[number], canvas = stage.querySelector("canvas");
      stage.querySelector("figcaption").replaceChildren(...cast.map(billing));
      canvas.ariaLabel = cast.map((arm) => `${arm.name}: ${arm.fate}`).join(". ");
      this.views.push(new Stage(canvas, reel, cast, bounds));
    });
    arms.forEach((arm, number) => this.chart(this.all(".engines")[number]).engines(arm));
    for (const figure of this.all("[data-series]")) {
      const { series } = figure.dataset;
      this.chart(figure).lines(series);
      this.all("span", figure).forEach((output, number) => {
        output.textContent = "";
        output.style.color = arms[number]?.ink;
        if (arms[number]) this.readouts.push([output, arms[number][series], DECIMALS[series]]);
      });
    }
    if (reel.luck) {
      const [figure] = this.all(".luck"), percents = Array.from({ length: reel.span[1] + 1 }, (_, step) => 100 * chanceAt(reel.luck, step));
      this.chart(figure).luck();
      this.readouts.push([figure.querySelector("span"), percents, 0]);
    }
    this.draw();
  }

  chart(figure) {
    const canvas = figure.querySelector("canvas"), chart = new Chart(canvas, this.reel, this.span);
    canvas.onpointerdown = canvas.onpointermove = (event) => event.buttons && this.seek(chart.stepAt(event.offsetX));
    this.views.push(chart);
    return chart;
  }

  draw() {
    this.time = clamp(this.time, ...this.span);
    const step = Math.floor(this.time);
    for (const view of this.views) view.draw(this.time);
    if (step === this.shownStep && this.readouts[0][0].textContent) return;
    for (const [output, values, decimals] of this.readouts) {
      output.textContent = signed(values[Math.min(step, values.length - 1)].toFixed(decimals));
    }
    this.shownStep = this.controls.step.value = step;
    this.controls.clock.value = `step ${step}`;
  }

  seek(step) {
    this.pause();
    this.time = step;
    this.draw();
  }

  play() {
    this.pause();
    if (this.time >= this.span[1]) this.time = this.span[0];
    let before;
    const frame = (now) => {
      const seconds = Math.min((now - (before ?? now)) / 1000, 0.1); // a busy or hidden tab skips nothing
      before = now;
      this.time += seconds * this.reel.fps * this.controls.speed.value;
      this.draw();
      if (this.time >= this.span[1]) this.pause();
      else this.playing = requestAnimationFrame(frame);
    };
    this.playing = requestAnimationFrame(frame);
    this.controls.play.ariaLabel = "Pause";
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = null;
    this.controls.play.ariaLabel = "Play";
  }

  close() {
    this.pause();
    this.resizing.disconnect();
    document.removeEventListener("keydown", this.onKey);
  }
}

function billing(arm) {
  const line = document.createElement("div"), name = document.createElement("b");
  name.textContent = arm.name;
  name.style.color = arm.paint;
  line.append(name, ` ${arm.lost ? "✕" : arm.landed ? "✓" : "·"} ${arm.fate}`);
  return line;
}

// Streamlit calls this for each new reel; the exported page calls it once.
export default function mount({ parentElement, data }) {
  const root = parentElement.querySelector(".player");
  root.player ??= new Player(root);
  root.player.show(data);
  return () => root.player.close();
}
