"""What every Minari dataset that Otherwise writes has in common."""

from typing import Any

from gymnasium import spaces

from otherwise.engine.errors import InputError

MINARI_VERSION = "0.5.3"  # whose layout this is


def described(space: spaces.Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "subspaces": {key: described(inner) for key, inner in space.items()}}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "dtype": str(space.dtype), "start": int(space.start), "n": int(space.n)}
    if not isinstance(space, spaces.Box):
        raise InputError(f"A dataset takes Box, Discrete and Dict spaces, not {space}.")
    bounds = {"low": space.low.tolist(), "high": space.high.tolist()}
    return {"type": "Box", "dtype": str(space.dtype), "shape": space.shape, **bounds}
