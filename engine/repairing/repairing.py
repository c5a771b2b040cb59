"""`repair`: from recordings and the agent that made them to a folder with a patch."""

import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from threadpoolctl import threadpool_limits

from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.files import as_path, write_atomically
from otherwise.engine.question import Rules
from otherwise.engine.repairing.clock import Clock, Progress
from otherwise.engine.repairing.dataset import minari_files
from otherwise.engine.repairing.mending import mend
from otherwise.engine.repairing.results import DATASET, PATCH, RESULT, Repair
from otherwise.engine.repairing.subject import Subject
from otherwise.engine.validation import checked
from otherwise.engine.world import episode_of, loaded

SECONDS = 160


class _Order(BaseModel, allow_inf_nan=False):
    rules: Rules
    seed: int = Field(ge=0)
    seconds: float = Field(ge=1)


def repair(
    source: Any,
    agent: Any,
    out: PathLike[str] | str,
    rules: Sequence[str] | str = (),
    seed: int = 0,
    seconds: float = SECONDS,
    progress: Progress = lambda share, doing: None,
    **settings: Any,
) -> Repair:
    """Train a small patch on the agent, in the recordings' environment, and save it if it helps.

    `source` is what `explain` takes, or a list of those. The work is hurried so as to end within about
    `seconds`. Other keywords are the world's settings.
    """
    asked, out = (
        checked(_Order, {"rules": rules, "seed": seed, "seconds": seconds}, "The repair's"),
        as_path(out),
    )
    clock, sources = Clock(asked.seconds, progress), source if isinstance(source, list | tuple) else [source]
    episodes = [
        episode
        for one in map(loaded, sources)
        for episode in (one.episodes if isinstance(one, Recording) else [episode_of(one)])
    ]
    if not episodes:
        raise InputError("Give a recording that the agent made.")
    subject = Subject.of(episodes, agent, settings)
    if subject.task.choices:
        raise InputError(f"{episodes[0].name}: has discrete actions, and a patch needs continuous ones.")
    _check_usable(out, subject.name)
    with threadpool_limits(1):  # the arrays are too small to gain from threads
        mended = mend(subject.task, subject.actor(asked.seed), subject.name, asked.rules, asked.seed, clock)
    if mended.onnx and mended.episodes:
        write_atomically(out / RESULT, mended.repair.model_dump_json().encode())
        write_atomically(out / PATCH, mended.onnx)
        for name, content in minari_files(mended.episodes, DATASET).items():
            write_atomically(out / DATASET / name, content)
    return mended.repair


def _check_usable(folder: Path, agent: str) -> None:
    """Before the work, which would otherwise be lost. A repair replaces only one of the same agent."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if any((folder / name).exists() for name in (PATCH, RESULT, DATASET)):
            earlier = Repair.model_validate_json((folder / RESULT).read_bytes()).agent
            if earlier != agent:
                raise InputError(f"{folder}: holds the repair of {earlier}; choose another folder.")
    except (FileNotFoundError, ValidationError):
        raise InputError(
            f"{folder}: holds files that a repair would replace; choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot hold a repair: {error.strerror}.") from None
