"""Copies of a running environment. They are cloned where that is exact, or else forked, or else replayed.

A row holds what a step returned: the signals, then the reward, terminated and truncated.
"""

import os
import random
import selectors
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import dataclass
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any, Protocol

import cloudpickle
import gymnasium
import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.worlds.gym.episode import Run
from otherwise.engine.worlds.gym.making import Factory
from otherwise.engine.worlds.gym.spaces import Actions, flat

REWARD, TERMINATED, TRUNCATED = -3, -2, -1
BUFFERED_BYTES = 4096  # any system's socket takes so many at once


@dataclass(frozen=True, eq=False)
class Start:
    """How to bring a new environment to an episode's first step."""

    factory: Factory
    actions: Actions
    earlier: Sequence[Run]
    run: Run

    def reached(self) -> tuple[gymnasium.Env, Array]:
        """The environment and its first observation. It gives up on earlier runs once one goes astray."""
        env = self.factory()
        for run in self.earlier:
            env.reset(seed=run.seed, options=run.options or None)
            rewards = play(env, self.actions, run.actions)[:, REWARD] if len(run.actions) else run.rewards
            if rewards.shape != run.rewards.shape or not np.allclose(rewards, run.rewards, 1e-4, 1e-4):
                break
        observation, _ = env.reset(seed=self.run.seed, options=self.run.options or None)
        return env, flat(observation).astype(float)


def play(env: gymnasium.Env, space: Actions, actions: Array) -> Array:
    """A row a step, until the episode is over."""
    rows = []
    for action in space.native(actions):
        try:
            observation, reward, terminated, truncated, _ = env.step(action)
        except Exception as error:
            raise InputError(f"The environment failed at the action {action}: {error!r}.") from error
        rows.append([*flat(observation).tolist(), float(reward), terminated, truncated])
        if terminated or truncated:
            break
    return np.array(rows, float)


class Copy(Protocol):
    first: Array  # the episode's first observation

    def branch(self, seed: int | None = None) -> "Copy":
        """Another in the same state. With a seed, it draws other random numbers from here on."""

    def send(self, actions: Array) -> None:
        """Sets it to play steps x parts actions, while others are sent theirs."""

    def receive(self) -> Array:
        """Their rows."""


class Cloned:
    """In this process, by copying its attributes: enough for plain Python and for MuJoCo."""

    def __init__(self, start: Start) -> None:
        self.start, (self.env, self.first) = start, start.reached()

    def branch(self, seed: int | None = None) -> "Cloned":
        other = copy(self)
        other.env = _reseeded(_clone(self.env), seed)
        return other

    def send(self, actions: Array) -> None:
        self._sent = actions

    def receive(self) -> Array:
        return play(self.env, self.start.actions, self._sent)


def _clone(env: Any) -> Any:
    """`deepcopy` would build many environments anew from their arguments."""
    other = object.__new__(type(env))
    memo = {id(env): other}
    for name, value in vars(env).items():
        if isinstance(value, gymnasium.Env):
            value = _clone(value)
        elif type(value).__name__ == "MjData":
            value = copy(value)  # shares the model
        elif not (
            isinstance(value, gymnasium.Space) or name in UNCHANGING or type(value).__name__ == "MjModel"
        ):
            value = deepcopy(value, memo)
        vars(other)[name] = value
    return other


UNCHANGING = {"spec", "_cached_spec", "metadata", "mujoco_renderer"}


def _reseeded(env: gymnasium.Env, seed: int | None) -> gymnasium.Env:
    if seed is not None:
        env.unwrapped.np_random = np.random.default_rng(seed)
    return env


class Replayed(Cloned):
    """From the seed, each time: where a system cannot fork."""

    _taken: tuple[Array, ...] = ()

    def branch(self, seed: int | None = None) -> "Replayed":
        other = Replayed(self.start)
        for actions in self._taken:
            play(other.env, self.start.actions, actions)
        _reseeded(other.env, seed)
        return other

    def send(self, actions: Array) -> None:
        super().send(actions)
        self._taken += (actions.copy(),)


class Forked:
    """Each in a process of its own, which a fork copies whole, whatever it holds. They run on every core.

    They descend from a fresh interpreter, since a process that has threads cannot fork safely. Each ends when
    its pipe is closed. The function that makes the environment reaches them as it does in AsyncVectorEnv.
    """

    BRANCH = b"F"

    def __init__(self, start: Start) -> None:
        (self._pipe, process), self._lock = spawned(host, start, os.environ), Lock()
        weakref.finalize(self, _end, process)
        self.first = np.frombuffer(self._answer())

    def branch(self, seed: int | None = None) -> "Forked":
        other, (near, far) = copy(self), socket.socketpair()
        with self._lock, far, _socket(self._pipe) as channel:
            self._pipe.send_bytes(self.BRANCH + (b"" if seed is None else b"%d" % seed))
            socket.send_fds(channel, [b"F"], [far.fileno()])
        other._pipe = Connection(near.detach())
        return other

    def send(self, actions: Array) -> None:
        self._pipe.send_bytes(b"P" + actions.tobytes())

    def receive(self) -> Array:
        return np.frombuffer(self._answer()).reshape(-1, len(self.first) + 3)

    def _answer(self) -> bytes:
        try:
            answer = self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise InputError("The environment crashed its process; the terminal has the details.") from None
        if answer[:1] == b"E":
            raise InputError(answer[1:].decode())
        return answer[1:]


class Hosted(Forked):
    """Clones that share one other process, and so another core: a fork would cost more than they do."""

    BRANCH = b"C"


def spawned(
    main: Callable[[], None], order: Any, variables: Mapping[str, str], quiet: bool = False
) -> tuple[Connection, subprocess.Popen]:
    """A new interpreter, with the pipe as its input. `multiprocessing` would run the user's script again.

    Only the order, which this process has just made, is ever unpickled: it may hold the user's function.
    """
    message, (near, far) = cloudpickle.dumps(order), socket.socketpair()
    program = (
        f"import sys; sys.path[:] = {sys.path!r}; from {main.__module__} import {main.__name__} as f; f()"
    )
    with far:
        process = subprocess.Popen(
            [sys.executable, "-c", program],
            stdin=far.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**variables, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    (pipe := Connection(near.detach())).send_bytes(message)
    return pipe, process


def _end(process: subprocess.Popen) -> None:
    process.kill()
    process.wait()


def _socket(pipe: Connection) -> socket.socket:
    return socket.socket(fileno=os.dup(pipe.fileno()))


def host() -> None:
    for ignored in (signal.SIGCHLD, signal.SIGINT):  # no zombies; and Ctrl-C is for the one who asks
        signal.signal(ignored, signal.SIG_IGN)
    pipe, served = Connection(0), selectors.PollSelector()
    with suppress(EOFError, ConnectionError), _told(pipe):
        start: Start = pipe.recv()
        env, first = start.reached()
        pipe.send_bytes(b"R" + first.tobytes())
        served.register(pipe, selectors.EVENT_READ, (pipe, env))
    while served.get_map():
        for pipe, env in (key.data for key, _ in served.select()):
            try:
                with _told(pipe):
                    _serve(pipe, env, start.actions, served)
            except (EOFError, ConnectionError):
                served.unregister(pipe)
                pipe.close()
    os._exit(0)


@contextmanager
def _told(pipe: Connection) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        pipe.send_bytes(b"E" + str(error).encode())


def _serve(pipe: Connection, env: gymnasium.Env, space: Actions, served: selectors.BaseSelector) -> None:
    order = pipe.recv_bytes()
    if order[:1] == b"P":
        actions = np.frombuffer(order[1:]).reshape(-1, len(space.low))
        answer = b"R" + play(env, space, actions).tobytes()
        if len(answer) > BUFFERED_BYTES and len(served.get_map()) > 1:  # it may wait while others are read
            Thread(target=_deliver, args=(pipe, answer)).start()
        else:
            pipe.send_bytes(answer)
        return
    with _socket(pipe) as channel:
        other, state = Connection(socket.recv_fds(channel, 1, 1)[1][0]), random.getstate()
    if order[:1] == Hosted.BRANCH:
        env = _clone(env)
    elif os.fork():
        other.close()
        return
    else:
        served.unregister(pipe)
        pipe.close()
        random.setstate(state)  # Python seeds it anew in a child
    served.register(
        other, selectors.EVENT_READ, (other, _reseeded(env, int(order[1:]) if order[1:] else None))
    )


def _deliver(pipe: Connection, answer: bytes) -> None:
    with suppress(OSError):  # the search was cancelled
        pipe.send_bytes(answer)
