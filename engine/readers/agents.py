"""Agents from files: a Stable-Baselines3 zip, or plain arrays w0, b0, w1, ... Nothing is ever unpickled."""

import io
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from otherwise.engine.agent import ACTIVATIONS, Agent, Network
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS, write_atomically
from otherwise.engine.readers.limits import MEGABYTE
from otherwise.engine.readers.sources import File, Source

FORMAT = "1"
MAX_BYTES = 64 * MEGABYTE  # of the file, and of what it unpacks to
MAX_WEIGHTS = 2_000_000
MAX_LAYERS = 16

# Where each algorithm keeps its actor's layers, its usual activation, and whether a tanh ends it.
ACTORS = (
    (r"(mlp_extractor\.(shared_net|policy_net)\.\d+|action_net)", "tanh", False),  # PPO
    (r"actor\.(latent_pi\.\d+|mu|mu\.\d+)", "relu", True),  # SAC and TD3
)


@dataclass(frozen=True)
class Socket:
    """What an agent of a world must fit, and the range of its actions where its file names none."""

    inputs: range
    outputs: int
    low: float
    high: float


SOCKETS = {"lander": Socket(range(8, 9), 2, -1.0, 1.0), "glucose": Socket(range(1, 6), 1, 0.0, 1.5)}

Layers = list[tuple[NDArray, NDArray]]
Contents = tuple[Layers, Mapping[str, Any]]


def load_agent(source: Source, world: str) -> Agent:
    """The agent in a Stable-Baselines3 zip (PPO, SAC, TD3), a .npz or a .safetensors file."""
    file = _read(source)
    is_model = any(member.filename == "policy.pth" for member in file.members)
    reader = _stable_baselines if is_model else _numpy_archive if file.members else _safetensors
    try:
        return _agent(file.name, world, *reader(file))
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"{file.name}: is damaged, or not an agent. Give a Stable-Baselines3 zip of PPO, SAC or TD3, "
            "or the arrays w0, b0, w1, b1, ... in a .npz or .safetensors file."
        ) from error


@cache
def shipped_agent(world: str) -> Agent:
    return load_agent(ASSETS / "agents" / f"{world}.safetensors", world)


def save_agent(agent: Agent, path: Path) -> None:
    settings = {"format": FORMAT, "world": agent.world, "low": agent.low, "high": agent.high}
    settings |= {"activation": agent.network.activation, "squashed": agent.network.squashed}
    if agent.unit_signal is not None:
        settings["unit_signal"] = agent.unit_signal
    weights = {name: np.ascontiguousarray(array, np.float32) for name, array in agent.network.weights.items()}
    write_atomically(path, safetensors.numpy.save(weights, {k: str(v) for k, v in settings.items()}))


def _read(source: Source) -> File:
    if not isinstance(source, File):
        try:
            with Path(source).open("rb") as stream:
                source = File(Path(source).name, stream.read(MAX_BYTES + 1))
        except OSError as error:
            raise InputError(f"{source}: cannot be read: {error.strerror}.") from error
    if len(source.content) > MAX_BYTES or source.unpacked_bytes > MAX_BYTES:
        raise InputError(f"{source.name}: an agent may take at most {MAX_BYTES // MEGABYTE} MB, unpacked.")
    return source


def _numbered(arrays: Mapping[str, NDArray]) -> Layers:
    return [(arrays[f"w{n}"], arrays[f"b{n}"]) for n in takewhile(lambda n: f"w{n}" in arrays, count())]


def _numpy_archive(file: File) -> Contents:
    return _numbered(np.load(io.BytesIO(file.content), allow_pickle=False)), {}


def _safetensors(file: File) -> Contents:
    layers = _numbered(safetensors.numpy.load(file.content))
    header = json.loads(file.content[8 : 8 + int.from_bytes(file.content[:8], "little")])
    return layers, header.get("__metadata__", {})


def _stable_baselines(file: File) -> Contents:
    """The zip's `data` is JSON: beside each pickle it has that object's fields as text, which is enough."""
    import torch

    archive = file.archive()
    policy = _read(File(file.name, archive.read("policy.pth")))  # itself an archive
    tensors = torch.load(io.BytesIO(policy.content), map_location="cpu", weights_only=True)
    data = json.loads(archive.read("data"))
    options, space = data.get("policy_kwargs", {}), data.get("action_space", {})
    if "Discrete" in space.get(":type:", ""):
        raise InputError(f"{file.name}: the agent chooses among discrete actions; it must be continuous.")
    if any("features_extractor" in name for name in tensors):
        raise InputError(f"{file.name}: the agent has its own feature extractor; only MlpPolicy can be read.")
    for pattern, activation, squashed in ACTORS:
        if names := [name[:-7] for name in tensors if re.fullmatch(pattern + r"\.weight", name)]:
            named = re.search(r"(\w+)'>", options.get("activation_fn", ""))
            settings = {"activation": named[1].lower() if named else activation}
            settings["squashed"] = str(squashed or bool(options.get("squash_output")))
            settings |= {end: space[end].strip("[] ").split()[0] for end in ("low", "high") if end in space}
            return [(tensors[f"{n}.weight"].numpy(), tensors[f"{n}.bias"].numpy()) for n in names], settings
    raise InputError(f"{file.name}: holds no actor of PPO, SAC or TD3.")


def _agent(name: str, world: str, layers: Layers, settings: Mapping[str, Any]) -> Agent:
    socket = SOCKETS[world]
    if settings.get("format", FORMAT) != FORMAT:
        raise InputError(f"{name}: was saved by a newer version of Otherwise.")
    if len(layers) > MAX_LAYERS or sum(w.size + b.size for w, b in layers) > MAX_WEIGHTS:
        raise InputError(f"{name}: an agent may have {MAX_LAYERS} layers and {MAX_WEIGHTS:,} weights.")
    inputs = width = layers[0][0].shape[1]
    weights: dict[str, NDArray[np.float32]] = {}
    for number, (w, b) in enumerate(layers):
        if w.shape != (len(b), width) or b.ndim != 1:
            raise InputError(f"{name}, layer {number}: its shape does not follow from the layer before.")
        if not (np.isfinite(w).all() and np.isfinite(b).all()):
            raise InputError(f"{name}, layer {number}: a weight is not a number.")
        weights |= {f"w{number}": w.astype(np.float32), f"b{number}": b.astype(np.float32)}
        width = len(b)
    if inputs not in socket.inputs or width != socket.outputs:
        raise InputError(
            f"{name}: the agent maps {inputs} signals to {width} actions, "
            f"so it is not one for the {world} world."
        )
    activation, squashed = settings.get("activation", "tanh"), settings.get("squashed") == "True"
    if activation not in ACTIVATIONS:
        raise InputError(f"{name}: the activation is {activation}; it must be {' or '.join(ACTIVATIONS)}.")
    low, high = float(settings.get("low", socket.low)), float(settings.get("high", socket.high))
    if not (socket.low <= low < high < math.inf):
        raise InputError(f"{name}: actions from {low:g} to {high:g} do not fit the {world} world.")
    if squashed and (low, high) != (-1, 1):
        raise InputError(f"{name}: an agent whose network ends in a tanh must act between -1 and 1.")
    unit_signal = int(settings["unit_signal"]) if "unit_signal" in settings else None
    if unit_signal is not None and unit_signal not in range(socket.inputs[-1]):
        raise InputError(f"{name}: the {world} world has no signal {unit_signal}.")
    return Agent(world, Network(weights, activation, squashed), low, high, unit_signal, name)
