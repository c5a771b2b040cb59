"""Whether an agent is the one that made a recording, and whether it explored there."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.agent import ACTIVATIONS, Agent, Function, Network
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.readers.networks import constant
from otherwise.engine.simulator import Controller

SAME = 0.005  # of the range of actions: what rounding in a file may do
ASTRAY = 0.02  # the share of steps that may miss all the same, as at a threshold
SIGMAS = 4.5  # how far from chance a statistic of its noise may be
FEWEST_STEPS = 20  # from which noise can be told from another policy
TRIALS = 40  # of an agent that draws its own noise


class Stranger(InputError):
    """The agent does not reproduce the recording."""


def recognised(agent: Agent, observations: NDArray, actions: NDArray) -> Agent:
    """A fitted agent as it acted in the recording, with its `draws` if it explored. Raises Stranger."""
    agent, actions = replace(agent, draws=None), np.asarray(actions, np.float64).clip(agent.low, agent.high)
    readings = sorted(_readings(agent), key=lambda reading: np.abs(reading(observations) - actions).sum())
    if _missed(readings[0], observations, actions).mean() <= ASTRAY:
        return readings[0]
    if not np.array_equal(agent.outputs(observations), agent.outputs(observations)):
        if _among_its_own(agent, observations, actions):
            return agent
    elif len(actions) >= FEWEST_STEPS:
        for reading in readings:
            if explorer := (_choosing if agent.choices else _exploring)(reading, observations, actions):
                return explorer
    missed = np.flatnonzero(_missed(agent, observations, actions))
    recorded, own = (
        ", ".join(f"{value:.2g}" for value in some[missed[0]]) for some in (actions, agent(observations))
    )
    raise Stranger(
        f"{agent.name}: did not make this recording. It acts otherwise in {len(missed)} of {len(actions)} "
        f"steps: at step {missed[0]} it gives {own} where {recorded} is recorded. {_cause(agent)}"
    )


def replaying(controller: Controller, observations: NDArray, actions: NDArray) -> Controller:
    """The controller that made a recording, rid of rounding: what it saw then gives what it did then."""

    def act(step: int, seen: Array) -> Array:
        if step >= len(actions):
            return controller(step, seen)
        same = (seen == observations[step]).all(axis=1, keepdims=True)
        return np.where(same, actions[step], 0 if same.all() else controller(step, seen))

    return act


def _readings(agent: Agent) -> Iterator[Agent]:
    """Bare arrays say neither what stands between the layers, nor whether a tanh ends them."""
    yield agent
    if "activation" in agent.unstated and isinstance(agent.network, Network):
        for activation, squashed in product(ACTIVATIONS, (False, True)[: 1 if agent.choices else 2]):
            yield replace(agent, network=replace(agent.network, activation=activation), squashed=squashed)


def _missed(agent: Agent, observations: NDArray, actions: Array) -> NDArray[np.bool_]:
    reach = np.subtract(agent.high, agent.low)
    slack = 0 if agent.choices else SAME * np.where(np.isfinite(reach), reach, 2)
    return (np.abs(agent(observations) - actions) > slack).sum(axis=1) > 0


def _among_its_own(agent: Agent, observations: NDArray, actions: Array) -> bool:
    """Whether the recorded actions lie as near to its draws as those do to each other."""
    drawn = np.array([agent(observations) for _ in range(TRIALS)])
    excess = (np.abs(drawn - actions) - np.abs(drawn - np.roll(drawn, 1, axis=0))).mean(axis=(0, 2))
    return bool(excess.mean() <= SIGMAS * excess.std() / np.sqrt(len(excess)))


def _choosing(agent: Agent, observations: NDArray, actions: Array) -> Agent | None:
    """If the choices are as likely as its own softmax would make them."""
    scores, rows = agent.outputs(observations), np.arange(len(actions))
    if scores.shape[1] == 1:
        return None
    chosen = (actions - agent.low)[:, 0].astype(int)
    logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    usual = (np.exp(logs) * logs).sum(axis=1)
    variance = (np.exp(logs) * logs**2).sum(axis=1) - usual**2
    if abs((logs[rows, chosen] - usual).sum()) > SIGMAS * np.sqrt(variance.sum()):
        return None
    # Gumbel's noise, given which choice won.
    free = np.random.default_rng(0).gumbel(size=(len(rows), 1 + logs.shape[1]))
    perturbed = -np.logaddexp(-free[:, :1], -(logs + free[:, 1:]))
    perturbed[rows, chosen] = free[:, 0]
    return replace(agent, draws=perturbed - logs)


def _exploring(agent: Agent, observations: NDArray, actions: Array) -> Agent | None:
    """If the actions are its own plus white noise: of the size that its file gives, or of a constant one."""
    from scipy.special import log_ndtr, ndtri_exp

    means, wanted = agent.outputs(observations), actions
    side = (actions >= agent.high).astype(float) - (actions <= agent.low)  # at which bound it was cut off
    if agent.squashed:
        unit = (2 * actions - agent.high - agent.low) / np.subtract(agent.high, agent.low)
        wanted, side = np.arctanh(unit.clip(-0.99999, 0.99999)), np.sign(unit) * (np.abs(unit) > 0.99999)
    # A function that cuts its own mean off hides how far beyond the bound that was.
    misses, told = wanted - means, (means != agent.low) & (means != agent.high)

    grid = np.linspace(-7, 1, 161)[:, None, None]
    scaled = misses / np.exp(grid)
    surprise = np.where(side, -log_ndtr(-side * scaled), scaled**2 / 2 + grid)
    fitted = grid.ravel()[surprise.sum(axis=1, where=told).argmin(axis=0)]
    beyond = np.log(np.random.default_rng(0).random(means.shape))  # where a draw that was cut off lay
    sizes: list[Function | None] = [agent.log_std, constant(fitted, agent.inputs or 0)]
    for log_std in filter(None, sizes):
        z = misses / replace(agent, log_std=log_std).spread(observations)
        z = np.where(side, -side * ndtri_exp(beyond + log_ndtr(-side * z)), z)
        if _white(z, told, np.column_stack([observations, means])):
            return replace(agent, log_std=log_std, draws=z)
    return None


def _white(z: Array, told: NDArray[np.bool_], context: Array) -> bool:
    """Whether it is standard normal, and follows neither from the context nor from the step before."""
    from scipy.special import chdtrc, ndtr

    known = np.column_stack([np.ones(len(z)), np.roll(z, 1, axis=0), context])
    for own, rows in zip(z.T, told.T, strict=True):
        draws, clues = own[rows], known[rows, : max(rows.sum() // 4, 1)]
        weights, _, rank, _ = np.linalg.lstsq(clues, draws)
        if chdtrc(rank, np.sum((clues @ weights) ** 2)) < ndtr(-SIGMAS):
            return False
    count = told.sum()
    return count >= FEWEST_STEPS and abs(np.mean(z[told] ** 2) - 1) <= SIGMAS * np.sqrt(2 / count)


def _cause(agent: Agent) -> str:
    statistics = "give those statistics too, with --normalisation or beside it in the upload"
    if "normalisation" in agent.unstated:
        other = "If only rewards were normalised, it is another checkpoint."
        return f"It was trained under VecNormalize, which its zip does not hold: {statistics}. {other}"
    if agent.normalisation:
        return "It is likely another checkpoint, or the statistics are not those that it acted with."
    return f"It is likely another agent or checkpoint. If it normalises its observations, {statistics}."
