"""Changes in a window, judged by the whole flight: on the model, which picks those that Box2D flies."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.archive import Archive, undominated
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.problem import HELD
from otherwise.engine.worlds.lander.solvers.refinement import within_edits
from otherwise.engine.worlds.lander.whole import FlightProblem

MODEL_STEPS = 40_000  # about what a generation, or a survey, may spend
BOX2D_STEPS = 7000
FEWEST_FLOWN, MOST_FLOWN = 6, 28
GENERATIONS = 2


def fly_on(archive: Archive[FlightProblem]) -> None:
    """Leaves in the reserve what is worth flying, of the archive's plans and of spans of held commands."""
    problem, rng = archive.problem, np.random.default_rng(0)
    size = int(np.clip(MODEL_STEPS // (problem.record.flight.steps - problem.start + 100), 40, 200))
    plans = np.concatenate([problem.unchanged(), archive.reserve, archive.best(_ladder(archive, size // 8))])
    if not problem.question.policy_only:
        plans = np.concatenate([plans, problem.probes(), _varied(problem.unchanged(size // 2), rng)])
    tried = _judged(problem, plans)
    for _ in range(0 if problem.question.policy_only else GENERATIONS - 1):
        parents = tried[0][_ranked(problem, *tried[1:3])[: size // 8]]
        more = _judged(problem, _varied(parents[rng.integers(len(parents), size=size)], rng))
        tried = [np.concatenate(both) for both in zip(tried, more, strict=True)]
    plans, distance, worth, steps = tried
    order = _ranked(problem, distance, worth)
    flown = np.clip(np.searchsorted(np.cumsum(steps[order]), BOX2D_STEPS), FEWEST_FLOWN, MOST_FLOWN)
    archive.reserve = plans[order[:flown]]
    archive.plans, archive.gain, archive.distance = plans[:0], np.empty(0), np.empty(0)


def survey(problems: Sequence[FlightProblem]) -> Array:
    """The most that a few coarse changes gain in each problem's window, all flown on together."""
    steps = sum(problem.record.flight.steps - problem.start + 100 for problem in problems)
    probes = int(np.clip(MODEL_STEPS // steps, 4, 16))
    played = [
        rollout(problem, problem.project(np.concatenate([problem.unchanged(), problem.probes()[:probes]])))
        for problem in problems
    ]
    plans = np.full((len(problems), 1 + probes, max(p.start + p.steps for p in problems), 2), np.nan)
    for own, problem, window in zip(plans, problems, played, strict=True):
        own[:, problem.start : problem.start + problem.steps] = window.actions
    starts = np.repeat([problem.start for problem in problems], 1 + probes)
    worth = problems[0].promise(np.concatenate(plans), starts)[0].reshape(len(problems), -1)
    share = np.minimum(problems[0].question.budget / (np.array([own.distance for own in played]) + 1e-9), 1)
    # The second best, since the best is often a fluke of the model's; and against the usual unchanged flight.
    gains = np.sort((worth[:, 1:] - np.median(worth[:, 0])) * share[:, 1:])[:, -2:].mean(axis=1)
    return np.maximum(gains - np.maximum(worth[:, 0] - np.median(worth[:, 0]), 0), 0) + 1e-3 * (gains > 0)


def _ladder(archive: Archive[FlightProblem], rungs: int) -> Array:
    return np.linspace(0, archive.distance.max(initial=0), rungs)


def _judged(problem: FlightProblem, plans: Array) -> list[Array]:
    """Those that differ and may be proposed, with their distance, worth and last step."""
    question, unchanged = problem.question, problem.project(problem.unchanged())
    plans = within_edits(problem.project(plans), unchanged[0], question.max_edits or np.inf)
    if question.max_distance is not None:  # the first steps of a change, as far as the distance allows
        spent = np.linalg.norm(plans - unchanged, axis=2).cumsum(axis=1)
        plans = np.where(spent[..., None] <= question.max_distance, plans, unchanged)
    window = rollout(problem, np.unique(plans, axis=0))
    ruled = np.pad(window.actions, ((0, 0), (problem.start, 0), (0, 0)))
    worth, steps = problem.promise(ruled, np.full(len(ruled), problem.start))
    return [window.plans, window.distance, worth, steps.astype(float)]


def _ranked(problem: FlightProblem, distance: Array, worth: Array) -> Indices:
    """Front after front of worth against distance, the better half first."""
    usable = (distance > 0) & (distance <= problem.question.budget)
    left, order = np.flatnonzero(usable), []
    while len(left):
        front = undominated(distance[left], worth[left])[::-1]
        front = front[worth[left[front]] >= np.median(worth[left])]
        order += left[front].tolist()
        left = np.delete(left, front)
    return np.array(order or [0])


def _varied(plans: Array, rng: np.random.Generator) -> Array:
    """Each with commands held over a random span."""
    plans, steps = plans.copy(), plans.shape[1]
    for plan in plans:
        start, held = rng.integers(steps), HELD[rng.integers(len(HELD))]
        np.copyto(plan[start : start + rng.geometric(min(4 / steps, 1))], held, where=~np.isnan(held))
    return plans
