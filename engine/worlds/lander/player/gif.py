"""Both flights side by side as a looping GIF, for slides and READMEs."""

import io

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw, ImageFont

from otherwise.engine.worlds.lander.player.reel import Reel

WIDTH, HEIGHT, GAP = 450, 330, 6  # of each arm's picture, in pixels
FINE = 2  # drawn so much larger and then reduced, which smooths the edges
MOST_FRAMES = 130
FRAME_MS, LAST_FRAME_MS = 40, 1800
TRAIL_STEPS = 30


def gif(reel: Reel) -> bytes:
    """In real time up to five seconds; a longer flight runs faster."""
    stages = [_Stage(reel, arm) for arm in reel["arms"]]
    last = max(arm["steps"] for arm in reel["arms"])
    steps = [*range(0, last, max(2, -(-last // MOST_FRAMES))), last]
    # One palette for all frames, so that each needs to hold only what moved.
    swatches = np.vstack([np.array(_frame(stages, steps[n * (len(steps) - 1) // 4])) for n in range(5)])
    palette = Image.fromarray(swatches).quantize(160, Image.Quantize.MAXCOVERAGE)
    first, *later = (
        _frame(stages, step).quantize(palette=palette, dither=Image.Dither.NONE) for step in steps
    )
    file, durations = io.BytesIO(), [FRAME_MS] * len(later) + [LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=later, duration=durations, loop=0, optimize=False)
    return file.getvalue()


def _frame(stages: list["_Stage"], step: int) -> Image.Image:
    frame = Image.new("RGB", (len(stages) * (WIDTH + GAP) - GAP, HEIGHT), stages[0].palette["ridge"])
    for number, stage in enumerate(stages):
        frame.paste(stage.at(step), (number * (WIDTH + GAP), 0))
    return frame


class _Stage:
    def __init__(self, reel: Reel, arm: dict) -> None:
        self.reel, self.arm, self.palette = reel, arm, reel["palette"]
        (left, bottom), (right, top) = reel["bounds"]
        self.scale = FINE * min(WIDTH / (right - left), HEIGHT / (top - bottom))
        self.centre = np.array([left + right, bottom + top]) / 2
        self.path = self.place(np.array(arm["poses"])[:, 0, :2])
        self.font = ImageFont.load_default(17 * FINE)
        self.backdrop = self.land()
        self.drawn: tuple[int, Image.Image] | None = None

    def place(self, points_m: ArrayLike) -> list[tuple[float, float]]:
        pixels = (np.asarray(points_m) - self.centre) * (self.scale, -self.scale)
        return [(x, y) for x, y in (pixels + np.array([WIDTH, HEIGHT]) * FINE / 2).tolist()]

    def land(self) -> Image.Image:
        palette, size = self.palette, (WIDTH * FINE, HEIGHT * FINE)
        picture = Image.new("RGB", size, palette["night"])  # a gradient would break into bands
        pen = ImageDraw.Draw(picture)
        for x, y, light in self.reel["stars"]:
            pen.circle((x * size[0], y * size[1]), FINE * (0.3 + 0.5 * light), palette["star"])
        ridge = self.place(self.reel["terrain"])
        edges = [(size[0], ridge[-1][1]), size, (0, size[1]), (0, ridge[0][1])]
        pen.polygon(ridge + edges, palette["ground"])
        pen.line(ridge, palette["ridge"], 2 * FINE, "curve")
        pen.line(self.place(self.reel["pad"]), palette["pad"], 3 * FINE)
        for foot in np.array(self.reel["pad"]):
            pen.line(self.place(foot + np.array([(0, 0), (0, 1.1)])), palette["pad"], FINE)
            pen.polygon(self.place(foot + np.array([(0, 1.1), (0.5, 0.93), (0, 0.76)])), palette["pad"])
        for other in self.arm["fan"]:
            colour = ImageColor.getrgb(self.arm["paint"] if other["landed"] else palette["danger"])
            ImageDraw.Draw(picture, "RGBA").line(self.place(other["path"]), (*colour, 70), FINE)
        pen.text((12 * FINE, 9 * FINE), self.arm["name"], self.arm["paint"], self.font, stroke_width=0.6)
        return picture

    def at(self, step: int) -> Image.Image:
        step = min(step, self.arm["steps"])
        if self.drawn is None or self.drawn[0] != step:
            picture = self.backdrop.copy()
            pen = ImageDraw.Draw(picture, "RGBA")
            self.route(pen, step)
            self.lander(pen, step)
            self.drawn = step, picture.reduce(FINE)
        return self.drawn[1]

    def route(self, pen: ImageDraw.ImageDraw, step: int) -> None:
        arm, palette, path = self.arm, self.palette, self.path
        pen.line(path[: step + 1], (*ImageColor.getrgb(arm["paint"]), 130), FINE)
        pen.line(path[max(step - TRAIL_STEPS, 0) : step + 1], arm["paint"], 2 * FINE)
        for marked in (t for t in arm["changed"] if t <= step):
            pen.circle(path[marked], 2.5 * FINE, palette["pad"])
        for marked in (t for t in arm["governed"] if t <= step):
            pen.regular_polygon((*path[marked], 4 * FINE), 4, 45, palette["ruled"])
        if arm["mark"] and arm["mark"][0] <= step:
            x, y = path[arm["mark"][0]]
            away, anchor = (1, "ld") if x < 0.62 * WIDTH * FINE else (-1, "rd")
            label = x + away * 36 * FINE, y - 36 * FINE
            pen.line([(x, y), label], palette["danger"], FINE)
            pen.circle((x, y), 4 * FINE, palette["danger"])
            small = self.font.font_variant(size=14 * FINE)  # type: ignore[union-attr]
            pen.text(label, arm["mark"][1], palette["danger"], small, anchor)
        if step == arm["steps"]:
            colour = palette["danger" if arm["lost"] else "pad"]
            pen.text((12 * FINE, 31 * FINE), arm["fate"], colour, self.font)

    def lander(self, pen: ImageDraw.ImageDraw, step: int) -> None:
        arm, palette, shapes = self.arm, self.palette, self.reel["shapes"]
        hull, *legs = arm["poses"][step]

        def on(pose: list[float], shape: ArrayLike) -> list[tuple[float, float]]:
            cos, sin = np.cos(pose[2]), np.sin(pose[2])
            return self.place(np.asarray(shape) @ [[cos, sin], [-sin, cos]] + pose[:2])

        if step < arm["steps"]:
            main, side = arm["main"][step], arm["side"][step]
            for name, power, mirror in (("main", main, 1), ("side", abs(side), np.sign(side))):
                nozzle, flame = np.array(shapes[name]["nozzle"]), np.array(shapes[name]["flame"])
                for colour, size in (("flame", 1), ("core", 0.55)) if power else ():
                    pen.polygon(on(hull, (nozzle + flame * size * power) * (mirror, 1)), palette[colour])
        elif arm["crashed"]:
            pen.polygon(on(hull, shapes["burst"]), palette["danger"])
        for leg in legs:
            pen.line(self.place([hull[:2]]) + on(leg, shapes["knee"]), arm["paint"], round(0.1 * self.scale))
            pen.polygon(on(leg, shapes["leg"]), arm["paint"])
        pen.polygon(on(hull, shapes["hull"]), arm["paint"])
        pen.circle(on(hull, [(0, 0.18)])[0], 0.19 * self.scale, palette["horizon"])
