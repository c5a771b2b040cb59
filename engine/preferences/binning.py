"""Recordings as panels of choices. Each world's `choices` says how its own are binned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.panel import Choices, Panel, panel_without_problem
from otherwise.engine.worlds import world_named


def panel_from_episodes(episodes: Sequence[Episode]) -> Panel:
    """Each episode is an individual, though a world may divide a single one. No action is anchored."""
    if not episodes:
        raise InputError("No recording was given.")
    first = episodes[0]
    name = first.name if len(episodes) == 1 else f"The {len(episodes)} recordings"
    if other := next((each for each in episodes if each.world != first.world), None):
        raise InputError(f"{other.name}: is a {other.world} recording, and {first.name} is not.")
    if not (bins := getattr(world_named(first.world), "choices", None)):
        raise InputError(f"{name}: a {first.world} recording cannot be binned; give a panel of choices.")
    binned = [list(bins.individuals(each, alone=len(episodes) == 1)) for each in episodes]
    if not any(binned):
        raise InputError(f"{name}: {bins.UNUSABLE}.")
    ids, tables, results = zip(*(individual for own in binned for individual in own), strict=True)
    who = np.repeat(np.arange(len(ids)), [table.shape[1] for table in tables])
    choices = Choices(who, *np.hstack(tables))
    # Every recorded moment counts as a start, so that welfare and action shares speak of whole recordings.
    panel = panel_without_problem(name, _told_apart(ids), choices, bins.STATES, bins.ACTIONS, choices.state)
    return replace(
        panel.anchored(None, bins.ABSORBING_STATE),
        bins=bins,
        results={result: np.array([own[result] for own in results], float) for result in results[0]},
        left_out=tuple(each.name for each, own in zip(episodes, binned, strict=True) if not own),
    )


def _told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """Episodes of one file share its name. They are numbered from 0, as `--episode` takes them."""
    episodes, numbers = Counter(names), {name: count() for name in names}
    return tuple(f"{name}, episode {next(numbers[name])}" if episodes[name] > 1 else name for name in names)
