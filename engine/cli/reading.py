"""Reading the episode that a command is about, while the simulators start."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otherwise import engine
from otherwise.engine.errors import InputError

if TYPE_CHECKING:
    from otherwise.engine.episode import Recording


def read_episode(
    files: list[Path], day_first: bool | None, weight: float | None, number: int = 0, env: Any = None
) -> tuple["Recording", int]:
    """The recording of that episode alone, and how many the files hold.

    Starting pandas and starting Numba are most of a command's time, so each gets a core.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin as it starts, and gain nothing here
    from otherwise.engine.workers import worker_pool

    with worker_pool(1) as pool:
        reading = pool.submit(_read, files, day_first, number, env)
        from otherwise.engine.cli.compiling import announce_compiling
        from otherwise.engine.stopwatch import start_numba

        start_numba()
        announce_compiling()
        recording, count = reading.result()
    if weight is None:
        return recording, count
    if not hasattr(episode := recording.episode(), "weight_kg") or not 5 <= weight <= 350:
        raise InputError(f"--weight {weight:g}: give a person's recording and a weight from 5 to 350 kg.")
    return replace(recording, episodes=(replace(episode, weight_kg=weight),)), count  # type: ignore[call-arg]


def _read(files: list[Path], day_first: bool | None, number: int, env: Any) -> tuple["Recording", int]:
    try:
        recording = engine.load(*files, day_first=day_first, env=env)
    except InputError as error:
        raise InputError(str(error)) from None  # the readers' own kinds of it would bring pandas along
    return replace(recording, episodes=(recording.episode(number),)), len(recording.episodes)
