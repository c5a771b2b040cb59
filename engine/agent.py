"""An agent, whatever it came from, and the feed-forward network in NumPy that most of them are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.simulator import Controller

Weights = Mapping[str, NDArray[np.float32]]
Function = Callable[[NDArray], NDArray]  # of n x signals observations

ACTIVATIONS: Mapping[str, Function] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "leakyrelu": lambda values: np.maximum(values, 0.01 * values),
    "elu": lambda values: np.maximum(values, 0) + np.expm1(np.minimum(values, 0)),
    "silu": lambda values: values * (1 + np.tanh(values / 2)) / 2,
}


@dataclass(frozen=True, eq=False)
class Network:
    weights: Weights  # w0, b0, w1, b1, ...; each w is outputs x inputs
    activation: str
    squashed: bool  # whether a tanh follows the last layer
    bound: float = np.inf  # of the last layer's outputs

    @property
    def inputs(self) -> int:
        return self.weights["w0"].shape[1]

    def __call__(self, inputs: NDArray) -> Array:
        values = inputs.astype(np.float32)
        for layer in range(len(self.weights) // 2):
            values = ACTIVATIONS[self.activation](values) if layer else values
            values = values @ self.weights[f"w{layer}"].T + self.weights[f"b{layer}"]
        values = values.clip(-self.bound, self.bound) if self.bound < np.inf else values
        return (np.tanh(values) if self.squashed else values).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Normalisation:
    """Of observations, as by Stable-Baselines3's VecNormalize or Gymnasium's NormalizeObservation."""

    obs_mean: Array
    obs_var: Array
    clip_obs: float = 10.0
    epsilon: float = 1e-8

    def __call__(self, observations: NDArray) -> Array:
        scaled = (observations - self.obs_mean) / np.sqrt(self.obs_var + self.epsilon)
        return scaled.clip(-self.clip_obs, self.clip_obs)


@dataclass(frozen=True, eq=False)
class Spaces:
    """What an agent of a world must fit."""

    inputs: range  # how many of the world's first signals it may see
    outputs: int
    low: float | Array
    high: float | Array
    choices: int = 0  # of a discrete action, which is then one number from `low` up
    open_ended: bool = False  # whether an agent's file may name a greater `high`


@dataclass(frozen=True, eq=False)
class Agent:
    """From n x signals observations to n x d actions. One with no `world` is not yet `fitted` to any."""

    world: str | None
    network: Function  # gives the mean action, or a score for each choice
    low: float | Array = -np.inf
    high: float | Array = np.inf
    unit_signal: int | None = None  # the output is a multiple of this signal, such as the usual basal
    name: str | None = None  # of the file that it came from
    inputs: int | None = None  # where its file says how many signals it sees
    normalisation: Normalisation | None = None
    squashed: bool = False  # whether a tanh, stretched from `low` to `high`, follows the network
    choices: int = 0
    log_std: Function | None = None  # of the noise that it adds to the network's output when it explores
    draws: Array | None = None  # steps x outputs: its noise in the recording, if it explored there
    unstated: frozenset[str] = frozenset()  # what its file leaves out: "activation", "normalisation"

    def __call__(self, observations: NDArray, draws: Array | None = None) -> Array:
        """`draws` are standard normal, or Gumbel's for scores. With none it takes its likeliest action."""
        outputs = self.outputs(observations)
        if draws is not None:
            outputs = outputs + draws * self.spread(observations)
        if self.choices and outputs.shape[1] > 1:
            return self.low + outputs.argmax(axis=1, keepdims=True).astype(np.float64)
        if self.squashed:
            outputs = (self.high + self.low + np.tanh(outputs) * (self.high - self.low)) / 2
        actions = outputs.clip(self.low, self.high)
        return actions if self.unit_signal is None else actions * observations[:, [self.unit_signal]]

    def outputs(self, observations: NDArray) -> Array:
        return self.network(self._seen(observations))

    def spread(self, observations: NDArray) -> Array | float:
        return 1.0 if self.log_std is None else np.exp(self.log_std(self._seen(observations)))

    def _seen(self, observations: NDArray) -> NDArray:
        seen = observations[:, : self.inputs or getattr(self.network, "inputs", None)]
        return self.normalisation(seen) if self.normalisation else seen

    def controller(self, seed: int | None = None) -> Controller:
        """If it explored in the recording it does so again: with the same draws or, given a seed, others."""
        if (recorded := self.draws) is None:
            return lambda step, observations: self(observations)
        fresh, width = np.random.default_rng(seed), recorded.shape[1]

        def act(step: int, observations: Array) -> Array:
            if seed is None and step < len(recorded):
                return self(observations, recorded[step])
            rng, rows = (np.random.default_rng(step), 1) if seed is None else (fresh, len(observations))
            return self(observations, (rng.gumbel if self.choices else rng.normal)(size=(rows, width)))

        return act

    def fitted(self, world: str, spaces: Spaces) -> Self:
        """For this world, within its range of actions. Raises InputError where it cannot act there."""
        inputs = self.inputs or getattr(self.network, "inputs", spaces.inputs[-1])
        if self.normalisation and len(self.normalisation.obs_mean) != inputs:
            held = len(self.normalisation.obs_mean)
            raise InputError(f"{self.name}: sees {inputs} signals, but its statistics are of {held}.")
        width = self.outputs(np.zeros((3, inputs))).shape[1]
        if inputs not in spaces.inputs or width not in (spaces.outputs, spaces.choices):
            what = "discrete choices" if self.choices else "actions"
            raise InputError(
                f"{self.name}: the agent maps {inputs} signals to {width} {what}, "
                f"so it is not one for the {world} world."
            )
        if self.choices and not spaces.choices:
            raise InputError(f"{self.name}: chooses among discrete actions; these are continuous.")
        if self.unit_signal is not None and self.unit_signal not in range(spaces.inputs[-1]):
            raise InputError(f"{self.name}: the {world} world has no signal {self.unit_signal}.")
        stated = np.isfinite(self.high).all()
        low, high = (self.low, self.high) if stated else (spaces.low, spaces.high)
        above = not spaces.open_ended and np.any(high > np.add(spaces.high, 1e-6))
        if np.any(low < np.subtract(spaces.low, 1e-6)) or np.any(low >= high) or above:
            raise InputError(
                f"{self.name}: actions from {np.min(low):g} to {np.max(high):g} do not fit the {world} world."
            )
        return replace(self, world=world, inputs=inputs, low=low, high=high, choices=spaces.choices)
