"""A patch: from an observation and the agent's action to the action to take, in NumPy and as ONNX.

Its features are both, standardised, and the TD3 actor's proposal. Each part of the action is raised by one
hinge of the features and lowered by another, so wherever both are flat the agent's action is left as it is.
Rules come last.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.agent import Network
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.repairing.playing import Played
from otherwise.engine.repairing.task import Task
from otherwise.engine.rulebook import Rulebook

COMPARISONS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual"}


@dataclass(frozen=True, eq=False)
class Patch:
    task: Task
    rulebook: Rulebook
    centre: NDArray
    scale: NDArray
    hinges: NDArray  # [each part's rise, each part's fall] x [features, 1], in half the action's range
    actor: Network | None = None

    @classmethod
    def idle(cls, played: Played, rulebook: Rulebook) -> Self:
        """One that only applies the rules, with its features scaled to these episodes."""
        task, steps = played.task, played.steps
        inputs, weights = np.hstack([steps.observations, steps.proposed]), 1 / played.lengths[steps.episode]
        centre = np.average(inputs, 0, weights)
        spread = np.sqrt(np.average((inputs - centre) ** 2, 0, weights))
        # A signal that the flawed agent hardly moves, such as a leg's contact, may matter once it is mended.
        scale = np.maximum(spread, max(np.median(spread) / 2, 1e-3))
        hinges = np.zeros((2 * len(task.low), len(centre) + 1), np.float32)
        return cls(task, rulebook, centre.astype(np.float32), scale.astype(np.float32), hinges)

    def following(self, actor: Network) -> Self:
        """The patch that adds this actor's proposal, which can span the whole range, to the agent's own."""
        own = 2 * np.vstack([np.eye(len(self.task.low)), -np.eye(len(self.task.low))])
        hinges = np.hstack([np.zeros((len(own), len(self.centre))), own, np.zeros((len(own), 1))])
        return replace(self, actor=actor, hinges=hinges.astype(np.float32))

    def standardised(self, observations: Array, proposed: Array) -> NDArray:
        return (np.concatenate([observations, proposed], 1, dtype=np.float32) - self.centre) / self.scale

    def __call__(self, rows: Indices, observations: Array, proposed: Array, hinges: Any = None) -> NDArray:
        """`hinges` may give each row its own."""
        features = self.standardised(observations, proposed)
        if self.actor:
            features = np.concatenate([features, self.actor(features)], 1, dtype=np.float32)
        hinges = self.hinges if hinges is None else hinges
        bends = np.einsum("...hf,...f->...h", hinges[..., :-1], features) + hinges[..., -1]
        bends, parts = np.maximum(bends, 0), proposed.shape[1]
        return self.corrected(observations, proposed, bends[:, :parts] - bends[:, parts:])

    def corrected(self, observations: Array, proposed: Array, corrections: NDArray) -> NDArray:
        low, high = self.task.low, self.task.high
        actions = np.minimum(np.maximum(proposed + corrections * ((high - low) / 2), low), high)
        return self.obeying(observations, proposed, actions.astype(np.float32))

    def obeying(self, observations: Array, proposed: Array, actions: NDArray) -> NDArray:
        """In place. The first rule that holds wins, and what it does not prescribe is the agent's."""
        for number, fixed in reversed(list(enumerate(self.rulebook.actions))):
            holds = self.rulebook.holds(number, observations)
            actions[holds] = (
                proposed[holds] if fixed is None else np.where(np.isnan(fixed), proposed[holds], fixed)
            )
        return actions

    def to_onnx(self) -> bytes:
        graph, task, parts = _Graph(), self.task, len(self.task.low)
        features = graph.Concat("observation", "action", axis=1)
        features = values = graph.Div(graph.Sub(features, self.centre), self.scale)
        if self.actor:
            weights = self.actor.weights
            for layer in range(len(weights) // 2):
                values = graph.Relu(values) if layer else values
                values = graph.Gemm(values, weights[f"w{layer}"], weights[f"b{layer}"], transB=1)
            features = graph.Concat(features, graph.Tanh(values), axis=1)
        bends = graph.Relu(graph.Gemm(features, self.hinges[:, :-1], self.hinges[:, -1], transB=1))
        signs = np.vstack([np.eye(parts), -np.eye(parts)]) * (task.high - task.low) / 2
        action = graph.Min(graph.Max(graph.Add("action", graph.MatMul(bends, signs)), task.low), task.high)
        for rule, fixed in reversed(list(zip(self.rulebook.rules, self.rulebook.actions, strict=True))):
            fixed = np.broadcast_to(np.nan if fixed is None else fixed, parts)
            prescribed = graph.Where(np.isnan(fixed), "action", np.nan_to_num(fixed))
            holds: Any = np.array(False)
            for clause in rule.clauses:
                all_hold: Any = np.array(True)
                for comparison in clause:
                    column = np.array([self.rulebook.column(comparison.signal)], np.int64)
                    signal = graph.Gather("observation", column, axis=1)
                    signal = graph.Abs(signal) if comparison.absolute else signal
                    compare = getattr(graph, COMPARISONS[comparison.operator])
                    all_hold = graph.And(all_hold, compare(signal, self.rulebook.threshold(comparison)))
                holds = graph.Or(holds, all_hold)
            action = graph.Where(holds, prescribed, action)
        return graph.model({"observation": len(task.signals), "action": parts}, action, parts)


class _Graph:
    """`graph.Add(a, b)` adds that operator and names its output. Numbers become constants."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __getattr__(self, operator: str) -> Any:
        from onnx import helper

        def add(*inputs: Any, **attributes: Any) -> str:
            output = f"{operator}_{len(self._nodes)}"
            self._nodes.append(
                helper.make_node(operator, list(map(self._named, inputs)), [output], **attributes)
            )
            return output

        return add

    def _named(self, value: Any) -> str:
        from onnx import numpy_helper

        if isinstance(value, str):
            return value
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def model(self, inputs: dict[str, int], output: str, width: int) -> bytes:
        from onnx import TensorProto, helper

        self._nodes.append(helper.make_node("Identity", [output], ["patched_action"]))
        *given, taken = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", size])
            for name, size in (inputs | {"patched_action": width}).items()
        )
        graph = helper.make_graph(self._nodes, "patch", given, [taken], self._constants)
        versions = [helper.make_opsetid("", 17)]
        return helper.make_model_gen_version(graph, opset_imports=versions).SerializeToString()
