"""A few rules of the rule language that do much of what a patch does."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.repairing.patch import Patch
from otherwise.engine.repairing.playing import Played, Steps, play
from otherwise.engine.repairing.search import merits
from otherwise.engine.repairing.task import Actor, Task

MOST_RULES = 4
SAMPLED_STEPS, DRAFTS, TRIED = 4000, 1500, 96
LEAST_GAIN = 0.03  # in failures an episode


def summarise(
    patch: Patch, agent: Actor, patched: Played, plays: int, rng: np.random.Generator, rounds: Iterable[float]
) -> tuple[str, ...]:
    """Rules are drafted from where the patch acts, and taken one by one in races of so many plays."""
    task, own = patch.task, tuple(rule.text for rule in patch.rulebook.rules)
    tried, rules = min(TRIED, max(plays // 8, 3)), tuple[str, ...]()
    for _ in rounds:
        rival = ruled(patch, own + rules)
        drafts = [(), *((text,) for text in _drafts(task, patched.steps, rival, rng)[:tried])]
        for count in (max(plays // len(drafts), 2), max(plays // 15, 4)):  # a heat, and a final
            scores = _raced([ruled(patch, own + rules + draft) for draft in drafts], agent, count, rng)
            gain, drafts = (
                scores.max() - scores[0],
                [(), *(drafts[n + 1] for n in np.argsort(-scores[1:])[:5])],
            )
        if gain < LEAST_GAIN:
            break
        rules += drafts[1]
    return rules


def ruled(patch: Patch, rules: Sequence[str]) -> Patch:
    """These rules alone."""
    flat = np.zeros((len(patch.hinges), len(patch.centre) + 1), np.float32)
    return replace(patch, rulebook=patch.task.rulebook(rules), hinges=flat, actor=None)


def _raced(patches: Sequence[Patch], agent: Actor, count: int, rng: np.random.Generator) -> Array:
    def mend(rows: Indices, observations: Array, proposed: Array) -> Array:
        actions, bounds = proposed.copy(), np.searchsorted(rows, count * np.arange(len(patches) + 1))
        for patch, own in zip(patches, map(slice, bounds, bounds[1:]), strict=True):
            if own.stop > own.start:
                actions[own] = patch.obeying(observations[own], proposed[own], actions[own])
        return actions

    seeds = rng.integers(2**31, size=count).tolist()
    return merits(play(patches[0].task, agent, seeds * len(patches), mend), 0, len(patches))


def _drafts(task: Task, steps: Steps, rival: Patch, rng: np.random.Generator) -> list[str]:
    """First, those that bring the rival's throttles nearest to the patch's, where it has no rule yet."""
    free = np.ones(len(steps.actions), bool)
    for number in range(len(rival.rulebook.rules)):
        free &= ~rival.rulebook.holds(number, steps.observations)
    rows = rng.permutation(np.flatnonzero(free))[:SAMPLED_STEPS]
    seen, actions, wanted = steps.observations[rows], steps.actions[rows], task.throttles(steps.actions[rows])
    misses = np.square(wanted - task.throttles(steps.proposed[rows])).sum(axis=1)
    scores: dict[str, float] = {}
    for example in rng.choice(len(rows), DRAFTS, p=misses / misses.sum()) if misses.any() else ():
        conditions = dict(_condition(task.signals, seen, example, rng) for _ in range(rng.integers(1, 4)))
        holds = np.all([*conditions.values()], axis=0)
        for text in list(conditions):  # one that follows from the others is dropped
            others = [met for other, met in conditions.items() if other != text]
            if others and (np.all(others, axis=0) == holds).all():
                del conditions[text]
        if misses[holds].any():
            mean = np.average(actions[holds], 0, misses[holds])
            action = _rounded(task, mean if rng.random() < 0.5 else actions[example].astype(float))
            left = np.square(wanted[holds] - task.throttles(action)).sum(axis=1)
            # Overriding the agent where the patch does not is often harmless, which the race will tell.
            score = misses[holds].sum() - 0.5 * left.sum()
            scores[f"{' and '.join(sorted(conditions))} -> {', '.join(f'{part:g}' for part in action)}"] = (
                score
            )
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return ranked[: TRIED // 4] + ranked[TRIED // 4 :: 5]


def _condition(
    signals: Sequence[str], seen: Array, example: int, rng: np.random.Generator
) -> tuple[str, Mask]:
    """One that the example meets, or nearly."""
    column, absolute = int(rng.integers(len(signals))), rng.random() < 0.2
    absolute &= bool(seen[:, column].min() < 0)
    values = np.abs(seen[:, column]) if absolute else seen[:, column]
    threshold = float(f"{np.mean([values[example], rng.choice(values)]):.2g}")
    threshold, above = round(threshold, 3) + 0.0, values[example] > threshold
    name = f"abs({signals[column]})" if absolute else signals[column]
    return (
        f"{name} {'>' if above else '<'} {threshold:g}",
        values > threshold if above else values < threshold,
    )


def _rounded(task: Task, action: Array) -> Array:
    """To a tenth, or to 0 where that does the same."""
    action = action.round(1).clip(task.low, task.high)
    return np.where(task.throttles(action) == 0, 0.0, action)
