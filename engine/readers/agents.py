"""`load_agent`: from Stable-Baselines3, ONNX, plain arrays or Python. No file is ever unpickled or run."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from otherwise.engine.agent import Agent, Network, Normalisation
from otherwise.engine.errors import InputError, printable
from otherwise.engine.files import ASSETS, as_path, write_atomically
from otherwise.engine.readers import code, networks
from otherwise.engine.readers.sources import File
from otherwise.engine.worlds import world_named

FORMAT = 2
ENDS = {"low": -np.inf, "high": np.inf}
KINDS = (
    "a Stable-Baselines3 zip, an ONNX model, or the arrays w0, b0, w1, b1, ... in a .npz or .safetensors file"
)
STATISTICS = "the arrays obs_mean and obs_var, and clip_obs where it is not 10, in a .npz or .json file"


def load_agent(source: Any, world: str | None = None, normalisation: Any = None) -> Agent:
    """The agent in a file, in "FILE.py:NAME", a Stable-Baselines3 model or a function of n observations.

    `normalisation` is a VecNormalize, or a file or mapping with obs_mean and obs_var. Given a world whose
    spaces are the same in every episode, the agent is fitted to them.
    """
    agent = source if isinstance(source, Agent) else _agent(source)
    if normalisation is not None:
        statistics = _statistics(normalisation)
        agent = replace(agent, normalisation=statistics, unstated=agent.unstated - {"normalisation"})
    if world and agent.world not in (None, world):
        raise InputError(f"{agent.name}: is an agent for the {agent.world} world, not for the {world} world.")
    spaces = world and getattr(world_named(world), "SPACES", None)
    return agent.fitted(world, spaces) if world and spaces else agent


@cache
def shipped_agent(world: str) -> Agent:
    return load_agent(ASSETS / "agents" / f"{world}.safetensors", world)


def save_agent(agent: Agent, path: PathLike[str] | str) -> None:
    """A network with its normalisation, as one .safetensors file."""
    if not isinstance(network := agent.network, Network):
        raise InputError(f"{agent.name}: is no plain network, and cannot be saved as one.")
    settings = {"format": FORMAT, "activation": network.activation, "bound": network.bound}
    settings |= {"squashed": agent.squashed, "choices": agent.choices, "unit_signal": agent.unit_signal}
    arrays: dict[str, Any] = {**network.weights, "low": agent.low, "high": agent.high}
    arrays |= asdict(agent.normalisation) if agent.normalisation else {}
    if isinstance(agent.log_std, Network):
        arrays |= {f"log_std.{name}": array for name, array in agent.log_std.weights.items()}
    content = safetensors.numpy.save(
        {name: np.ascontiguousarray(array) for name, array in arrays.items()},
        {name: str(value) for name, value in settings.items() if value is not None},
    )
    write_atomically(as_path(path), content)


def _agent(source: Any) -> Agent:
    if isinstance(source, str | PathLike) and code.is_named(source):
        name, named = printable(Path(source).name), code.named(source)
        if hasattr(named, "predict"):
            return replace(_agent(named), name=name)
        return Agent(None, code.Call(name, code.Named(str(Path(source).resolve()))), name=name)
    if isinstance(source, str | PathLike | File):
        return _in_file(source)
    if hasattr(source, "predict"):
        return _in_model(source)
    if not callable(source):
        raise InputError(f"Give an agent's path, model or function, not a {type(source).__name__}.")
    name = getattr(source, "__name__", type(source).__name__)
    return Agent(None, code.Call(name, source), name=name)


def _in_file(source: str | PathLike[str] | File) -> Agent:
    file = networks.read(source)
    if file.name.endswith(".py"):
        raise InputError(
            f"{file.name}: Python runs only where it is named as FILE.py:NAME, never from an upload."
        )
    try:
        if any(member.filename == "policy.pth" for member in file.members):
            return networks.stable_baselines(file)
        if file.members or file.content[8:9] == b"{":
            return _in_arrays(file.name, *_arrays(file))
        from otherwise.engine.readers.onnx_models import onnx_agent

        return onnx_agent(file, None if isinstance(source, File) else Path(source).parent)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{file.name}: is damaged, or not an agent. Give {KINDS}.") from error


def _in_model(model: Any) -> Agent:
    """A plain network is copied, which is many times as fast as its `predict`."""
    name, wrapper = type(model).__name__, getattr(model, "get_vec_normalize_env", lambda: None)()
    try:
        model.save(stream := io.BytesIO())
        agent = networks.stable_baselines(networks.read(File(name, stream.getvalue())))
    except (AttributeError, InputError):
        if hasattr(getattr(model, "policy", None), "lstm_actor"):
            raise
        agent = Agent(
            None, code.Call(name, lambda seen: model.predict(seen, deterministic=True)[0]), name=name
        )
    return load_agent(agent, normalisation=wrapper)


def _arrays(file: File) -> tuple[Mapping[str, NDArray], Mapping[str, Any]]:
    """And the settings beside them."""
    if file.members:
        arrays = dict(np.load(io.BytesIO(file.content), allow_pickle=False))
        return arrays, {name: str(array) for name, array in arrays.items() if not array.ndim}
    header = json.loads(file.content[8 : 8 + int.from_bytes(file.content[:8], "little")])
    return safetensors.numpy.load(file.content), header.get("__metadata__", {})


def _in_arrays(name: str, arrays: Mapping[str, NDArray], settings: Mapping[str, str]) -> Agent:
    if int(settings.get("format", FORMAT)) > FORMAT:
        raise InputError(f"{name}: was saved by a newer version of Otherwise.")
    activation = settings.get("activation", "tanh").lower()
    network = networks.network(
        name, networks.numbered(arrays), activation, float(settings.get("bound", "inf"))
    )
    log_std = networks.constant(arrays["log_std"], network.inputs) if "log_std" in arrays else None
    if layers := networks.numbered(arrays, "log_std."):
        log_std = networks.network(name, layers, activation)
    low, high = (np.float64(arrays.get(end, settings.get(end, far))) for end, far in ENDS.items())
    return Agent(
        None,
        network,
        low,
        high,
        int(settings["unit_signal"]) if "unit_signal" in settings else None,
        name,
        normalisation=_statistics(arrays, name) if "obs_mean" in arrays else None,
        squashed=settings.get("squashed") == "True",
        choices=int(settings.get("choices", 0)),
        log_std=log_std,
        unstated=frozenset({"activation"} - settings.keys()),
    )


def _statistics(source: Any, name: str = "The normalisation") -> Normalisation | None:
    try:
        if isinstance(source, str | PathLike | File):
            name = (file := networks.read(source)).name
            source = _arrays(file)[0] if file.members else json.loads(file.content)
        elif not getattr(source, "norm_obs", True):
            return None
        elif hasattr(source, "obs_rms"):
            limits = {"clip_obs": getattr(source, "clip_obs", np.inf), "epsilon": source.epsilon}
            source = {"obs_mean": source.obs_rms.mean, "obs_var": source.obs_rms.var} | limits
        mean, variance = (np.array(source[part], np.float64).ravel() for part in ("obs_mean", "obs_var"))
        limits = {
            part: float(np.ravel(source[part])[0]) for part in ("clip_obs", "epsilon") if part in source
        }
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: holds no statistics. A pickle is never opened: give {STATISTICS}."
        ) from error
    found = Normalisation(mean, variance, **limits)
    sound = mean.shape == variance.shape and np.isfinite([mean, variance]).all() and found.clip_obs > 0
    if not (sound and (variance + found.epsilon > 0).all()):
        raise InputError(f"{name}: needs as many means as variances, all finite, and no negative variance.")
    return found
