"""Feed-forward networks from their weights, as in a Stable-Baselines3 zip."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from otherwise.engine.agent import ACTIVATIONS, Agent, Network
from otherwise.engine.errors import InputError
from otherwise.engine.readers.limits import MEGABYTE
from otherwise.engine.readers.sources import File, Source

MAX_BYTES = 64 * MEGABYTE  # of the file, and of what it unpacks to
MAX_WEIGHTS = 2_000_000
MAX_LAYERS = 16

# Where each algorithm keeps its actor's layers, its usual activation, and whether a tanh ends it.
ACTORS = (
    (r"(mlp_extractor\.(shared_net|policy_net)\.\d+|action_net)", "tanh", False),  # PPO and A2C
    (r"actor\.(latent_pi\.\d+|mu|mu\.\d+)", "relu", True),  # SAC, TD3 and DDPG
    (r"q_net\.q_net\.\d+", "relu", False),  # DQN
)
ELSEWHERE = "Export it to ONNX, or name a function that calls it as FILE.py:NAME."

Layers = list[tuple[NDArray, NDArray]]


def read(source: Source) -> File:
    if not isinstance(source, File):
        try:
            with Path(source).open("rb") as stream:
                source = File(Path(source).name, stream.read(MAX_BYTES + 1))
        except OSError as error:
            raise InputError(f"{source}: cannot be read: {error.strerror}.") from error
    if len(source.content) > MAX_BYTES or source.unpacked_bytes > MAX_BYTES:
        raise InputError(f"{source.name}: an agent may take at most {MAX_BYTES // MEGABYTE} MB, unpacked.")
    return source


def numbered(arrays: Mapping[str, NDArray], prefix: str = "") -> Layers:
    numbers = takewhile(lambda n: f"{prefix}w{n}" in arrays, count())
    return [(arrays[f"{prefix}w{n}"], arrays[f"{prefix}b{n}"]) for n in numbers]


def constant(values: ArrayLike, inputs: int) -> Network:
    bias = np.ravel(values).astype(np.float32)
    return Network({"w0": np.zeros((len(bias), inputs), np.float32), "b0": bias}, "tanh", False)


def network(name: str, layers: Layers, activation: str, bound: float = np.inf) -> Network:
    if len(layers) > MAX_LAYERS or sum(w.size + b.size for w, b in layers) > MAX_WEIGHTS:
        raise InputError(f"{name}: an agent may have {MAX_LAYERS} layers and {MAX_WEIGHTS:,} weights.")
    if activation not in ACTIVATIONS:
        raise InputError(
            f"{name}: the activation {activation} is none of {', '.join(ACTIVATIONS)}. {ELSEWHERE}"
        )
    width = layers[0][0].shape[1]
    weights: dict[str, NDArray[np.float32]] = {}
    for number, (w, b) in enumerate(layers):
        if w.shape != (len(b), width) or b.ndim != 1:
            raise InputError(f"{name}, layer {number}: its shape does not follow from the layer before.")
        if not (np.isfinite(w).all() and np.isfinite(b).all()):
            raise InputError(f"{name}, layer {number}: a weight is not a number.")
        weights |= {f"w{number}": w.astype(np.float32), f"b{number}": b.astype(np.float32)}
        width = len(b)
    return Network(weights, activation, False, bound)


def stable_baselines(file: File) -> Agent:
    """The zip's `data` is JSON: beside each pickle it has that object's fields as text, which is enough."""
    import torch

    archive = file.archive()
    policy = read(File(file.name, archive.read("policy.pth")))  # itself an archive
    tensors = torch.load(io.BytesIO(policy.content), map_location="cpu", weights_only=True)
    data = json.loads(archive.read("data"))
    options, space = data.get("policy_kwargs", {}), data.get("action_space", {})
    if any("lstm" in name for name in tensors):
        raise InputError(f"{file.name}: the agent has a memory; it must act on the observation alone.")
    if any("features_extractor" in name for name in tensors) or "features_extractor_class" in options:
        raise InputError(f"{file.name}: the agent has its own feature extractor. {ELSEWHERE}")
    if "Multi" in space.get(":type:", ""):
        raise InputError(f"{file.name}: the agent makes several discrete choices a step; it may make one.")

    def layers(pattern: str) -> Layers:
        names = [name[:-7] for name in tensors if re.fullmatch(pattern + r"\.weight", name)]
        return [(tensors[f"{name}.weight"].numpy(), tensors[f"{name}.bias"].numpy()) for name in names]

    if not (kinds := [kind for kind in ACTORS if layers(kind[0])]):
        raise InputError(f"{file.name}: holds no actor of PPO, A2C, SAC, TD3, DDPG or DQN. {ELSEWHERE}")
    pattern, activation, squashed = kinds[0]
    if named := re.search(r"(\w+)'>", options.get("activation_fn", "")):
        activation = named[1].lower()
    # SAC holds its mean within bounds where it explores by gSDE.
    bound = float(options.get("clip_mean", 2.0)) if squashed and data.get("use_sde") else 0
    actor = network(file.name, layers(pattern), activation, bound or np.inf)
    normalised = not squashed and "q_net" not in pattern and data.get("_last_original_obs") is not None
    agent = Agent(None, actor, name=file.name, unstated=frozenset({"normalisation"} if normalised else ()))
    if "Discrete" in space.get(":type:", ""):
        return replace(agent, choices=len(layers(pattern)[-1][1]))
    log_std = None
    if "actor.log_std.weight" in tensors:
        log_std = network(file.name, layers(r"actor\.(latent_pi\.\d+|log_std)"), activation)
    elif "log_std" in tensors and not data.get("use_sde"):
        log_std = constant(tensors["log_std"].numpy(), actor.inputs)
    low, high = (np.array(space[end].strip("[] ").split(), float) for end in ("low", "high"))
    squashed = squashed or bool(options.get("squash_output"))
    return replace(agent, low=low, high=high, squashed=squashed, log_std=log_std)
