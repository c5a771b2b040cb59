"""What a repair found, as data and in words."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from otherwise.engine.arrays import Mask
from otherwise.engine.repairing.playing import Played

PATCH, RESULT, DATASET = "patch.onnx", "repair.json", "patched-v0"
SIGNIFICANCE = 0.05
PATHS, PATH_POINTS = 40, 60


class Rate(BaseModel, frozen=True):
    """Of failures, with Wilson's 95% interval."""

    failures: int
    episodes: int
    low: float
    high: float

    @classmethod
    def of(cls, failed: Mask) -> "Rate":
        from scipy.stats import binomtest

        low, high = binomtest(int(failed.sum()), len(failed)).proportion_ci(method="wilson")
        return cls(failures=int(failed.sum()), episodes=len(failed), low=low, high=high)

    @property
    def share(self) -> float:
        return self.failures / self.episodes

    def __str__(self) -> str:
        return f"{self.failures} of {self.episodes} ({self.low:.0%}–{self.high:.0%})"


class Trial(BaseModel, frozen=True):
    """One controller, in Gymnasium, on seeds that it was not trained on."""

    name: str
    rate: Rate
    endings: dict[str, int]
    mean_return: float
    change: float  # of throttle, in a mean step
    change_ratio: float  # over what the autopilot would change in the same states, or else full throttle
    steps_changed: float  # their share

    @classmethod
    def of(cls, name: str, played: Played) -> "Trial":
        steps, throttles = played.steps, played.task.throttles
        changed = np.abs(throttles(steps.actions) - throttles(steps.proposed)).max(axis=1) > 1e-3
        return cls(
            name=name,
            rate=Rate.of(played.failed),
            endings={ending: played.endings.count(ending) for ending in sorted(set(played.endings))},
            mean_return=played.returns.mean(),
            change=played.change,
            change_ratio=played.change and played.change / played.yardstick(),
            steps_changed=changed.mean(),
        )


class Path(BaseModel, frozen=True):
    x: list[float]
    y: list[float]
    ending: str
    failed: bool


def paths(played: Played) -> list[Path]:
    """Of the first episodes: in the task's view, or the return so far against the step."""
    task, steps, found = played.task, played.steps, []
    for episode, failed in enumerate(played.failed[:PATHS]):
        rows = played.rows(episode)
        if task.view:
            seen = np.vstack([steps.observations[rows], played.last[episode]])
            points = seen[:, [task.signals.index(name) for name in task.view]]
        else:
            points = np.column_stack([np.arange(rows.stop - rows.start), steps.rewards[rows].cumsum()])
        x, y = (
            points[np.linspace(0, len(points) - 1, PATH_POINTS).astype(int)].astype(float).round(3).T.tolist()
        )
        found.append(Path(x=x, y=y, ending=played.endings[episode], failed=failed))
    return found


def fails_less(failed: Mask, rival: Mask, sides: int = 1) -> bool:
    """McNemar's exact test, for two controllers on the same seeds."""
    from scipy.stats import binom

    mended, broken = (rival & ~failed).sum(), (failed & ~rival).sum()
    return bool(binom.cdf(broken, mended + broken, 0.5) < SIGNIFICANCE / sides)


class Repair(BaseModel, frozen=True):
    format: int = 1
    agent: str
    things: str
    rules: tuple[str, ...]  # the user's
    seed: int
    offered: bool  # whether the patch beat the agent, and was saved
    before: Trial
    after: Trial | None = None  # on the same seeds, which had no part in choosing the patch
    frontier: tuple[Trial, ...] = ()  # the agent and the patches, on the seeds that chose among them
    uses_td3: bool = False  # whether the search went on from TD3's policy
    summary_rules: tuple[str, ...] = ()
    with_summary_rules: Trial | None = None
    has_autopilot: bool
    view: tuple[str, str]
    paths: tuple[list[Path], ...]  # before and after
    seconds: float

    @property
    def gain_kept(self) -> float | None:
        """The share of the patch's fall in failures that its summary in rules gives."""
        if not (self.offered and self.after and self.with_summary_rules):
            return None
        before, after, ruled = (
            trial.rate.failures for trial in (self.before, self.after, self.with_summary_rules)
        )
        return (before - ruled) / (before - after)

    @property
    def yardstick(self) -> str:
        return "what the autopilot would change" if self.has_autopilot else "full throttle"

    @property
    def headline(self) -> str:
        before, after = self.before.rate, self.after
        if after is None:
            return f"Nothing to repair: the agent fails in {before} new {self.things}, too few to learn from."
        counts = f"The agent fails in {before} new {self.things}, and with the patch in {after.rate}."
        return counts if self.offered else f"No patch is offered, since none clearly beat the agent. {counts}"

    @property
    def details(self) -> list[str]:
        if not (self.offered and self.after):
            return []
        after, ruled = self.after, self.with_summary_rules
        returns = f"from {self.before.mean_return:.0f} to {after.mean_return:.0f}".replace("-", "−")
        return [
            f"It acts in {after.steps_changed:.0%} of the steps, by {after.change_ratio:.0%} of "
            f"{self.yardstick}. The mean return goes {returns}.",
            f"In its place, these rules keep {self.gain_kept:.0%} of the gain, and fail in {ruled.rate}:"
            if ruled
            else "No few rules were found that clearly keep part of its gain.",
        ]

    def to_json(self) -> dict[str, Any]:
        """What `otherwise repair --json` prints."""
        words = {"summary": self.headline, "gain_kept": self.gain_kept}
        return words | self.model_dump(mode="json", exclude={"paths", "view"})
