"""From the best doses to the best few edits that a pump can deliver.

Each refined plan suggests a shortlist of edits. Every set of them is sized on the quadratic model, and the
best sets are rounded to pump steps in each possible way and played.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, pairwise, product
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.edits import (
    BASAL_BLOCK_MIN,
    BASAL_STEP_U_PER_H,
    BOLUS_STEP_U,
    LONGEST_SUSPENSION_MIN,
    Bolus,
    Edit,
    TempBasal,
    edited_doses,
)
from otherwise.engine.worlds.glucose.quadratic import Quadratic, quadratics
from otherwise.engine.worlds.trials import Trials

if TYPE_CHECKING:
    from otherwise.engine.worlds.glucose.scene import GlucoseScene

LADDER = np.array([0.03, 0.07, 0.13, 0.2, 0.3, 0.42, 0.56, 0.75, 1.0])
EDIT_PRICE = 0.01  # an edit has to add this share of the gain to be worth telling
MOST_WALKS = 5
MOST_ROUNDED = 4  # edits of a set that are tried rounded both ways; further ones get less insulin


@dataclass(frozen=True, eq=False)
class Lever:
    """An edit whose size is still open, between what was recorded and a limit (U, or U/h)."""

    edit: Edit
    recorded: float
    limit: float
    move: Array  # the change in doses at the limit


def simplify(scene: "GlucoseScene", trials: Trials, max_edits: int, max_distance: float | None) -> Trials:
    simple = Trials(trials.dynamics)
    simple.tempting = trials.tempting
    scene.edits[trials.dynamics.unchanged().tobytes()] = ()
    within = trials.distance[trials.distance <= (np.inf if max_distance is None else max_distance)]
    if not len(within):
        return simple
    budgets = within[0] + LADDER * (within[-1] - within[0])
    if max_distance is not None:
        budgets = np.append(budgets, max_distance)
    around = trials.dynamics.play(trials.best(budgets))
    changes = around.plans[..., 0] - scene.course.doses[: scene.steps]
    shortlists = [_shortlist(scene, change, max_edits) for change in changes]
    # The second pass sizes the edits again, on a model built where the first one ended.
    for _ in range(2):
        candidates: list[tuple[Edit, ...]] = []
        leaders = around.plans.copy()
        for i, model in enumerate(quadratics(scene, around)):
            sized = _sized_sets(scene, model, shortlists[i], max_edits, budgets[i])
            for levers, sizes in sized:
                candidates += _roundings(scene, levers, sizes)
            if sized:
                levers, sizes = sized[0]
                moves = [lever.move for lever in levers]
                leaders[i, :, 0] = scene.course.doses[: scene.steps] + sizes @ moves
                shortlists[i] = list({id(lever): lever for levers, _ in sized for lever in levers}.values())
        _attempt(scene, simple, candidates)
        around = trials.dynamics.play(leaders)
    # Rounding costs most where one pump step is a large dose: walk on from the best, a step at a time.
    walked: set[tuple[Edit, ...]] = set()
    for _ in range(MOST_WALKS):
        best = dict.fromkeys(scene.edits[plan.tobytes()] for plan in simple.best(budgets))
        nearby = [other for edits in best if edits not in walked for other in _neighbours(scene, edits)]
        walked.update(best)
        _attempt(scene, simple, nearby)
    return simple


def _neighbours(scene: "GlucoseScene", edits: tuple[Edit, ...]) -> Iterator[tuple[Edit, ...]]:
    """The same edits with one left out, or with one or two of them a pump step larger or smaller."""
    for dropped in range(len(edits)):
        yield edits[:dropped] + edits[dropped + 1 :]
    for places in (*combinations(range(len(edits)), 1), *combinations(range(len(edits)), 2)):
        for signs in product((-1, 1), repeat=len(places)):
            nudges = dict(zip(places, signs, strict=True))
            nudged = tuple(edit.nudged(nudges.get(place, 0)) for place, edit in enumerate(edits))
            if all(edit.deliverable(scene.step_min, scene.max_basal_u_per_h) for edit in nudged):
                yield nudged


def _attempt(scene: "GlucoseScene", simple: Trials, candidates: Sequence[tuple[Edit, ...]]) -> None:
    if not candidates:
        return
    candidates = sorted(dict.fromkeys(candidates), key=len, reverse=True)  # so the shortest names a plan
    plans = np.array([_doses(scene, edits)[: scene.steps] for edits in candidates])
    scene.edits.update(zip((plan.tobytes() for plan in plans), candidates, strict=True))
    low, high = scene.bounds
    if (allowed := np.all((plans >= low - 1e-9) & (plans <= high + 1e-9), axis=1)).any():
        # Played without `admit`, whose finer rounding would move doses off the pump's steps.
        played = simple.dynamics.play(plans[allowed, :, None])
        counts = np.array([len(edits) for edits in candidates])[allowed]
        simple.note(replace(played, gain=played.gain - EDIT_PRICE * counts * np.abs(played.gain)))


def _doses(scene: "GlucoseScene", edits: Sequence[Edit]) -> Array:
    return edited_doses(edits, scene.basal_u_per_h, scene.bolus_u, scene.step_min)


def _shortlist(scene: "GlucoseScene", change: Array, max_edits: int) -> list[Lever]:
    """The edits that cover most of a change in doses."""
    steps, step_min, levers = scene.steps, scene.step_min, []
    basal = scene.basal_u_per_h[:steps]
    if scene.settings.change_boluses:
        most = scene.settings.max_bolus_u - basal * step_min / 60
        removable = np.minimum(-change, scene.bolus_u[:steps] / step_min)
        for sizes, limits in ((change, most), (removable, np.zeros(steps))):
            for step in np.argsort(-sizes, kind="stable")[: min(max_edits, 6)]:
                if sizes[step] > 1e-6:
                    recorded, move = scene.bolus_u[step], np.zeros(steps)
                    move[step] = (limits[step] - recorded) / step_min
                    levers.append(Lever(Bolus(int(step), 0), recorded, limits[step], move))
    if scene.settings.change_basal:
        levers += _basal_levers(scene, np.minimum(-change * 60, basal), 0.0)
        if not scene.settings.change_boluses:
            levers += _basal_levers(scene, change * 60, scene.max_basal_u_per_h)
    return levers


def _basal_levers(scene: "GlucoseScene", wanted_u_per_h: Array, limit: float) -> Iterator[Lever]:
    """For the lengths nearest to the wanted change's own, the span that holds most of it."""
    wanted, block = np.maximum(wanted_u_per_h, 0), max(BASAL_BLOCK_MIN // scene.step_min, 1)
    spans = []
    for length in range(block, scene.steps + 1, block):
        held = np.convolve(wanted, np.ones(length), "valid")
        spans.append((held.max() ** 2 / length, int(held.round(9).argmax()), length))
    chosen = [span[1:] for span in sorted(spans, reverse=True)[:3] if span[0] > 1e-6]
    if chosen:
        # A suspension cannot last as long as may be wanted, so its first two hours are offered apart.
        start, length = chosen[0]
        if length > (longest := LONGEST_SUSPENSION_MIN // scene.step_min):
            chosen += [(start, longest)]
        # Two blocks at different rates can stand in for a span whose length no pump offers.
        chosen += [(0, block), (scene.steps - block, block)]
    for start, length in dict.fromkeys(chosen):
        rates, move = scene.basal_u_per_h[start : start + length], np.zeros(scene.steps)
        reached = max(limit, BASAL_STEP_U_PER_H * (length * scene.step_min > LONGEST_SUSPENSION_MIN))
        move[start : start + length] = (reached - rates) / 60
        yield Lever(TempBasal(start, start + length, 0), float(rates.mean()), reached, move)


def _sized_sets(
    scene: "GlucoseScene", model: Quadratic, levers: Sequence[Lever], max_edits: int, budget: float
) -> list[tuple[Sequence[Lever], Array]]:
    """The best few sets of levers, best first, each with how far its levers are pulled, from 0 to 1."""
    if not levers:
        return []
    moves = np.array([lever.move for lever in levers]).T
    costs = scene.weights[: scene.steps] @ np.abs(moves * model.free[:, None])
    solved: dict[tuple[int, ...], tuple[float, Array]] = {}
    for chosen in _compatible_sets(levers, max_edits, LONGEST_SUSPENSION_MIN // scene.step_min):
        if solution := model.solve(moves[:, chosen], np.ones(len(chosen)), costs[chosen], budget):
            pulled = solution[0] > 1e-6
            solved[tuple(np.array(chosen)[pulled])] = solution[1], solution[0][pulled]
    best = sorted((used for used in solved if used), key=lambda used: solved[used][0])[:3]
    return [([levers[i] for i in used], solved[used][1]) for used in best]


def _compatible_sets(levers: Sequence[Lever], max_edits: int, longest: int) -> Iterator[list[int]]:
    edits = [lever.edit for lever in levers]
    boluses = [i for i, edit in enumerate(edits) if isinstance(edit, Bolus)]
    spans = {i: (edit.start, edit.stop) for i, edit in enumerate(edits) if isinstance(edit, TempBasal)}
    for count in range(min(max_edits, 2) + 1):
        for basals in combinations(sorted(spans, key=spans.__getitem__), count):
            # They may touch only where, as suspensions, they would together be short enough.
            if all(a[1] + (b[1] - a[0] > longest) <= b[0] for a, b in pairwise(spans[i] for i in basals)):
                for rest in combinations(boluses, min(max_edits - count, len(boluses))):
                    if rest or basals:
                        yield [*rest, *basals]


def _roundings(scene: "GlucoseScene", levers: Sequence[Lever], sizes: Array) -> Iterator[tuple[Edit, ...]]:
    choices: list[list[Edit | None]] = []
    for lever, size in zip(levers, sizes, strict=True):
        is_bolus = isinstance(lever.edit, Bolus)
        unit = BOLUS_STEP_U if is_bolus else BASAL_STEP_U_PER_H
        wanted = (lever.recorded + size * (lever.limit - lever.recorded)) / unit
        fewer, more = floor(wanted + 1e-4), ceil(wanted - 1e-4)
        counts = {fewer, more} if len(choices) < MOST_ROUNDED else {fewer}
        options: list[Edit | None] = []
        for amount in (round(count * unit, 2) for count in sorted(counts)):
            # Rounding may overshoot what was recorded; then the edit is better left out.
            if (amount - lever.recorded) * (lever.limit - lever.recorded) <= 1e-12:
                options.append(None)
            elif isinstance(lever.edit, Bolus):
                options.append(replace(lever.edit, units=amount))
            elif amount <= max(lever.limit, lever.recorded):
                options.append(replace(lever.edit, u_per_h=amount))
        choices.append(options or [None])
    for edits in product(*choices):
        yield tuple(sorted(filter(None, edits), key=lambda e: e.step if isinstance(e, Bolus) else e.start))


def shares(
    scene: "GlucoseScene", edits: Sequence[Edit], doses: Array, governed: Array
) -> list[dict[str, Any]]:
    """Each edit in words, with its Shapley share of the gain that the edits make together."""
    if not edits:
        return []
    subsets = (np.arange(2 ** len(edits))[:, None] >> np.arange(len(edits)) & 1).astype(bool)
    plans = [_doses(scene, [edit for edit, on in zip(edits, row, strict=True) if on]) for row in subsets]
    run = scene.start(len(plans))
    run.advance(np.where(governed >= 0, doses, plans)[..., None])
    gains, sizes = run.outcome().gain, subsets.sum(axis=1)
    described = []
    for number, edit in enumerate(edits):
        without = np.flatnonzero(~subsets[:, number])
        added = gains[without + 2**number] - gains[without]
        worth = np.mean([added[sizes[without] == size].mean() for size in range(len(edits))])
        fields = {
            k: v + scene.course.start if k in ("step", "start", "stop") else v
            for k, v in asdict(edit).items()
        }
        kind = "bolus" if isinstance(edit, Bolus) else "temp_basal" if edit.u_per_h else "suspension"
        share = float(worth / (gains[-1] - gains[0])) if gains[-1] != gains[0] else 0.0
        described.append({"kind": kind, **fields, "text": words.edit(scene, edit), "share": share})
    return described
