"""What a world registers, as `READERS`, so that `load` can read its files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otherwise.engine.episode import Recording, summed
from otherwise.engine.errors import InputError
from otherwise.engine.readers.columns import Columns
from otherwise.engine.readers.records import Records
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.sources import File, Sieve
from otherwise.engine.readers.trajectories import Dataset

Part = Any  # a `Recording`, or a value of the world's own that only its `join` looks into


@dataclass(frozen=True)
class Shared:
    """What a reader returns for a table of several people: each id's part, or what is wrong with its rows."""

    parts: Mapping[str, Part | InputError]


@dataclass(frozen=True, eq=False)
class Sketch:
    """Enough of a part to tell whose it is."""

    format: str
    span: tuple[float, float] | None  # of its readings; without any it is no recording by itself
    settings_only: bool

    def agrees(self, other: "Sketch") -> bool | None:
        """Whether the two have the same readings at the same times. None where that does not show."""
        return None


@dataclass(frozen=True)
class Readers:
    """Each reader returns a part, or None for what is not its own. They are asked in order."""

    sieves: Sequence[Sieve] = ()
    files: Sequence[Callable[[File], Part | None]] = ()  # asked first, for what is neither a table nor JSON
    sheets: Sequence[Callable[[Sheet, bool | None], Part | None]] = ()  # also given `day_first`
    records: Sequence[Callable[[Records], Part | None]] = ()
    datasets: Sequence[Callable[[Dataset], Part | None]] = ()
    chosen: Callable[[Sheet, Columns, bool | None], Part] | None = (
        None  # a table whose columns the user names
    )
    unknown: Callable[[Sheet], InputError] | None = None  # the question about a table that no reader took
    join: Callable[[Sequence[Part], str], Recording] = lambda parts, name: summed(parts)
    sketch: Callable[[Part], Sketch | None] = lambda part: None  # None for a recording that is whole
    part_words: str = ""  # a pattern for words that name a kind of file or folder, and not its owner
