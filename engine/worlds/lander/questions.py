"""`rescue` and `override`: the lander's own kinds of question."""

from collections.abc import Sequence
from typing import Any

from otherwise.engine.asking import ask_by_keywords
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question, Window
from otherwise.engine.validation import checked
from otherwise.engine.world import Source


def rescue(source: Source, rules: Sequence[str] | str = (), **options: Any) -> Explanation:
    """The smallest change found, anywhere in the flight, that brings the lander to rest on the pad.

    Rules and limits hold from the first step. Keywords are those of `explain`.
    """
    return ask_by_keywords(source, **{**options, "kind": "rescue", "rules": rules})


def override(
    source: Source, window: Window, *, main: float | None = None, side: float | None = None, **options: Any
) -> Explanation:
    """Hold the main command, the side command or both through a window. 0 switches an engine off."""
    start, stop = checked(Question, {"window": window}, "The question's").window or (0, 0)
    held = {"main": main, "side": side}
    edits = [
        {"part": part, "start": start, "stop": stop, "value": held[part]}
        for part in held
        if held[part] is not None
    ]
    return ask_by_keywords(source, **{**options, "kind": "whatif", "window": (start, stop), "edits": edits})
