"""What a diagnosis found, as data and in words."""

from typing import Self

from pydantic import BaseModel

from otherwise.engine.arrays import Mask
from otherwise.engine.repairing.results import Trial


class Count(BaseModel, frozen=True):
    """Of episodes that end in a group's way: among those that meet its pattern, and among the rest."""

    failures: int
    episodes: int
    failures_elsewhere: int
    episodes_elsewhere: int

    @classmethod
    def of(cls, inside: Mask, elsewhere: Mask, failed: Mask) -> Self:
        counts = [(failed & inside).sum(), inside.sum(), (failed & elsewhere).sum(), elsewhere.sum()]
        return cls(**dict(zip(cls.model_fields, map(int, counts), strict=True)))

    def __str__(self) -> str:
        elsewhere = f" there, {self.failures_elsewhere} of {self.episodes_elsewhere} elsewhere"
        return f"{self.failures} of {self.episodes}" + elsewhere * bool(self.episodes_elsewhere)


class Group(BaseModel, frozen=True):
    """Failures with one ending. Of an ending's groups, each counts only what the earlier ones leave."""

    ending: str
    pattern: str  # empty for those in which none was found
    recorded: Count
    new: Count  # on seeds that had no part in finding the pattern
    luck: float | None  # the share of tries that succeed from the same starts, under other noise
    rival_successes: int | None  # on the seeds of its new failures
    typical: str | None  # the name of an episode
    correction: str | None

    def title(self, things: str) -> str:
        if self.pattern:
            return f"{self.ending.capitalize()}: {things} that {self.pattern}"
        return f"{self.ending.capitalize()}, with no pattern that holds on new seeds"

    @property
    def evidence(self) -> str:
        said = [f"Recorded: {self.recorded}.", f"New seeds: {self.new}."]
        if self.luck is not None:
            verdict = (
                "Mostly bad luck"
                if self.luck >= 0.75
                else "Bad policy"
                if self.luck <= 0.25
                else "Policy and luck"
            )
            said.append(f"{verdict}: from the same starts, {self.luck:.0%} succeed under other noise.")
        if self.rival_successes is not None and self.new.failures:
            said.append(
                f"The other agent succeeds on {self.rival_successes} of these {self.new.failures} seeds."
            )
        return " ".join(said)


class Rival(BaseModel, frozen=True):
    """Another agent, on the same seeds."""

    trial: Trial
    mends: int
    breaks: int
    differs: bool  # by McNemar's test


class Diagnosis(BaseModel, frozen=True):
    things: str
    recorded: int
    recorded_failures: int
    agent: Trial
    groups: list[Group]
    rival: Rival | None

    @property
    def headline(self) -> str:
        recorded = f"{self.recorded_failures} of {self.recorded} recorded {self.things}"
        return f"{self.agent.name} fails in {recorded}, and in {self.agent.rate} new ones."

    @property
    def comparison(self) -> str | None:
        if (rival := self.rival) is None:
            return None
        verdict = (
            f"fails {'less' if rival.mends > rival.breaks else 'more'} often"
            if rival.differs
            else "does not clearly differ"
        )
        returns = f"{rival.trial.mean_return:.0f} against {self.agent.mean_return:.0f}".replace("-", "−")
        return (
            f"On the same seeds {rival.trial.name} {verdict}: it fails in {rival.trial.rate}, "
            f"mends {rival.mends} and breaks {rival.breaks}. Its mean return is {returns}."
        )

    def lines(self) -> list[str]:
        said = [self.headline, *filter(None, [self.comparison])]
        for group in self.groups:
            said += [f"- {group.title(self.things)}", f"  {group.evidence}"]
            said += [f"  Typical: {group.typical}. {group.correction}"] * bool(group.typical)
        return said
