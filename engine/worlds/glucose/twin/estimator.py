"""A network that reads a log and says how strongly insulin and food act, and how lows are treated.

One model fitted to one log mistakes its own faults for the person's traits. This was trained instead on
tens of thousands of simulated people of several physiologies, therapies and habits, so its doubt includes
the doubt between them. `benchmarks/twin_training.py` makes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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
    """What it estimates. The first three are the `outline` of the drop from a unit at a meal."""

    SIZE = 0  # over the 1800 rule's figure
    EARLY = 1
    LATE = 2
    RISE = 3  # the logarithm of the peak rise from a gram eaten for a low, over 3 mg/dL
    UNSTEADY = 4  # the logarithm of the spread of SIZE between meals, plus 0.05
    TREATS = 5  # the chance that the person eats for lows at all
    TREAT_MGDL = 6  # under which they do, in tens from 68
    TREAT_G = 7  # the logarithm, over 15
    TREAT_CHANCE = 8  # in five minutes
    TREAT_WAIT = 9  # the logarithm, over 30 minutes
    PROMPT = 10  # the logarithm of that gram's mean rise in the first hour, over its peak


@dataclass(frozen=True, eq=False)
class Estimate:
    mean: Array
    spread: Array
    correlation: Array

    def guided(self, setting_over_rule: float, doubt: float) -> "Estimate":
        """Real logs are messy in ways that no simulated one is, and mess makes insulin look weak.

        So the more `doubt` a log leaves, the further a weak estimate is raised towards the 1800 rule.
        The pump's own sensitivity, where it is not the rule's, is a rough guide for any log.
        """
        variance, tilt = self.spread[Told.SIZE] ** 2, np.clip(np.log(setting_over_rule), -1, 1)
        short = max(_SIZE_BY_RULE - self.mean[Told.SIZE], 0) * doubt**2
        more = variance * (tilt / (variance + _SETTING_SPREAD**2) + short / (variance + _RULE_SPREAD**2))
        together = self.correlation[Told.SIZE] * self.spread / self.spread[Told.SIZE]
        return replace(
            self, mean=self.mean + more * together * np.isin(range(len(Told)), (Told.SIZE, Told.RISE))
        )


def outline(drops: Array, step_min: int) -> Array:
    """Of drops over 8 h: the logarithm of their size, and how much of it comes before 2 h and after 5 h."""
    drops = np.maximum(drops, 1e-4)
    size = np.sqrt(np.mean(drops**2, axis=-1))
    early, late = drops[..., : 120 // step_min].mean(axis=-1), drops[..., 300 // step_min :].mean(axis=-1)
    return np.stack([np.log(size), np.log(early / size), late / size], axis=-1)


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
    return Estimate(weights["centre"] + scale * means, scale * np.exp(spreads), weights["correlation"])


def _silu(values: Array) -> Array:
    return values * (1 + np.tanh(values / 2)) / 2
