"""How segments differ, counted from their members' own choices. No prior and no reward enters here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.problem import cell_titles
from otherwise.engine.preferences.recovery import FEWEST_CHOICES, Preferences

SITUATIONS = 3
Z = 1.96


@dataclass(frozen=True)
class Rate:
    """How often an action was chosen in a state, with a 95% interval."""

    chosen: int
    of: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.chosen / self.of

    @property
    def counted(self) -> str:
        return f"{self.chosen:,} of {self.of:,}"


@dataclass(frozen=True)
class Style:
    name: str
    sentence: str
    members: tuple[str, ...]
    results: dict[str, float]  # the members' means


@dataclass(frozen=True)
class Situation:
    state: str
    action: str
    question: str
    rates: tuple[Rate | None, ...]  # None for a segment that was too seldom there


def styles(found: Preferences) -> list[Style]:
    """Each is named after what its members do most surely more often than the others."""
    panel, described = found.panel, list[Style]()
    for segment in range(len(found.shares)):
        own = found.segment == segment
        name, sentence = _habit(panel, own, [style.name for style in described])
        members = tuple(panel.ids[member] for member in np.flatnonzero(own))
        results = {result: float(each[own].mean()) for result, each in panel.results.items() if members}
        described.append(Style(name, sentence, members, results))
    return described


def situations(found: Preferences) -> list[Situation]:
    """The states with the widest gap between two segments' intervals. Overlapping ones are no difference."""
    panel = found.panel
    rates = [_rates(panel, found.segment == segment) for segment in range(len(found.shares))]
    gaps = np.max([own.low for own in rates], 0) - np.min([own.high for own in rates], 0)
    widest = gaps.reshape(panel.problem.states, -1)
    states = np.argsort(-widest.max(1), kind="stable")[:SITUATIONS]
    return [
        Situation(
            *cell_titles(panel.problem, cell),
            "{}, how often they {}".format(*_phrases(panel, cell)),
            tuple(own.at(cell) if own.of[cell] >= FEWEST_CHOICES else None for own in rates),
        )
        for cell in states * panel.problem.actions + widest.argmax(1)[states]
        if gaps[cell] > 0
    ]


class _Rates(NamedTuple):
    """The fields of `Rate`, for every state and action."""

    chosen: Array
    of: Array
    low: Array
    high: Array

    def at(self, cell: int) -> Rate:
        return Rate(int(self.chosen[cell]), int(self.of[cell]), float(self.low[cell]), float(self.high[cell]))


def _rates(panel: Panel, members: Mask) -> _Rates:
    """Wilson's interval, on a count that shrinks as far as individuals disagree (Kish's design effect)."""
    actions, own = panel.problem.actions, panel.counts[np.flatnonzero(members)]
    same_state = sparse.kron(sparse.eye_array(panel.problem.states), np.ones((actions, actions)), "csr")
    visits = own @ same_state
    chosen, of, visitors = own.sum(0), visits.sum(0), (visits > 0).sum(0)
    share = chosen / np.maximum(of, 1)
    scatter = (own - visits * share).power(2).sum(0) * visitors / np.maximum(visitors - 1, 1)
    design_effect = np.maximum(scatter / np.maximum(chosen * (1 - share), 1e-9), 1)
    added = Z**2 * design_effect / np.maximum(of, 1)
    middle, half = share + added / 2, np.sqrt(added * share * (1 - share) + added**2 / 4)
    low, high = np.clip(np.array([middle - half, middle + half]) / (1 + added), 0, 1)
    enough = of >= FEWEST_CHOICES
    return _Rates(chosen, of, np.where(enough, low, 0), np.where(enough, high, 1))


def _habit(panel: Panel, members: Mask, taken: list[str]) -> tuple[str, str]:
    if not members.any():
        return "Nobody", "No individual fits this segment better than another."
    own, others = _rates(panel, members), _rates(panel, ~members)

    def told(cell: int) -> str:
        (when, doing), rate = _phrases(panel, cell), own.at(cell)
        return f"{when}, they {doing} {rate.share:.0%} of the time ({rate.counted})"

    if members.all():
        return "Everyone", f"{told(int(own.chosen.argmax()))}, which is their commonest choice."
    gaps = own.low - others.high
    cells = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps > 0)].tolist()
    if not cells:
        return "No clear habit", "In no single situation do they clearly do more of anything than the others."
    cell = next((cell for cell in cells if _name(panel, cell) not in taken), cells[0])
    rate = others.at(cell)
    return _name(panel, cell), f"{told(cell)}, and the others {rate.share:.0%} ({rate.counted})."


def _phrases(panel: Panel, cell: int) -> tuple[str, str]:
    state, action = cell_titles(panel.problem, cell)
    return panel.bins.phrases(state, action) if panel.bins else (f"In “{state}”", f"choose “{action}”")


def _name(panel: Panel, cell: int) -> str:
    state, action = cell_titles(panel.problem, cell)
    return panel.bins.style_name(state, action) if panel.bins else f"More “{action}”"
