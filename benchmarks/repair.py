"""`repair` on flawed agents that it was not tuned on, beside Stable-Baselines3 given the same CPU time.

Everything is judged here, in stock Gymnasium, on seeds that neither has seen.
"""

import json
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import gymnasium
import numpy as np
import onnxruntime
import torch
import typer
from gymnasium.envs.box2d.lunar_lander import heuristic
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

from benchmarks.flawed import LANDER, PPO_SETTINGS, half_trained, ppo_envs
from otherwise.engine import fly, load_agent, repair

CHECKPOINTS = {"ppo-raw": 35_000, "ppo-early": 70_000}


def pilot(seen, aim=0.5, lead=1.0, tilt=0.5, spin=1.0, sink=0.5, offset=0.0, lift=0.0):
    """The form of Gymnasium's autopilot, whose gains are the defaults."""
    x, y, vx, vy, angle, turning = seen[:, :6].T
    down = seen[:, 6:].any(axis=1)
    lean = ((aim * (x + offset) + lead * vx).clip(-0.4, 0.4) - angle) * tilt - turning * spin
    rise = np.where(down, -0.5 * vy, 0.5 * (0.55 * np.abs(x) - y) - sink * vy + lift)
    return np.column_stack([20 * rise - 1, -20 * lean * ~down]).clip(-1, 1)


PILOTS = {
    "sinks": partial(pilot, sink=0.32),
    "overshoots": partial(pilot, aim=1.3, lead=0.45),
    "misaims": partial(pilot, offset=0.22),
    "wobbles": partial(pilot, tilt=1.2, spin=0.12, lift=-0.04),
}


def throttles(actions):
    main, side = np.clip(actions, -1, 1).T
    return np.column_stack([(main > 0) * (main + 1) / 2, (np.abs(side) > 0.5) * side])


def judge(agent, mend, flights: int) -> dict:
    """The share that does not come to rest on the pad, and the change of throttle over the autopilot's."""
    envs = [gymnasium.make(LANDER) for _ in range(flights)]
    seen = {env: env.reset(seed=10**10 + n)[0] for n, env in enumerate(envs)}
    landed, changes, continuous = 0, np.zeros(2), SimpleNamespace(unwrapped=SimpleNamespace(continuous=True))
    while seen:
        observations = np.array(list(seen.values()))
        taken = own = np.float32(agent(observations))
        if mend:
            taken, expert = mend(observations, own), [heuristic(continuous, row) for row in observations]
            changes += [np.abs(throttles(other) - throttles(own)).sum() for other in (taken, expert)]
        for env, action in zip(list(seen), np.float32(taken), strict=True):
            seen[env], reward, *ends, _ = env.step(action)
            if any(ends):
                landed += abs(seen.pop(env)[0]) <= 0.2 and reward == 100
    return {"failures": 1 - landed / flights} | ({"change_ratio": changes[0] / changes[1]} if mend else {})


class Residual(VecEnvWrapper):
    """The learner sees the agent's action too, and adds its own to it."""

    def __init__(self, envs, agent):
        super().__init__(envs, gymnasium.spaces.Box(-np.inf, np.inf, (10,)))
        self.agent = agent

    def seeing(self, observations):
        self.own = self.agent(observations)
        return np.hstack([observations, self.own], dtype=np.float32)

    def reset(self):
        return self.seeing(self.venv.reset())

    def step_async(self, actions):
        self.venv.step_async(np.float32(self.own + actions).clip(-1, 1))

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in infos:
            if (last := info.get("terminal_observation")) is not None:
                info["terminal_observation"] = self.seeing(last[None])[0]
        return self.seeing(observations), rewards, dones, infos


class Deadline(BaseCallback):
    def __init__(self, seconds):
        super().__init__()
        self.end = time.process_time() + seconds

    def _on_step(self):
        return time.process_time() < self.end


def peer(agent, checkpoint: Path | None, seconds: float):
    """A network is trained on, and a hand-written pilot gets a residual."""
    envs = ppo_envs(5)
    if checkpoint:
        model = PPO.load(checkpoint, VecNormalize(envs, norm_obs=False, gamma=PPO_SETTINGS["gamma"]))
    else:
        envs = VecNormalize(Residual(envs, agent), norm_obs=False, gamma=PPO_SETTINGS["gamma"])
        model = PPO("MlpPolicy", envs, seed=5, policy_kwargs={"log_std_init": -1}, **PPO_SETTINGS)
    model.learn(10**9, Deadline(seconds))
    act = partial(model.predict, deterministic=True)
    if checkpoint:
        return lambda seen, own: act(seen)[0]
    return lambda seen, own: (own + act(np.hstack([seen, own]))[0]).clip(-1, 1)


def repaired(agent, out: Path, flights: int, seconds: float) -> dict:
    began = time.process_time()
    found = repair(fly(agent, 0), agent, out, seconds=seconds)
    result = {"cpu_seconds": time.process_time() - began, "claimed": found.after and found.after.rate.share}
    result["patched"] = result["before"] = judge(agent, None, flights)
    if found.offered:
        run = partial(onnxruntime.InferenceSession(out / "patch.onnx").run, None)
        result["patched"] = judge(
            agent, lambda seen, own: run({"observation": seen, "action": own})[0], flights
        )
    result["frontier"] = {trial.name: [trial.rate.share, trial.change_ratio] for trial in found.frontier}
    return result | {"uses_td3": found.uses_td3, "rules_keep": found.gain_kept}


def main(
    agents: Annotated[list[str] | None, typer.Argument()] = None,
    flights: int = 100,
    with_peer: bool = True,
    seconds: float = 160,
    folder: Annotated[
        Path | None, typer.Option(help="Keeps the agents and their repairs, to go on from.")
    ] = None,
):
    torch.set_num_threads(1)
    folder = folder or Path(tempfile.mkdtemp())
    for name in agents or [*PILOTS, *CHECKPOINTS]:
        checkpoint, kept = None, folder / f"{name}.json"
        if name in CHECKPOINTS:
            checkpoint = half_trained(folder, 11, [*CHECKPOINTS.values()])[[*CHECKPOINTS].index(name)]
        agent = load_agent(checkpoint or PILOTS[name], "lander")
        if not kept.exists():
            kept.write_text(json.dumps(repaired(agent, folder / name, flights, seconds)))
        result = {"agent": name} | json.loads(kept.read_text())
        if with_peer:
            result["peer"] = judge(agent, peer(agent, checkpoint, result["cpu_seconds"]), flights)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    typer.run(main)
