"""How an agent fails: groups of failures, found on some seeds and checked on others, and their luck."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.asking import ask
from otherwise.engine.auditing import patterns
from otherwise.engine.auditing.verdicts import Count, Diagnosis, Group, Rival
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.repairing.playing import Played, affordable, play
from otherwise.engine.repairing.results import Trial, fails_less
from otherwise.engine.repairing.subject import Subject
from otherwise.engine.repairing.task import Moments
from otherwise.engine.world import world_class
from otherwise.engine.worlds import world_named

EPISODES, SECONDS = 200, 60  # to find groups, and as many to check them; fewer where they would take longer
FIRST_SEED = 2**32
PATTERNS_AN_ENDING = 2
RETRIED, RETRIES = 12, 36  # so many of a group's failures share so many tries under other noise


@dataclass(frozen=True, eq=False)
class _Sample:
    features: Array  # episodes x moments x signals
    endings: Array

    @classmethod
    def of(cls, observations: Sequence[Array], endings: Sequence[str], moments: Moments) -> "_Sample":
        def at(seen: Array, step: int | None) -> Array:
            return seen[0] * np.nan if step is None or step >= len(seen) else seen[step]

        return cls(
            np.array([[at(seen, find(seen)) for find in moments.values()] for seen in observations]),
            np.array(endings),
        )


def diagnose(
    subject: Subject,
    episodes: Sequence[Any],
    endings: Sequence[str],
    rules: Sequence[str],
    rival: Subject | None,
) -> tuple[Diagnosis, list[Explanation | None]]:
    """Of the agent that made these episodes. With it comes each group's typical episode, corrected."""
    task, actor = subject.task, subject.actor(0)
    seeds = np.split(FIRST_SEED + np.arange(2 * affordable(task, actor, SECONDS, EPISODES)), 2)
    finding, checking = (play(task, actor, own.tolist(), exact=True, keep=True) for own in seeds)
    midway = int(np.median(finding.lengths[finding.failed])) // 2 if finding.failed.any() else 1
    moments: Moments = {
        "start": lambda seen: 0,
        **(task.moments or {f"reach step {midway}": lambda seen: midway}),
    }
    found, checked = (
        _Sample.of(np.split(played.steps.observations, played.lengths.cumsum()[:-1]), played.endings, moments)
        for played in (finding, checking)
    )
    recorded = _Sample.of([episode.observations for episode in episodes], endings, moments)
    other = play(task, rival.actor(0), checking.seeds, exact=True, keep=True) if rival else None
    groups, typical = [], []
    for ending in sorted({*endings, *checking.endings} - set(task.successes)):
        for pattern, (own, own_rest), (new, new_rest) in _groups(ending, found, checked, recorded):
            mine, members = (
                own & (recorded.endings == ending),
                np.flatnonzero(new & (checked.endings == ending)),
            )
            if not (mine.any() or len(members)):
                continue
            if mine.any():
                episode = episodes[_central(recorded.features, mine)]
            else:
                episode = _episode(checking, _central(checked.features, new & (checked.endings == ending)))
            typical.append(episode and _corrected(episode, subject, rules))
            group = Group(
                ending=ending,
                pattern=patterns.in_words(pattern, list(moments), task.signals),
                recorded=Count.of(own, own_rest, recorded.endings == ending),
                new=Count.of(new, new_rest, checked.endings == ending),
                luck=_luck(subject, [checking.seeds[n] for n in members[:RETRIED]]),
                rival_successes=int((~other.failed[members]).sum()) if other else None,
                typical=episode and episode.name,
                correction=world_named(episode.world).words.lines(typical[-1])[0][0] if episode else None,
            )
            groups.append(group)
    order = sorted(range(len(groups)), key=lambda n: -groups[n].new.failures - groups[n].recorded.failures)
    diagnosis = Diagnosis(
        things=task.things,
        recorded=len(episodes),
        recorded_failures=sum(ending not in task.successes for ending in endings),
        agent=Trial.of(subject.name, checking),
        groups=[groups[n] for n in order],
        rival=_compared(rival.name, other, checking) if rival and other else None,
    )
    return diagnosis, [typical[n] for n in order]


def _groups(ending: str, found: _Sample, checked: _Sample, recorded: _Sample) -> Iterator[tuple[Any, ...]]:
    """Each pattern, with who meets it and who is left, as recorded and as checked. The last has none."""
    samples = found, recorded, checked
    left = [np.ones(len(sample.endings), bool) for sample in samples]
    for _ in range(PATTERNS_AN_ENDING):
        if not left[0].any():
            break
        pattern = patterns.best_pattern(found.features[left[0]], found.endings[left[0]] == ending)
        inside = [
            rest & patterns.holds(pattern, sample.features)
            for sample, rest in zip(samples, left, strict=True)
        ]
        if not pattern or not patterns.confirmed(inside[2][left[2]], checked.endings[left[2]] == ending):
            break
        left = [rest & ~own for rest, own in zip(left, inside, strict=True)]
        yield pattern, (inside[1], left[1]), (inside[2], left[2])
    yield (), (left[1], ~left[1] & False), (left[2], left[2] & False)


def _central(features: Array, members: Mask) -> int:
    """The member whose signals rank nearest to the middle of the members'."""
    ranks = features[members].reshape(members.sum(), -1).argsort(axis=0).argsort(axis=0)
    return int(np.flatnonzero(members)[np.abs(ranks - ranks.mean()).sum(axis=1).argmin()])


def _episode(played: Played, number: int) -> Any:
    steps, rows, make = played.steps, played.rows(number), played.task.episode
    return make and make(
        played.seeds[number], steps.observations[rows], steps.actions[rows], steps.rewards[rows]
    )


def _corrected(episode: Any, subject: Subject, rules: Sequence[str]) -> Explanation:
    rescuing = "rescue" in world_class(episode.world).kinds
    return ask(episode, Question(kind="rescue" if rescuing else "explain", rules=tuple(rules)), subject.agent)


def _luck(subject: Subject, seeds: Sequence[int]) -> float | None:
    """How often the agent succeeds from the same starts under other noise."""
    if not seeds:
        return None
    again = play(
        subject.task, subject.actor(1), [*seeds] * (RETRIES // len(seeds)), exact=True, other_noise=True
    )
    return float(1 - again.failed.mean())


def _compared(name: str, other: Played, own: Played) -> Rival:
    return Rival(
        trial=Trial.of(name, other),
        mends=int((own.failed & ~other.failed).sum()),
        breaks=int((other.failed & ~own.failed).sum()),
        differs=fails_less(other.failed, own.failed, sides=2)
        or fails_less(own.failed, other.failed, sides=2),
    )
