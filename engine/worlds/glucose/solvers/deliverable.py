"""From the best doses to the best few edits that a pump or a pen can deliver.

Each refined plan suggests a shortlist of edits. Every set of them is sized on the quadratic model, and the
best sets are rounded to the device's steps in each possible way and played.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product
from math import ceil, floor

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.explanation import FREE
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, dose
from otherwise.engine.worlds.glucose.edits import (
    BASAL_BLOCK_MIN,
    BASAL_STEP_U_PER_H,
    LONGEST_SUSPENSION_MIN,
    Hold,
    edits_between,
    with_holds,
)
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.solvers.quadratic import Quadratic, quadratics

LADDER = np.array([0.03, 0.07, 0.13, 0.2, 0.3, 0.42, 0.56, 0.75, 1.0])
PEN_EDITS = 3  # unless another number is asked for
EDIT_PRICE = 0.01  # an edit has to add this share of the gain to be worth telling
MOST_WALKS = 5
MOST_ROUNDED = 4  # edits of a set that are tried rounded both ways; further ones get less insulin

Holds = tuple[Hold, ...]


@dataclass(frozen=True, eq=False)
class Lever:
    """An edit whose size is still open, between what was recorded and a limit (U, or U/h)."""

    edit: Hold
    recorded: float
    limit: float
    move: Array  # the change in doses at the limit


def simplify(archive: Archive[GlucoseProblem]) -> None:
    """Leaves only such plans in the archive."""
    problem, budget = archive.problem, archive.problem.question.budget
    space, max_edits = problem.space, problem.question.max_edits or PEN_EDITS
    if not len(within := archive.distance[archive.distance <= budget]):
        return archive.clear()
    least = within[0] * (len(within) > 1)
    budgets = np.append(least + LADDER * (within[-1] - least), [budget] * (budget < np.inf))
    around = rollout(problem, archive.best(budgets))
    archive.clear()
    changes = dose(around.plans, problem.step_min) - space.doses
    shortlists = [_shortlist(problem, change, max_edits) for change in changes]
    played: dict[bytes, Holds] = {}
    # The second pass sizes the edits again, on a model built where the first one ended.
    for _ in range(2):
        candidates: list[Holds] = []
        leaders = dose(around.plans, problem.step_min)
        for i, model in enumerate(quadratics(problem, around)):
            sized = _sized_sets(problem, model, shortlists[i], max_edits, budgets[i])
            for levers, sizes in sized:
                candidates += _roundings(problem, levers, sizes)
            if sized:
                levers, sizes = sized[0]
                leaders[i] = space.doses + sizes @ [lever.move for lever in levers]
                shortlists[i] = list({id(lever): lever for levers, _ in sized for lever in levers}.values())
        played |= _evaluate(archive, candidates, max_edits)
        around = rollout(problem, space.plans(leaders))
    # Rounding costs most where the device's step is a large dose: walk on from the best, a step at a time.
    walked: set[Holds] = set()
    for _ in range(MOST_WALKS):
        best = dict.fromkeys(played.get(plan.tobytes(), ()) for plan in archive.best(budgets))
        nearby = [other for edits in best if edits not in walked for other in _neighbours(problem, edits)]
        walked.update(best)
        played |= _evaluate(archive, nearby, max_edits)
    return None


def _unit(problem: GlucoseProblem, edit: Hold) -> float:
    return problem.imputed.bolus_step_u if edit.part == BOLUS else BASAL_STEP_U_PER_H


def _neighbours(problem: GlucoseProblem, edits: Holds) -> Iterator[Holds]:
    """The same edits with one left out, or with one or two of them a step larger or smaller."""
    for dropped in range(len(edits)):
        yield edits[:dropped] + edits[dropped + 1 :]
    for places in (*combinations(range(len(edits)), 1), *combinations(range(len(edits)), 2)):
        for signs in product((-1, 1), repeat=len(places)):
            nudged = list(edits)
            for place, sign in zip(places, signs, strict=True):
                nudged[place] = replace(
                    edits[place], value=round(edits[place].value + sign * _unit(problem, edits[place]), 2)
                )
            if all(_deliverable(problem, edit) for edit in nudged):
                yield tuple(nudged)


def _deliverable(problem: GlucoseProblem, edit: Hold) -> bool:
    too_long = (edit.stop - edit.start) * problem.step_min > LONGEST_SUSPENSION_MIN and not edit.value
    return (
        0 <= edit.value <= (problem.space.max_basal_u_per_h if edit.part == BASAL else np.inf)
        and not too_long
    )


def _evaluate(
    archive: Archive[GlucoseProblem], candidates: Sequence[Holds], max_edits: int
) -> dict[bytes, Holds]:
    """Returns the edits of each plan that was played."""
    problem, space = archive.problem, archive.problem.space
    candidates = sorted(dict.fromkeys(candidates), key=len, reverse=True)  # so the shortest names a plan
    wanted = np.reshape([with_holds(edits, space.base) for edits in candidates], (-1, *space.base.shape))
    doses, held = dose(wanted, problem.step_min), wanted.copy()
    problem.limit(held, 0, problem.steps)
    fits = np.all(
        (doses >= space.low - 1e-9) & (doses <= space.high + 1e-9) & (held == wanted).all(axis=2), axis=1
    )
    if not fits.any():
        return {}
    candidates = [edits for edits, fit in zip(candidates, fits, strict=True) if fit]
    # Played without `project`, whose finer rounding would move doses off the device's steps.
    recorded = problem.recorded[: problem.steps]
    played = rollout(problem, np.where(wanted[fits] != space.base, wanted[fits], recorded))
    counts, free = np.array([len(edits) for edits in candidates]), played.governed[:, : problem.steps] == FREE
    for cut in np.flatnonzero((~free & (played.plans != recorded).any(axis=2)).any(axis=1)):  # by a rule
        counts[cut] = len(edits_between(recorded, played.actions[cut, : problem.steps], free[cut]))
    gain = played.gain - EDIT_PRICE * counts * np.abs(played.gain)
    faults = {**played.faults, "edits": counts > max_edits}
    archive.add(replace(played, gain=gain, faults=faults))
    return dict(zip((plan.tobytes() for plan in played.plans), candidates, strict=True))


def _shortlist(problem: GlucoseProblem, change: Array, max_edits: int) -> list[Lever]:
    """The edits that cover most of a change in doses."""
    steps, step_min, space, levers = problem.steps, problem.step_min, problem.space, []
    basal, boluses, _ = space.base.T
    if space.boluses:
        most = space.high * step_min - basal * step_min / 60
        for sizes, limits in ((change, most), (np.minimum(-change, boluses / step_min), np.zeros(steps))):
            for step in np.argsort(-sizes, kind="stable")[: min(max_edits, 6)].tolist():
                if sizes[step] > 1e-6:
                    move = np.eye(1, steps, step)[0] * (limits[step] - boluses[step]) / step_min
                    levers.append(Lever(Hold(step, step + 1, BOLUS, 0), boluses[step], limits[step], move))
    if space.basal:
        levers += _basal_levers(problem, np.minimum(-change * 60, basal), 0.0)
        if not space.boluses:
            levers += _basal_levers(problem, change * 60, space.max_basal_u_per_h)
    return levers


def _basal_levers(problem: GlucoseProblem, wanted_u_per_h: Array, limit: float) -> Iterator[Lever]:
    """For the lengths nearest to the wanted change's own, the span that holds most of it."""
    wanted, block = np.maximum(wanted_u_per_h, 0), max(BASAL_BLOCK_MIN // problem.step_min, 1)
    spans = []
    for length in range(block, problem.steps + 1, block):
        held = np.convolve(wanted, np.ones(length), "valid")
        spans.append((held.max() ** 2 / length, int(held.round(9).argmax()), length))
    chosen = [span[1:] for span in sorted(spans, reverse=True)[:3] if span[0] > 1e-6]
    if chosen:
        # A suspension cannot last as long as may be wanted, so its first two hours are offered apart.
        start, length = chosen[0]
        if length > (longest := LONGEST_SUSPENSION_MIN // problem.step_min):
            chosen += [(start, longest)]
        # Two blocks at different rates can stand in for a span whose length no pump offers.
        chosen += [(0, block), (problem.steps - block, block)]
    for start, length in dict.fromkeys(chosen):
        rates, move = problem.space.base[start : start + length, BASAL], np.zeros(problem.steps)
        reached = max(limit, BASAL_STEP_U_PER_H * (length * problem.step_min > LONGEST_SUSPENSION_MIN))
        move[start : start + length] = (reached - rates) / 60
        yield Lever(Hold(start, start + length, BASAL, 0), float(rates.mean()), reached, move)


def _sized_sets(
    problem: GlucoseProblem, model: Quadratic, levers: Sequence[Lever], max_edits: int, budget: float
) -> list[tuple[Sequence[Lever], Array]]:
    """The best few sets of levers, best first, each with how far its levers are pulled, from 0 to 1."""
    if not levers:
        return []
    moves = np.array([lever.move for lever in levers]).T
    costs = problem.weights[: problem.steps] @ np.abs(moves * model.free[:, None])
    solved: dict[tuple[int, ...], tuple[float, Array]] = {}
    for chosen in _compatible_sets(levers, max_edits, LONGEST_SUSPENSION_MIN // problem.step_min):
        if solution := model.solve(moves[:, chosen], np.ones(len(chosen)), costs[chosen], budget):
            pulled = solution[0] > 1e-6
            solved[tuple(np.array(chosen)[pulled])] = solution[1], solution[0][pulled]
    best = sorted((used for used in solved if used), key=lambda used: solved[used][0])[:3]
    return [([levers[i] for i in used], solved[used][1]) for used in best]


def _compatible_sets(levers: Sequence[Lever], max_edits: int, longest: int) -> Iterator[list[int]]:
    edits = [lever.edit for lever in levers]
    boluses = [i for i, edit in enumerate(edits) if edit.part == BOLUS]
    spans = {i: (edit.start, edit.stop) for i, edit in enumerate(edits) if edit.part == BASAL}
    for count in range(min(max_edits, 2) + 1):
        for basals in combinations(sorted(spans, key=spans.__getitem__), count):
            # They may touch only where, as suspensions, they would together be short enough.
            if all(a[1] + (b[1] - a[0] > longest) <= b[0] for a, b in pairwise(spans[i] for i in basals)):
                for rest in combinations(boluses, min(max_edits - count, len(boluses))):
                    if rest or basals:
                        yield [*rest, *basals]


def _roundings(problem: GlucoseProblem, levers: Sequence[Lever], sizes: Array) -> Iterator[Holds]:
    choices: list[list[Hold | None]] = []
    for lever, size in zip(levers, sizes, strict=True):
        unit = _unit(problem, lever.edit)
        wanted = (lever.recorded + size * (lever.limit - lever.recorded)) / unit
        fewer, more = floor(wanted + 1e-4), ceil(wanted - 1e-4)
        counts = {fewer, more} if len(choices) < MOST_ROUNDED else {fewer}
        options: list[Hold | None] = []
        for amount in (round(count * unit, 2) for count in sorted(counts)):
            # Rounding may overshoot what was recorded; then the edit is better left out.
            if (amount - lever.recorded) * (lever.limit - lever.recorded) <= 1e-12:
                options.append(None)
            elif amount <= max(lever.limit, lever.recorded):
                options.append(replace(lever.edit, value=amount))
        choices.append(options or [None])
    for edits in product(*choices):
        yield tuple(sorted(filter(None, edits)))
