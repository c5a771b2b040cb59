"""Reading the episode that a command is about, while the simulators start."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from otherwise import engine
from otherwise.engine.errors import InputError

if TYPE_CHECKING:
    from otherwise.engine.episode import Episode


def read_episode(
    files: list[Path], day_first: bool | None, weight: float | None, number: int = 0
) -> "Episode":
    """Starting pandas and starting Numba are most of a command's time, so each gets a core."""
    from otherwise.engine.workers import worker_pool

    with worker_pool(1) as pool:
        reading = pool.submit(_read, files, day_first, weight, number)
        from otherwise.engine.cli.compiling import announce_compiling
        from otherwise.engine.stopwatch import start_numba

        start_numba()
        announce_compiling()
        return reading.result()


def _read(files: list[Path], day_first: bool | None, weight: float | None, number: int) -> "Episode":
    from otherwise.engine.episode import GlucoseEpisode

    try:
        episode = engine.load(*files, day_first=day_first).episode(number)
    except InputError as error:
        raise InputError(str(error)) from None  # the readers' own kinds of it would bring pandas along
    if weight is None:
        return episode
    if not isinstance(episode, GlucoseEpisode) or not 5 <= weight <= 350:
        raise InputError(f"--weight {weight:g}: give a glucose recording and a weight from 5 to 350 kg.")
    return replace(episode, weight_kg=weight)
