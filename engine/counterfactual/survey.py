"""Where along an episode a change would have mattered most."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.errors import Unanswerable
from otherwise.engine.explanation import Strip
from otherwise.engine.question import Window
from otherwise.engine.workers import in_threads
from otherwise.engine.worlds.protocol import World
from otherwise.engine.worlds.rulebook import Dynamics, Rulebook


def survey(
    world: World,
    rulebook: Rulebook,
    max_distance: float | None = None,
    windows: Sequence[Window] | None = None,
) -> Strip:
    """The best safe gain of a few coarse changes in each window; NaN where there can be no what-if."""

    def gain(window: Window) -> float:
        try:
            scene = world.scene(window)
        except Unanswerable:
            return np.nan
        rollout = Dynamics(scene, rulebook).play(scene.admit(scene.probes()))
        # A probe beyond the distance counts for the share of it that fits.
        share = 1.0 if max_distance is None else np.minimum(max_distance / (rollout.distance + 1e-9), 1)
        return np.max(rollout.gain * share, where=rollout.margin >= 0, initial=0)

    windows = tuple(world.windows() if windows is None else windows)
    return Strip(windows, np.fromiter(in_threads(gain, windows), float))


def best_window(strip: Strip) -> Window:
    return strip.windows[int(np.nan_to_num(strip.gains, nan=-1).argmax())]
