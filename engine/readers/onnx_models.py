"""Agents in ONNX: the one input is the observations, and the first output the actions."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx.external_data_helper import load_external_data_for_model

from otherwise.engine.agent import Agent
from otherwise.engine.errors import InputError
from otherwise.engine.readers.code import Call
from otherwise.engine.readers.sources import File


@dataclass(frozen=True, eq=False)
class Model:
    """Holds bytes and no session, so that it can go to another process."""

    content: bytes
    input: str
    precision: np.dtype
    rows: tuple[int, ...] | None  # the shape that one observation must have, if it takes no batch

    def __call__(self, observations: NDArray) -> NDArray:
        run, seen = _session(self.content).run, observations.astype(self.precision)
        if self.rows is None:
            return run(None, {self.input: seen})[0]
        return np.array([run(None, {self.input: row.reshape(self.rows)})[0].ravel() for row in seen])


def onnx_agent(file: File, folder: Path | None) -> Agent:
    """`folder` is where weights may lie beside the model. An upload has none."""
    model = onnx.load_from_string(file.content)
    if folder is not None:
        load_external_data_for_model(model, str(folder))
    elif b"\x0a\x08location" in file.content:  # the key under which any tensor names another file
        raise InputError(
            f"{file.name}: keeps its weights in another file; export it with external_data=False."
        )
    inputs = _session(content := model.SerializeToString()).get_inputs()
    if len(inputs) != 1:
        raise InputError(f"{file.name}: has {len(inputs)} inputs; an agent has one, the observations.")
    (name, shape), precision = (inputs[0].name, inputs[0].shape), "f8" if "double" in inputs[0].type else "f4"
    rows = (-1,) if len(shape) == 1 else (1, -1) if shape[:1] == [1] else None
    signals = shape[-1] if shape and isinstance(shape[-1], int) else None
    function = Model(content, name, np.dtype(precision), rows)
    if rows == (1, -1) and signals:
        function = _batched(function, model, signals)
    return Agent(None, Call(file.name, function), name=file.name, inputs=signals)


def _batched(single: Model, model: onnx.ModelProto, signals: int) -> Model:
    """PyTorch exports a batch of one unless told otherwise. Most such graphs take more, many times faster."""
    graph, seen = model.graph, np.random.default_rng(0).normal(size=(7, signals))
    del graph.output[1:], graph.value_info[:]
    graph.output[0].type.tensor_type.ClearField("shape")
    next(own for own in graph.input if own.name == single.input).type.tensor_type.shape.dim[0].dim_param = "n"
    with suppress(Exception):  # the graph has the one built in
        batched = replace(single, content=model.SerializeToString(), rows=None)
        if np.allclose(batched(seen).reshape(len(seen), -1), single(seen), 1e-4, 1e-5):
            return batched
    return single


@lru_cache(maxsize=4)
def _session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
