"""Replaying a recording in its environment: exactly, or with the first difference and its likely cause."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.worlds.gym.copies import REWARD, TERMINATED, Cloned, Copy, Forked, Replayed, Start, play
from otherwise.engine.worlds.gym.episode import GymEpisode, Run
from otherwise.engine.worlds.gym.making import OWN

ROUNDING = 1e-5  # of a value's size, plus 1: a dataset may be stored in single precision
MOST_IDLE_RESETS = 5
SHORT_HISTORY = 20_000  # steps
PROOF_STEPS = 100  # but a clone of the user's own environment is followed to the end


@dataclass(frozen=True, eq=False)
class Replay:
    start: Start
    first: Array
    rows: Array
    step_seconds: float  # of CPU time

    @property
    def observations(self) -> Array:
        """Before each step."""
        return np.vstack([self.first, self.rows[:-1, :REWARD]])


def replayed(start: Start, episode: GymEpisode, signals: Sequence[str]) -> Replay:
    """In a new environment, or in one with a past that makes it match. Raises Unanswerable."""
    tries = []
    for earlier in _pasts(episode):
        tries.append(replay := _play(replace(start, earlier=earlier), episode.actions))
        if not _differences(replay, episode).any():
            return replay
    raise Unanswerable(_refusal(tries[0], episode, signals))


def _play(start: Start, actions: Array) -> Replay:
    try:
        env, first = start.reached()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The environment failed to reset: {error!r}.") from error
    began, rows = time.thread_time(), play(env, start.actions, actions)
    return Replay(start, first, rows, (time.thread_time() - began) / len(rows))


def _pasts(episode: GymEpisode) -> Iterator[Sequence[Run]]:
    """Box2D's world outlasts a reset, and without a seed so do the random numbers. Cheap pasts come first.

    A dataset leaves out resets after which no step was taken, and the episodes that were filtered from it.
    """
    earlier = episode.runs[: episode.position]
    whole, short = [earlier] * bool(earlier), sum(len(run.actions) for run in earlier) <= SHORT_HISTORY
    idle = [Run(run.seed, run.options, run.actions[:0], run.rewards[:0]) for run in (*earlier, episode)]
    yield ()
    yield from whole * short
    yield from [idle[:-1]] * bool(earlier)
    if episode.seed is not None:
        yield from (idle[-1:] * count for count in range(1, MOST_IDLE_RESETS + 1))
    yield from whole * (not short)


def _differences(replay: Replay, episode: GymEpisode) -> Array:
    """steps x [signals, reward, ending], and 0 where it is mere rounding."""
    steps = len(replay.rows)
    ends = np.zeros(steps)
    ends[-1] = steps < episode.steps or replay.rows[-1, TERMINATED] != episode.terminated
    recorded = np.column_stack([episode.observations[:steps], episode.rewards[:steps]])
    off = np.abs(np.column_stack([replay.observations, replay.rows[:, REWARD]]) - recorded)
    return np.column_stack([np.where(off <= ROUNDING * (1 + np.abs(recorded)), 0, off), ends])


def _refusal(replay: Replay, episode: GymEpisode, signals: Sequence[str]) -> str:
    differences = _differences(replay, episode)
    step = int(differences.any(axis=1).argmax())
    seen, size = differences[step, :-2].any(), differences[step, :-2].max()
    if seen:
        what = f"{signals[int(differences[step, :-2].argmax())]} differs by {size:.3g}"
    elif differences[step, -2]:
        what = f"the reward differs by {differences[step, -2]:.3g}"
    else:
        what = "one of the two ends and the other does not"
    again = _play(replay.start, episode.actions[: step + 1])
    if episode.seed is None and not step:
        cause = "The recording holds no seed: give one to reset(), or record with RecordEpisodes"
    elif not np.array_equal(again.rows, replay.rows[: step + 1]):
        cause = "Two replays differ too: the environment must draw its random numbers from self.np_random"
    elif seen and not step:
        cause = f"The seed, reset()'s options or a wrapper of the observations is probably another. {OWN}"
    elif seen and size < 100 * ROUNDING and step > 2:
        cause = "Rounding has grown: it was probably recorded with another version, processor or precision"
    elif seen:
        cause = f"A setting, a wrapper of the actions or the simulator's version is probably another. {OWN}"
    else:
        cause = f"A wrapper or a setting probably changed the reward or the ending. {OWN}"
    return f"The recording does not replay in {episode.environment}: at step {step}, {what}. {cause}."


def root_of(replay: Replay, actions: Array) -> Copy:
    """A copy at the first step, of the fastest kind that is seen to branch exactly."""
    for kind in (Cloned, Forked) if hasattr(os, "fork") else (Cloned,):
        with suppress(Exception):  # it holds what cannot be copied
            if branches_exactly(root := kind(replay.start), replay.rows, actions):
                return root
    if not branches_exactly(root := Replayed(replay.start), replay.rows, actions):
        raise Unanswerable(
            "Copies of this environment disturb each other: it must keep its state, and draw its random "
            "numbers, in the environment itself."
        )
    return root


def branches_exactly(root: Copy, rows: Array, actions: Array) -> bool:
    """Whether a branch goes on as the replay did, to the bit, whatever its sibling does."""
    known = not isinstance(root, Cloned) or type(root.env.unwrapped).__module__.startswith("gymnasium.")
    stop = min(len(actions), PROOF_STEPS) if known else len(actions)
    trunk, half = root.branch(), min(stop, PROOF_STEPS) // 2
    if half:
        trunk.send(actions[:half])
        trunk.receive()
    sibling, branch = trunk.branch(seed=1), trunk.branch()
    sibling.send(np.roll(actions[half:stop], 1, axis=0))
    sibling.receive()
    branch.send(actions[half:stop])
    return np.array_equal(branch.receive(), rows[half:stop])
