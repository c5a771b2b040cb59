"""A recording: its episodes, and the receipt of how they were read."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from otherwise.engine.errors import InputError


@dataclass(frozen=True, eq=False)
class Episode(ABC):
    """A world adds its own fields, with types from which pydantic can store and check them."""

    world: ClassVar[str]

    name: str

    @property
    @abstractmethod
    def steps(self) -> int: ...

    def date_at(self, step: int) -> str | None:
        """As 2025-05-14, where steps have dates."""
        return None

    @property
    def acted_steps(self) -> int:
        """How many of the steps hold an action."""
        return self.steps


UNIT_FACT = "Unit in the files"  # among a receipt's facts
TOTALS = {
    "glucose_readings": "Glucose readings",
    "mean_glucose_mgdl": "Mean glucose (mg/dL)",
    "bolus_u": "Bolus (U)",
    "basal_u": "Basal (U)",
    "carbs_g": "Carbs (g)",
    "episodes": "Episodes",
    "steps": "Steps",
}


@dataclass(frozen=True)
class Receipt:
    """What an import read, and what it left out."""

    format: str
    totals: Mapping[str, float | int | None]  # the keys of `otherwise inspect`; None where not held
    facts: Mapping[str, str] = field(default_factory=dict)  # label -> text: period, units, gaps
    left_out: tuple[tuple[str, str], ...] = ()  # (place, reason)

    @property
    def labelled_totals(self) -> dict[str, str]:
        return {
            TOTALS[name]: "unknown" if total is None else f"{round(total, 2):,}"
            for name, total in self.totals.items()
        }


@dataclass(frozen=True, eq=False)
class Recording:
    """What `load` returns: the episodes of one or several files, and their receipt."""

    episodes: tuple[Episode, ...]
    receipt: Receipt

    @property
    def world(self) -> str:
        return self.episodes[0].world

    def episode(self, number: int = 0) -> Episode:
        if number not in range(len(self.episodes)):
            raise InputError(
                f"{self.episodes[0].name}: there is no episode {number}; "
                f"the episodes are numbered 0 to {len(self.episodes) - 1}."
            )
        return self.episodes[int(number)]


def summed(recordings: Sequence[Recording]) -> Recording:
    """Recordings that are whole in themselves, as the episodes of one."""
    first, receipts = recordings[0], [recording.receipt for recording in recordings]
    if len(recordings) == 1:
        return first
    totals = {}
    for name in first.receipt.totals:
        held = [total for receipt in receipts if (total := receipt.totals[name]) is not None]
        totals[name] = sum(held) if len(held) == len(receipts) else None
    shared = {
        label: text
        for label, text in first.receipt.facts.items()
        if all(r.facts.get(label) == text for r in receipts) and not label.startswith("Episodes")
    }
    receipt = Receipt(
        " + ".join(dict.fromkeys(receipt.format for receipt in receipts)),
        totals,
        shared,
        tuple(row for receipt in receipts for row in receipt.left_out),
    )
    return Recording(tuple(episode for recording in recordings for episode in recording.episodes), receipt)
