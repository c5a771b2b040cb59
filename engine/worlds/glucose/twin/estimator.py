"""A network that reads a log and says how insulin and food act, and how lows are treated.

One model fitted to one log mistakes its own faults for the person's traits. This was trained instead on
tens of thousands of simulated people of several physiologies, therapies and habits, so its doubt includes
the doubt between them. `benchmarks/twin_training.py` makes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import safetensors.numpy

from otherwise.engine.arrays import Array
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.twin.evidence import evidence
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, Log

WEIGHTS = ASSETS / "patients" / "estimator.safetensors"
LONGEST_DAYS = 14  # that it was trained on; a longer log is read in pieces
ACTION_MIN = 480
_SIZE_BY_RULE = np.log(0.65)  # of a drop whose peak is the rule's figure
_SETTING_SPREAD, _RULE_SPREAD = 0.6, 0.35  # about the truth, in logarithms


class Told(IntEnum):
    """What it estimates beside a body's `Make`, whose items follow these."""

    SIZE = 0  # the logarithm of a unit's drop at a meal, as the root mean square over 8 h, over the 1800 rule
    TREATS = 1  # the chance that the person eats for lows at all
    TREAT_MGDL = 2  # under which they do, in tens from 68
    TREAT_G = 3  # the logarithm, over 15
    TREAT_CHANCE = 4  # in five minutes
    TREAT_WAIT = 5  # the logarithm, over 30 minutes


@dataclass(frozen=True, eq=False)
class Estimate:
    mean: Array
    spread: Array

    def guidance(self, setting_over_rule: float, mess: float) -> float:
        """The logarithm of a factor on insulin's effect.

        Real logs are messy in ways that no simulated one is, and mess makes insulin look weak. So the
        messier a log is, the further a weak estimate is raised towards the 1800 rule. The pump's own
        sensitivity, where it is not the rule's, is a rough guide for any log.
        """
        variance, tilt = self.spread[Told.SIZE] ** 2, np.clip(np.log(setting_over_rule), -1, 1)
        short = max(_SIZE_BY_RULE - self.mean[Told.SIZE], 0) * mess**2
        return variance * (tilt / (variance + _SETTING_SPREAD**2) + short / (variance + _RULE_SPREAD**2))


def forward(
    weights: Mapping[str, Any], moments: Any, present: Any, overall: Any, soft: Any
) -> tuple[Any, Any]:
    """Means and logarithms of spreads, standardised, for a batch in NumPy or PyTorch. `soft` is their SiLU.

    Moments pass through the same layers and are averaged, as in deep sets (Zaheer et al., 2017).
    """

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[name] + weights[f"{name} bias"]

    count, overall = present.sum(1), overall - weights["usual"]
    usual = (moments * present).sum(1) / count
    each = soft(layer("moment", moments - usual[:, None]) + layer("context", usual)[:, None])
    pooled = 3 * (soft(layer("pooled", each)) * present).sum(1) / (count + 3)
    hidden = soft(layer("from moments", pooled) + layer("from usual", usual) + layer("from overall", overall))
    hidden = soft(layer("hidden", hidden))
    return layer("mean", hidden) + layer("shortcut", overall), layer("spread", hidden) - 0.5


@cache
def _weights() -> dict[str, Array]:
    return {name: array.astype(float) for name, array in safetensors.numpy.load_file(WEIGHTS).items()}


def estimate(log: Log) -> Estimate:
    """Pieces of a long log are averaged, but their doubt is kept: it is mostly about the kind of body."""
    usable = np.flatnonzero(np.isfinite(log.readings_mgdl) & log.insulin_known)
    pieces = int(np.ceil(len(usable) * np.median(np.diff(usable)) / log.ticks(LONGEST_DAYS * DAY_MIN) - 0.15))
    cuts = usable[np.linspace(0, len(usable) - 1, max(pieces, 1) + 1).astype(int)]
    cuts[-1] += log.step_ticks
    weights, told = _weights(), []
    for first, stop in pairwise(cuts):
        seen = evidence(log, slice(first, stop))
        present = np.ones((1, len(seen.moments), 1))
        told.append(forward(weights, seen.moments[None], present, seen.overall[None], _silu))
    means, spreads = np.mean(told, axis=0)[:, 0]
    scale = weights["scale"]
    return Estimate(weights["centre"] + scale * means, scale * np.exp(spreads))


def _silu(values: Array) -> Array:
    return values * (1 + np.tanh(values / 2)) / 2
