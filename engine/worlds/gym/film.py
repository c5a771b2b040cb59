"""Both arms as the environment itself draws them, in a process of its own: a graphics driver can crash."""

import base64
import io
import json
import os
import sys
from multiprocessing.connection import Connection
from pickle import PicklingError
from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.gym.copies import Start, play, spawned

FRAMES = 84
SIZE = 480, 320
PATIENCE_S = 60
WITHOUT_A_SCREEN = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"} | (
    {"MUJOCO_GL": "egl"} if sys.platform == "linux" else {}
)

Film = dict[str, Any]  # the steps, and for each arm its pictures at those that it reaches


def film(start: Start, explanation: Explanation, span: Window) -> Film | None:
    """None where the environment cannot draw itself here."""
    arms = explanation.original["actions"], explanation.counterfactual["actions"]
    regular = np.arange(*span, -(-(span[1] - span[0]) // FRAMES))
    steps = [step for step in np.union1d(regular, [len(arm) - 1 for arm in arms]).tolist() if step < span[1]]
    shared = sum(step < explanation.window[0] for step in steps)
    orders = [(start, arms[0], steps), (start, arms[1], steps[shared:])]
    children = []
    try:
        for order in orders:
            children.append(spawned(draw, order, WITHOUT_A_SCREEN | dict(os.environ), quiet=True))
        before, after = (
            json.loads(pipe.recv_bytes()) if pipe.poll(PATIENCE_S) else None for pipe, _ in children
        )
    except (EOFError, OSError, TypeError, PicklingError):
        return None
    finally:
        for _, process in children:
            process.kill()
            process.wait()
    return (
        {"steps": steps, "shared": shared, "arms": [before, after]} if before and after is not None else None
    )


def draw() -> None:
    pipe = Connection(0)
    start, actions, steps = pipe.recv()
    pipe.send_bytes(json.dumps(_pictures(start, actions, steps)).encode())


def _pictures(start: Start, actions: Array, steps: list[int]) -> list[str]:
    """After each of these steps."""
    (env, _), pictures, done = start.reached(), [], 0
    if hasattr(env.unwrapped, "mujoco_renderer"):
        _lighten(env.unwrapped)
    for step in (step for step in steps if step < len(actions)):
        play(env, start.actions, actions[done : (done := step + 1)])
        pictures.append(_picture(env.unwrapped))
    return pictures


def _lighten(env: Any) -> None:
    """Without a graphics card, shadows and reflections are nearly all of the time."""
    env.model.vis.quality.offsamples, env.model.light_castshadow[:], env.model.mat_reflectance[:] = 0, 0, 0
    env.mujoco_renderer.width, env.mujoco_renderer.height = SIZE


def _picture(env: gymnasium.Env) -> str:
    """The mode is set for the picture alone, since it changes what some environments simulate."""
    mode, env.render_mode = env.render_mode, "rgb_array"
    image, env.render_mode = Image.fromarray(np.asarray(env.render(), np.uint8)).convert("RGB"), mode
    image.thumbnail(SIZE, Image.Resampling.BILINEAR)
    image.save(content := io.BytesIO(), "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
