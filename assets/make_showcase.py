"""Remakes what shows with no waiting: the home page's pictures, and the rescues that a talk steps through."""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from jinja2 import Template

from otherwise.engine import explain, fly, load, reopen, repair, rescue, save
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS, ROOT, write_atomically
from otherwise.engine.worlds.lander.player.gif import GAP, HEIGHT, WIDTH, gif
from otherwise.engine.worlds.lander.player.reel import OTHERWISE, PALETTE, RECORDED, reel
from otherwise.engine.worlds.lander.replay import replay
from otherwise.engine.worlds.lander.samples import sample_agent

SHOWCASE, SAMPLES = ASSETS / "showcase", ASSETS / "samples" / "lander"
RESCUES = {"crash": {}, "near-miss": {}, "hard-landing": {"gravity": -11.5}}
TARGET_MGDL = 70, 180

GLUCOSE_PICTURE = Template("""\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {{ 2 * width + gap }} {{ height }}"
 font-family="sans-serif" font-size="17">
<rect width="100%" height="100%" fill="{{ palette.ridge }}"/>
{% for look, points in panes %}<g transform="translate({{ loop.index0 * (width + gap) }})">
<rect width="{{ width }}" height="100%" fill="{{ palette.night }}"/>
<rect y="{{ high }}" width="{{ width }}" height="{{ low - high }}" fill="#2fbf8f" opacity="0.2"/>
<text x="12" y="{{ low - 9 }}" fill="#7fd8b8">target range</text>
<text x="12" y="26" font-weight="600" fill="{{ look.paint }}">{{ look.name }}</text>
<polyline points="{{ points.ravel() | join(" ") }}" fill="none" stroke="{{ look.paint }}" stroke-width="3"/>
{% if loop.last %}{% set x, y = points[dosed] %}<g fill="{{ palette.pad }}">
<circle cx="{{ x }}" cy="{{ y }}" r="5"/>
<text x="{{ x }}" y="{{ y + 28 }}" text-anchor="middle">{{ dose }}</text>
</g>{% endif %}</g>
{% endfor %}</svg>""")


def glucose_picture(explanation: Explanation) -> str:
    """Both arms over the target range, in the look of the lander's GIF."""
    start, stop = explanation.window
    shown, before, after = slice(start - 35, stop + 100), explanation.original, explanation.counterfactual
    scale = [40, before["glucose"][shown].max()], [HEIGHT - 10, 55]
    heights = [np.interp(arm["glucose"][shown], *scale) for arm in (before, after)]
    lines = [np.column_stack([np.linspace(0, WIDTH, len(up)), up]).round(1) for up in heights]
    more_u = np.ravel(after["actions"] - before["actions"])[shown] * explanation.episode.step_min
    low, high = np.interp(TARGET_MGDL, *scale).round()
    return GLUCOSE_PICTURE.render(
        {"width": WIDTH, "height": HEIGHT, "gap": GAP, "palette": PALETTE, "low": low, "high": high},
        panes=list(zip((RECORDED, OTHERWISE), lines, strict=True)),
        dosed=more_u.argmax(),
        dose=f"{more_u.sum():+.1f} U",
    )


def make() -> None:
    missed_bolus = explain(load(ASSETS / "samples" / "glucose" / "missed-bolus.csv"), (250, 270), max_edits=1)
    write_atomically(SHOWCASE / "missed-bolus.svg", glucose_picture(missed_bolus).encode())
    make_rescues()
    make_mended()


def make_mended() -> None:
    """Repairs the agent of the first sample, and flies that sample's seed with the patch."""
    crash, agent = load(SAMPLES / "crash.csv").episode(), sample_agent("crash")
    with tempfile.TemporaryDirectory() as folder:
        repaired = repair(crash, agent, folder, seconds=900)  # unhurried, on any machine
        patch = onnxruntime.InferenceSession(Path(folder, "patch.onnx"))

    def patched(step: int, seen: np.ndarray) -> np.ndarray:
        return patch.run(None, {"observation": seen[None], "action": np.float32(agent(seen[None]))})[0][0]

    flight = fly(patched, crash.seed)
    mended = {"headline": repaired.headline, "details": repaired.details[0]}
    mended |= {"proposed": agent(flight.observations).tolist(), "actions": flight.actions.tolist()}
    write_atomically(SHOWCASE / "mended.json", json.dumps(mended).encode())


def make_rescues() -> None:
    for name, settings in RESCUES.items():
        save(
            rescue(SAMPLES / f"{name}.csv", agent=sample_agent(name), **settings),
            SHOWCASE / f"{name}-rescue.json",
        )
    crash = reopen(SHOWCASE / "crash-rescue.json")
    animation = gif(reel(crash, replay(crash)))
    for folder in (SHOWCASE, ROOT / "docs" / "images"):
        write_atomically(folder / "rescue.gif", animation)


if __name__ == "__main__":
    make()
