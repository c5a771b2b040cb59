"""What the player shows: both arms' pictures and charts, on one cursor."""

from pathlib import Path
from typing import Any

from otherwise.engine.explanation import Explanation
from otherwise.engine.figures import svg
from otherwise.engine.question import Window
from otherwise.engine.worlds.gym.figures import chart, series
from otherwise.engine.worlds.gym.film import Film
from otherwise.engine.worlds.gym.words import ARMS, fate

HTML, CSS, JS = (Path(__file__).with_suffix(f".{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
CSS = svg.CSS + CSS


def reel(explanation: Explanation, span: Window, film: Film | None, note: str = "") -> dict[str, Any]:
    """`note` stands in place of the pictures."""
    charted = series(explanation)
    return {
        "span": span,
        "window": explanation.window,
        "film": film,
        "note": note,
        "returns": [values.round(4).tolist() for values in charted[0][1:]],
        "fates": [fate(explanation, arm) if explanation.examined else "" for arm in ARMS],
        "charts": "".join(svg.to_svg(chart(*each, explanation.window, span)) for each in charted),
    }
