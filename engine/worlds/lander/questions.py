"""`rescue`, `override` and `luck`: the lander's own kinds of question."""

from collections.abc import Sequence
from typing import Any

from otherwise.engine.asking import ask_by_keywords
from otherwise.engine.chance import Luck
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question, Window
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.validation import checked
from otherwise.engine.world import Source, open_world
from otherwise.engine.worlds.lander.whole import HoldProblem


def rescue(source: Source, rules: Sequence[str] | str = (), **options: Any) -> Explanation:
    """What brings the lander to rest on the pad: a hold or two with its `agent`, or else any small change.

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


def luck(source: Source, agent: Any, **settings: Any) -> Luck:
    """The chance of landing from moments of a flight on, as the agent that flew it meets other noise."""
    world, question = open_world(source), Question(kind="rescue", settings=settings)
    if (episode := world.episode).world != "lander" or agent is None or "goal" in settings:
        raise InputError(
            f"{episode.name}: luck takes a lander's flight, the agent that flew it, and no goal."
        )
    try:
        problem = world.problem(question, (0, world.steps), load_agent(agent, "lander"))
    except Unanswerable as obstacle:
        raise InputError(f"{episode.name}: {obstacle}") from None
    assert isinstance(problem, HoldProblem)
    return problem.luck
