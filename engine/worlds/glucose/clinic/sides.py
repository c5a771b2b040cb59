"""The two arms of an explanation as a clinician reads them: glucose, boluses, basal and meals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.explanation import Answer, Arm, Explanation
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.actions import BASAL, dose
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, Times
from otherwise.engine.worlds.glucose.settings import Settings

LEAD_MIN = 120  # shown before the window


@dataclass(frozen=True, eq=False)
class Side:
    """One arm from row `first` on. Every array has one item a row; NaN is unknown."""

    name: str
    first: int
    step_min: int
    times: Times
    glucose_mgdl: Array
    sensor_mgdl: Array | None  # where it differs from the glucose: in a simulation
    band_mgdl: tuple[Array, Array] | None
    basal_u_per_h: Array
    bolus_u: Array
    carbs_g: Array
    long_acting_u: Array
    governed: Mask
    reactions: Array  # rows x (U/h, U, g): what pump and person add to those

    @property
    def rows(self) -> Indices:
        return self.first + np.arange(len(self.times))

    def insulin_u(self, start: int) -> float:
        """Rapid insulin from a step of the episode on."""
        basal, bolus = np.array([self.basal_u_per_h, self.bolus_u]) + self.reactions.T[:2]
        return float((basal * self.step_min / 60 + bolus)[start - self.first : -1].sum())


def glucose_episode(explanation: Explanation) -> GlucoseEpisode:
    assert isinstance(explanation.episode, GlucoseEpisode)
    return explanation.episode


def time_at(episode: GlucoseEpisode, rows: Indices | int) -> Any:
    """Past the recording's end, the clock runs on."""
    last = np.minimum(rows, episode.steps - 1)
    return episode.times[last] + (rows - last) * np.timedelta64(episode.step_min, "m")


def long_acting_u(explanation: Explanation) -> Array:
    """The counterfactual's doses, unless rules or limits kept all their effect out."""
    episode, window = glucose_episode(explanation), explanation.window
    less = (explanation.original["parts"][window[0] :] - explanation.answer.tail["parts"])[:, BASAL]
    own = explanation.question.edits or long_acting.cut_behind(episode, window, less)
    return long_acting.doses_u(episode, own if less.any() else ())


def decided(explanation: Explanation, answer: Answer) -> Array:
    """An answer's own change of the doses, in U/min from the window's start on, without the reactions."""
    recorded = explanation.original["parts"][explanation.window[0] :]
    return dose(answer.tail["parts"] - recorded, glucose_episode(explanation).step_min)


def insulin_changed_u(explanation: Explanation) -> list[float]:
    """For each point of the frontier, the units added plus the units taken away."""
    step_min = glucose_episode(explanation).step_min
    return [float(np.abs(decided(explanation, point)).sum() * step_min) for point in explanation.frontier]


def first_shown(explanation: Explanation) -> int:
    return max(explanation.window[0] - LEAD_MIN // glucose_episode(explanation).step_min, 0)


def sides(explanation: Explanation, first: int | None = None, last: int | None = None) -> tuple[Side, Side]:
    """What happened and what would have, by default from two hours before the window."""
    episode, original = glucose_episode(explanation), explanation.original
    first = first_shown(explanation) if first is None else first
    rows = np.arange(first, len(original["actions"][:last]) + 1)
    steps = np.minimum(rows, rows[-1] - 1)
    recorded = np.minimum(rows, episode.steps - 1)
    logged = rows < episode.acted_steps
    unknown = np.isnan([episode.basal_u_per_h[recorded], episode.bolus_u[recorded]]) & logged
    governed = explanation.window[0] + np.flatnonzero(np.array(explanation.answer.governed) >= 0)

    def side(name: str, arm: Arm, governed: Mask, pens: Array) -> Side:
        band = tuple(arm[edge][rows] for edge in ("glucose_low", "glucose_high") if edge in arm)
        parts, same = arm["parts"][steps].T, (arm["parts"][steps] == original["parts"][steps]).T
        parts[1:, -1] = 0  # the last row has no step of its own
        parts[0, ~governed & episode.on_pens] = 0  # another long-acting dose is shown as a dose
        parts[:2][unknown & same[:2]] = np.nan
        return Side(
            name,
            first,
            episode.step_min,
            time_at(episode, rows),
            arm["glucose"][rows],
            None if episode.true_mgdl is None else arm["sensor"][rows],
            (band[0], band[1]) if band and np.any(band[0] < band[1]) else None,
            parts[0],
            parts[1],
            parts[2],
            np.where(logged, pens[recorded], 0),
            governed,
            arm.get("reactions", 0 * arm["parts"])[steps] * (rows == steps)[:, None],
        )

    other_body = Settings(**explanation.question.settings).other_body
    before = side(
        "Same doses, other body" if other_body else "What happened",
        original,
        rows < 0,
        long_acting.doses_u(episode),
    )
    return before, side(
        "What would have happened",
        explanation.counterfactual,
        np.isin(rows, governed),
        long_acting_u(explanation),
    )
