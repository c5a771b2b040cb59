"""The two arms of an explanation as a clinician reads them: glucose, boluses, basal and meals."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Arm, Explanation
from otherwise.engine.worlds.glucose.clinic.consensus import Times
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import Imputed

LEAD_MIN = 120  # shown before the window
BASAL_AT_MOST = 3  # times the recorded rate; where no edit says otherwise, more insulin is a bolus


@dataclass(frozen=True, eq=False)
class Side:
    """One arm from row `first` to the horizon. Every array has one item a row; NaN is unknown."""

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
    governed: NDArray[np.bool_]

    @property
    def rows(self) -> NDArray[np.intp]:
        return self.first + np.arange(len(self.times))

    def insulin_u(self, start: int) -> float:
        """Rapid insulin from a step of the episode on."""
        return float((self.basal_u_per_h * self.step_min / 60 + self.bolus_u)[start - self.first : -1].sum())


def glucose_episode(explanation: Explanation) -> GlucoseEpisode:
    assert isinstance(explanation.episode, GlucoseEpisode)
    return explanation.episode


def has_what_if(explanation: Explanation) -> bool:
    """False where the data cannot carry one, and both arms are the recording."""
    return "patient" in explanation.answer.details


def insulin_changed_u(explanation: Explanation) -> list[float]:
    """For each point of the frontier, the units added plus the units taken away."""
    recorded = explanation.original["actions"][explanation.window[0] :]
    step_min = glucose_episode(explanation).step_min
    return [
        float(np.abs(point.tail["actions"] - recorded).sum() * step_min) for point in explanation.frontier
    ]


def first_shown(explanation: Explanation) -> int:
    return max(explanation.window[0] - LEAD_MIN // glucose_episode(explanation).step_min, 0)


def sides(explanation: Explanation, first: int | None = None) -> tuple[Side, Side]:
    """What happened and what would have, by default from two hours before the window."""
    episode, start = glucose_episode(explanation), explanation.window[0]
    imputed, first = Imputed(episode), first_shown(explanation) if first is None else first
    stop = len(explanation.original["actions"])
    rows = np.arange(first, stop + 1)
    recorded = np.minimum(rows, episode.steps - 1)
    logged = rows < episode.acted_steps
    pens = np.zeros(episode.steps) if episode.long_acting_u is None else episode.long_acting_u

    def side(name: str, arm: Arm) -> Side:
        banded = "glucose_low" in arm and not np.array_equal(
            arm["glucose_low"], arm["glucose_high"], equal_nan=True
        )
        return Side(
            name,
            first,
            episode.step_min,
            imputed.times[rows],
            arm["glucose"][rows],
            arm["sensor"][rows] if imputed.simulated else None,
            (arm["glucose_low"][rows], arm["glucose_high"][rows]) if banded else None,
            np.where(logged & np.isnan(episode.basal_u_per_h[recorded]), np.nan, imputed.basal_u_per_h[rows]),
            np.where(logged & np.isnan(episode.bolus_u[recorded]), np.nan, imputed.bolus_u[rows]),
            np.append(arm["carbs"][first:], 0) if "carbs" in arm else imputed.carbs_g[rows],
            np.where(logged, pens[recorded], 0),
            np.zeros(len(rows), bool),
        )

    settings = explanation.question.settings
    other_body = settings.get("sensitivity", 1) != 1 or settings.get("absorption", 1) != 1
    before = side("Same doses, other body" if other_body else "What happened", explanation.original)
    after = side("What would have happened", explanation.counterfactual)
    after.governed[start - first :][: len(explanation.answer.governed)] = (
        np.array(explanation.answer.governed) >= 0
    )
    change = np.nan_to_num(explanation.counterfactual["actions"] - explanation.original["actions"])
    changed = np.flatnonzero(change[first:])
    basal, bolus = after.basal_u_per_h.copy(), after.bolus_u.copy()
    basal[changed], bolus[changed] = _split(explanation, imputed, first + changed, after.governed[changed])
    return before, replace(after, basal_u_per_h=basal, bolus_u=bolus)


def _split(
    explanation: Explanation, imputed: Imputed, steps: NDArray[np.intp], governed: NDArray[np.bool_]
) -> tuple[Array, Array]:
    """An action is basal and bolus together. These are its parts, at steps where it was changed."""
    total_u_per_h, basal = explanation.counterfactual["actions"][steps] * 60, imputed.basal_u_per_h[steps]
    beside_bolus = total_u_per_h - imputed.bolus_u[steps] * 60 / imputed.step_min
    edits = explanation.answer.details.get("edits")
    is_basal = governed | (not explanation.question.settings.get("change_boluses", True))
    if edits is None:
        is_basal |= (beside_bolus > -1e-9) & (beside_bolus <= BASAL_AT_MOST * basal + 1e-9)
    for edit in edits or ():
        if "u_per_h" in edit:
            basal[(edit["start"] <= steps) & (steps < edit["stop"])] = edit["u_per_h"]
    basal = np.where(is_basal, np.where(beside_bolus > -1e-9, beside_bolus, total_u_per_h), basal)
    basal = basal.clip(0, total_u_per_h)
    return basal, ((total_u_per_h - basal) * imputed.step_min / 60).round(9)
