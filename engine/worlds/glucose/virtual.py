"""A virtual patient's recording, and how the patient is recognised from a simglucose table."""

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import Physiology, cohort
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.patient import Bodies

TOLERANCE_MGDL = 0.55  # lets a table through whose values were rounded to whole numbers
CHECKPOINT_STEPS = 40
MEAL_SHOWS_MIN = 90


class VirtualPatient:
    daily_insulin_u = np.inf
    reactions = None

    def __init__(self, physiology: Physiology, imputed: Imputed, meal_minute: NDArray[np.int64]) -> None:
        """`meal_minute` says in which minute of each step its meal began."""
        self.physiology, self.imputed, self.meal_minute = physiology, imputed, meal_minute
        self.label = physiology.name
        self._parameters, self._gut = physiology.parameters[None], physiology.gut
        self._checkpoints = [(physiology.resting_state[None], np.zeros(6))]

    def served_g(self, start: int, stop: int, carbs_g: Array | None = None) -> Array:
        """The grams served in each minute."""
        served = np.zeros((stop - start, self.imputed.step_min))
        grams = self.imputed.carbs_g[start:stop] if carbs_g is None else carbs_g
        served[np.arange(stop - start), self.meal_minute[start:stop]] = grams
        return served.ravel()

    def bodies(self, start: int, stop: int, carbs_g: Array | None = None, absorption: float = 1.0) -> Bodies:
        state, stomach = self._at(start)
        gut = np.concatenate([self._gut[:3] * absorption, self._gut[3:]])
        appearance = digest(self.served_g(start, stop, carbs_g), gut, stomach)
        return Bodies(self._parameters, state, appearance[None], np.zeros(stop - start))

    def obstacle(self, start: int, stop: int) -> None:
        return None

    def summary(self) -> dict[str, float]:
        return {"weight_kg": self.physiology.table["BW"]}

    def error_mgdl(self, start: int, stop: int) -> float:
        """The largest difference from the table over these steps."""
        means = self._live(*self._at(start), start, stop)
        return float(np.nanmax(np.abs(means - self.imputed.glucose[start + 1 : stop + 1]), initial=0))

    def time_meal(self, step: int) -> float:
        """Keep the minute for this step's meal that matches the table best, and return its error."""
        stop = min(step + MEAL_SHOWS_MIN // self.imputed.step_min, self.imputed.episode.steps)
        del self._checkpoints[step // CHECKPOINT_STEPS + 1 :]
        errors = []
        for minute in range(self.imputed.step_min):
            self.meal_minute[step] = minute
            errors.append(self.error_mgdl(step, stop))
        self.meal_minute[step] = np.argmin(errors)
        return min(errors)

    def _live(self, state: Array, stomach: Array, start: int, stop: int) -> Array:
        appearance = digest(self.served_g(start, stop), self._gut, stomach)[None]
        doses = self.imputed.doses[None, start:stop]
        return advance(state, self._parameters, appearance, doses, self.imputed.step_min, 0)[0][0]

    def _at(self, step: int) -> tuple[Array, Array]:
        """Copies of the body's and the stomach's state at the start of a step."""
        reached = min(step // CHECKPOINT_STEPS, len(self._checkpoints) - 1)
        state, stomach = (part.copy() for part in self._checkpoints[reached])
        for number, start in enumerate(
            range(reached * CHECKPOINT_STEPS, step, CHECKPOINT_STEPS), reached + 1
        ):
            self._live(state, stomach, start, min(start + CHECKPOINT_STEPS, step))
            if start + CHECKPOINT_STEPS <= step:
                # By its number and not appended, since another thread may have got here first.
                self._checkpoints[number : number + 1] = [(state.copy(), stomach.copy())]
        return state, stomach


def recognise(imputed: Imputed) -> VirtualPatient | None:
    """The stock patient who reproduces the table from their resting state, if there is one."""
    if not imputed.simulated:
        return None
    matches = []
    for physiology in cohort().values():
        if abs(physiology.resting_mgdl - imputed.glucose[0]) <= TOLERANCE_MGDL:
            patient = VirtualPatient(physiology, imputed, np.zeros(len(imputed.doses), int))
            matches.append((_time_meals(patient), patient))
    error, best = min(matches, key=lambda match: match[0], default=(np.inf, None))
    return best if error <= TOLERANCE_MGDL else None


def _time_meals(patient: VirtualPatient) -> float:
    # The table does not say in which minute of a step a meal began. Meals that follow each other closely
    # hide each other's timing, so they are gone over until none moves.
    meals = np.flatnonzero(patient.imputed.carbs_g).tolist()
    for _ in range(4):
        before = patient.meal_minute.copy()
        if any(patient.time_meal(step) > 20 * TOLERANCE_MGDL for step in meals):
            return np.inf
        error = patient.error_mgdl(0, patient.imputed.episode.steps)
        if error < 0.02 or np.array_equal(before, patient.meal_minute):
            break
    return error
