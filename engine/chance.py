"""Bad luck or bad policy: how often the agent succeeds from a moment of an episode, under other noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask

# Plays n x steps x d plans, which count from step 0 and leave NaN to the agent. Each copy is the recording up
# to its own start, and from there meets noise that no earlier call has drawn. A success gives 1 or a little
# more, and a failure less: by how much may steer a search.
Trial = Callable[[Array, Indices], Array]

MOMENTS, CLOSER_MOMENTS = 8, 3
LUCK_STEPS = 30_000  # about what a curve may spend
FEWEST_DRAWS, MOST_DRAWS = 12, 20
FIRST_DRAWS, STANDARD_ERROR = 50, 0.04  # of a chance that is claimed
RARELY, MOSTLY = 0.25, 0.75


@dataclass(frozen=True)
class Luck:
    """The chance of success from each of some steps on. The last is the recording's end, and its outcome."""

    steps: tuple[int, ...]
    chances: tuple[float, ...]

    @property
    def lost(self) -> tuple[int, int] | None:
        """The places on the curve between which a failure went from open to all but certain."""
        likely = np.flatnonzero(np.array(self.chances) > max(RARELY, max(self.chances) / 2))
        if self.chances[-1] or not len(likely):
            return None
        return int(likely[-1]), int(likely[-1] + np.argmax(np.array(self.chances[likely[-1] :]) <= RARELY))

    def sentence(self, succeeds: str = "succeeds in", things: str = "episodes") -> str:
        start = self.chances[0]
        usual = f"from this start the agent {succeeds} {start:.0%} of {things} under other noise"
        if self.chances[-1]:
            return f"{'Good luck' if start < 0.5 else 'No fluke'}: {usual}."
        if self.lost is None:
            return f"Bad policy: this one was lost from step 0, since {usual}."
        (first, last), (was, now) = ([series[n] for n in self.lost] for series in (self.steps, self.chances))
        verdict = "Bad luck" if start >= MOSTLY else "Bad policy" if start <= RARELY else "Policy and luck"
        fall = f"between steps {first} and {last}, where its chance fell from {was:.0%} to {now:.0%}"
        return f"{verdict}: {usual}, and this one was lost {fall}."


def luck(trial: Trial, steps: int, parts: int, succeeded: bool) -> Luck:
    """Along a recording of so many steps, and more closely where it was lost."""
    draws = int(np.clip(LUCK_STEPS // (MOMENTS * steps), FEWEST_DRAWS, MOST_DRAWS))

    def at(moments: Indices) -> dict[int, float]:
        # The verdict rests on the first moment, which gets twice the draws.
        starts = np.repeat(moments, draws * (1 + (moments == 0)))
        won = trial(np.empty((len(starts), 0, parts)), starts) >= 1
        return {moment: float(won[starts == moment].mean()) for moment in moments.tolist()}

    def curve() -> Luck:
        return Luck(tuple(sorted(known)), tuple(known[step] for step in sorted(known)))

    known = at(np.unique(np.linspace(0, steps, MOMENTS, endpoint=False, dtype=int))) | {
        steps: float(succeeded)
    }
    if lost := (coarse := curve()).lost:
        between = np.linspace(coarse.steps[lost[0]], coarse.steps[lost[1]], CLOSER_MOMENTS + 2, dtype=int)
        if len(closer := np.setdiff1d(between, coarse.steps)):
            known |= at(closer)
    return curve()


def chance(trial: Trial, plan: Array, start: int, won: Mask) -> float:
    """Of success with one plan from `start` on: its first draws, and more if their spread is wide."""
    if (more := int(won.var() / STANDARD_ERROR**2) - len(won)) > 0:
        won = np.append(won, trial(np.repeat(plan[None], more, axis=0), np.full(more, start)) >= 1)
    return float(won.mean())
