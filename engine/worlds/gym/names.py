"""What signals and the parts of an action are called: by the user, by Gymnasium's manual, or by number."""

import re
from collections.abc import Sequence

import gymnasium

from otherwise.engine.errors import InputError
from otherwise.engine.worlds.gym.spaces import sizes

NAME = re.compile("(?!(and|or|abs|until|policy|recorded|(obs|action)[0-9]+)$)[a-z][a-z0-9_]{0,39}")
LEGS = "hip1 hip1_speed knee1 knee1_speed foot1 hip2 hip2_speed knee2 knee2_speed foot2"
# By the environment's class: its signals, then its actions.
KNOWN = {
    "AcrobotEnv": ("cos1 sin1 cos2 sin2 speed1 speed2", "torque"),
    "BipedalWalker": (
        f"angle spin vx vy {LEGS} " + " ".join(f"lidar{n}" for n in range(10)),
        "hip1 knee1 hip2 knee2",
    ),
    "CartPoleEnv": ("x vx angle spin", "push"),
    "Continuous_MountainCarEnv": ("position velocity", "force"),
    "HalfCheetahEnv": (
        "height angle back_thigh back_shin back_foot front_thigh front_shin front_foot vx vz spin "
        "back_thigh_speed back_shin_speed back_foot_speed "
        "front_thigh_speed front_shin_speed front_foot_speed",
        "back_thigh back_shin back_foot front_thigh front_shin front_foot",
    ),
    "HopperEnv": (
        "height angle thigh leg foot vx vz spin thigh_speed leg_speed foot_speed",
        "thigh leg foot",
    ),
    "LunarLander": ("x y vx vy angle spin left_leg right_leg", "engine", "main side"),
    "MountainCarEnv": ("position velocity", "push"),
    "PendulumEnv": ("cos sin spin", "torque"),
    "ReacherEnv": (
        "cos_shoulder cos_elbow sin_shoulder sin_elbow target_x target_y "
        "shoulder_speed elbow_speed miss_x miss_y",
        "shoulder elbow",
    ),
}


def signal_names(env: gymnasium.Env, given: Sequence[str], count: int) -> tuple[str, ...]:
    keyed = [
        re.sub("[^a-z0-9_]", "_", key.lower()) + f"_{n}" * (size > 1)
        for key, size in sizes(env.observation_space).items()
        for n in range(size)
    ]
    return _names("signals", "obs", count, given, [keyed, *map(str.split, _known(env)[:1])])


def part_names(env: gymnasium.Env, given: Sequence[str], count: int) -> tuple[str, ...]:
    return _names("actions", "action", count, given, list(map(str.split, _known(env)[1:])))


def _known(env: gymnasium.Env) -> tuple[str, ...]:
    kind = type(env.unwrapped)
    return KNOWN.get(kind.__name__, ()) if kind.__module__.startswith("gymnasium.") else ()


def _names(
    what: str, stem: str, count: int, given: Sequence[str], usual: Sequence[Sequence[str]]
) -> tuple[str, ...]:
    def fit(names: Sequence[str]) -> bool:
        return len(set(names)) == len(names) == count and all(map(NAME.fullmatch, names))

    if given and not fit(given := [name.strip().lower() for name in given]):
        raise InputError(
            f"The {what} need {count} different name{'s' * (count > 1)} of letters, digits and _, "
            f'such as "hip_speed"; not: {", ".join(given)[:200]}.'
        )
    numbered = [f"{stem}{n}" for n in range(count)]
    return tuple(next((names for names in (given, *usual) if fit(names)), numbered))
