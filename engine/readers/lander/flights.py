"""What the lander's readers share: an episode's checks, the receipt, and advice on what to record."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.episode import LanderEpisode, Receipt, Recording
from otherwise.engine.errors import InputError

USUAL_GRAVITY = -10.0
WHAT_TO_RECORD = (
    "Record each step's observation, action and reward, and the seed given to reset(), in "
    "LunarLander-v3 with continuous=True: Otherwise's recording wrapper or Minari's DataCollector does that."
)


def no_trajectory(name: str, cause: str) -> InputError:
    return InputError(f"{name}: {cause}, so it holds no trajectory. {WHAT_TO_RECORD}")


def discrete(name: str) -> InputError:
    return InputError(f"{name}: the lander is the discrete one, with one action of four. {WHAT_TO_RECORD}")


def checked(episode: LanderEpisode, place: str) -> LanderEpisode:
    if not -12 < episode.gravity < 0:
        raise InputError(
            f"{place}: the gravity is {episode.gravity:g}; Gymnasium needs it between -12 and 0."
        )
    if not (0 <= episode.wind_power <= 1000 and 0 <= episode.turbulence_power <= 1000):
        raise InputError(f"{place}: wind and turbulence power must be between 0 and 1,000.")
    finite = np.isfinite(np.column_stack([episode.observations, episode.actions, episode.rewards])).all(
        axis=1
    )
    if not finite.all():
        raise InputError(f"{place}, step {finite.argmin()}: a value is not a number.")
    return episode


def recording(format: str, episodes: Sequence[LanderEpisode]) -> Recording:
    totals = {"episodes": len(episodes), "steps": sum(episode.steps for episode in episodes)}
    gravities = sorted({episode.gravity for episode in episodes})
    facts = {"Gravity": f"{gravities[0]:g}" + (f" to {gravities[-1]:g}" if gravities[1:] else "")}
    if windy := sum(episode.enable_wind for episode in episodes):
        facts["Episodes with wind"] = f"{windy:,}"
    if seedless := sum(episode.seed is None for episode in episodes):
        facts["Episodes without a seed"] = f"{seedless:,}"
    return Recording(tuple(episodes), Receipt(format, totals, facts))
