"""The user's own change to the engines, replayed as asked, good or bad."""

from typing import Any

import numpy as np

from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Explanation, unanswered
from otherwise.engine.question import Question, Window
from otherwise.engine.stopwatch import timed
from otherwise.engine.worlds import Source
from otherwise.engine.worlds.lander.world import lander_world
from otherwise.engine.worlds.rulebook import Dynamics, Rulebook


def override(
    source: Source, window: Window, *, main: float | None = None, side: float | None = None, **settings: Any
) -> Explanation:
    """Hold the main command, the side command or both through a window. 0 switches an engine off."""
    world = lander_world(source, "An override").under(settings)
    question = Question(window, settings=settings)
    question.check(world.episode.name, world.steps)
    if any(command is not None and not -1 <= command <= 1 for command in (main, side)):
        raise InputError("The commands main and side must be between -1 and 1.")

    def answer() -> Explanation:
        try:
            scene = world.scene(window)
        except Unanswerable as reason:
            return unanswered(world.episode, question, window, world.recorded(window[1]), str(reason))
        held = np.array([main, side], float)
        plans = scene.admit(np.where(np.isnan(held), scene.recorded, held)[None])
        replayed = Dynamics(scene, Rulebook((), world.signals)).play(plans, exact=True)
        return Explanation(world.episode, question, window, scene.original(), scene.answer(replayed, 0))

    return timed(answer)
