"""Where along an episode a change would have mattered most."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.errors import Unanswerable
from otherwise.engine.explanation import Strip
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.workers import in_threads
from otherwise.engine.world import World


def survey(
    world: World, question: Question, agent: Agent | None = None, windows: Sequence[Window] | None = None
) -> Strip:
    """The best allowed gain of a few coarse changes in each window; NaN where there can be no what-if."""

    def gain(window: Window, exact: bool = False) -> float:
        try:
            problem = world.problem(question, window, agent)
        except Unanswerable:
            return np.nan
        played = rollout(problem, problem.project(problem.probes()))
        if exact and played.allowed.any():
            played = rollout(problem, played.plans[played.allowed], exact=True)
        # A probe beyond the distance counts for the share of it that fits.
        share = np.minimum(question.budget / (played.distance + 1e-9), 1)
        return np.max(played.gain * share, where=played.allowed, initial=0)

    if windows is None and (own := world.survey(question, agent)):
        return own
    windows = tuple(world.windows(question) if windows is None else windows)
    gains = np.fromiter((in_threads if world.threadsafe else map)(gain, windows), float)
    checked: set[int] = set()
    while len(checked) < world.rechecks and (best := _best(gains)) not in checked:
        gains[best] = gain(windows[best], exact=True)
        checked.add(best)
    return Strip(windows, gains)


def best_window(strip: Strip) -> Window:
    return strip.windows[_best(strip.gains)]


def _best(gains: Array) -> int:
    return int(np.nan_to_num(gains, nan=-1).argmax())
