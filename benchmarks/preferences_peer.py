"""Times econirl 0.0.5 on a published problem, with its published settings. Run by an interpreter that has it.

python benchmarks/preferences_peer.py DATA airl|airl_het AIRL|likelihood
"""

import argparse
import json
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
from econirl.core.types import DDCProblem, Panel, Trajectory
from econirl.estimation.adversarial import airl, airl_het
from econirl.estimation.nfxp import NFXPEstimator
from econirl.preferences.action_reward import ActionDependentReward

SHARED = {"reward_type": "linear", "generator_reward": "f", "policy_step_size": 0.1}
AIRL = {"reward_lr": 0.02, "min_rounds": 150, "convergence_tol": 0.01, "compute_se": False}
AIRL_HET = {
    "exit_action": 2,
    "absorbing_state": 60,
    "reward_lr": 0.001,
    "discriminator_steps": 2,
    "min_airl_rounds": 1,
    "max_airl_rounds": 3,
    "max_em_iterations": 8,
    "airl_convergence_tol": 0.01,
    "em_convergence_tol": 1e-3,
    "prior_min": 0.05,
    "prior_damping": 0.8,
    "consistency_weight": 1.0,
    "initialization": "behavioral_anchor",
    "initialization_l2_penalty": 10.0,
}


def main(data: Path, name: str, method: str) -> None:
    arrays, rows = np.load(data / f"{name}.npz"), pd.read_csv(data / f"{name}_panel.csv.gz")
    spell = rows.state.ne(rows.next_state.shift()).cumsum()
    trajectories = [
        Trajectory(*jnp.asarray(own[["state", "action", "next_state"]].to_numpy().T), int(individual))
        for (individual, _), own in rows.groupby(["id", spell])
    ]
    states, actions, _ = arrays["features"].shape
    problem = DDCProblem(states, actions, float(arrays["discount"]), float(arrays["scale"]))
    reward = ActionDependentReward(jnp.asarray(arrays["features"], "float32"), list(arrays["feature_names"]))
    given = Panel(trajectories), reward, problem, jnp.asarray(arrays["transitions"], "float32")
    if method == "likelihood":
        estimator = NFXPEstimator(compute_hessian=False)
        estimator.estimate(*given)  # so short a fit would be mostly compiling
    elif name == "airl":
        estimator = airl.AIRLEstimator(airl.AIRLConfig(**SHARED, **AIRL))
    else:
        estimator = airl_het.AIRLHetEstimator(airl_het.AIRLHetConfig(**SHARED, **AIRL_HET))
    wall, cpu = time.perf_counter(), time.process_time()
    estimator.estimate(*given)
    print(json.dumps({"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=["airl", "airl_het"])
    parser.add_argument("method", choices=["AIRL", "likelihood"])
    main(**vars(parser.parse_args()))
