"""A feed-forward network in NumPy: the agent that `-> policy` follows, and the counterfactual actor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array

Weights = Mapping[str, NDArray[np.float32]]

ACTIVATIONS: Mapping[str, Callable[[NDArray], NDArray]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


@dataclass(frozen=True, eq=False)
class Network:
    weights: Weights  # w0, b0, w1, b1, ...; each w is outputs x inputs
    activation: str
    squashed: bool  # whether a tanh follows the last layer

    @property
    def inputs(self) -> int:
        return self.weights["w0"].shape[1]

    def __call__(self, inputs: NDArray) -> Array:
        values = inputs.astype(np.float32)
        for layer in range(len(self.weights) // 2):
            values = ACTIVATIONS[self.activation](values) if layer else values
            values = values @ self.weights[f"w{layer}"].T + self.weights[f"b{layer}"]
        return (np.tanh(values) if self.squashed else values).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Agent:
    """A decision-maker. It sees the first signals of its world, as many as its network has inputs."""

    world: str
    network: Network
    low: float
    high: float
    unit_signal: int | None = None  # the output is a multiple of this signal, such as the usual basal
    name: str | None = None  # of the file that it came from

    def __call__(self, observations: NDArray) -> Array:
        actions = self.network(observations[:, : self.network.inputs]).clip(self.low, self.high)
        return actions if self.unit_signal is None else actions * observations[:, [self.unit_signal]]
