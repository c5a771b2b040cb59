"""The paper's four settings: from its data folder, or made anew by the same protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from otherwise.engine import load_agent
from otherwise.engine.agent import Agent, Network
from otherwise.engine.arrays import Array
from otherwise.engine.readers.agents import shipped_agent

from .diabetes import DiabetesWindow
from .lander import LanderWindow
from .window import STEPS, Result, Window

KINDS: dict[str, type[Window]] = {"diabetes": DiabetesWindow, "lander": LanderWindow}
SUBJECTS = {  # to train on, and to test on
    ("diabetes", "single"): (["adult#007"], ["adult#007"]),
    ("diabetes", "multi"): (["adult#007", "adult#008", "adult#009"], ["adult#004", "adult#005", "adult#006"]),
    ("lander", "single"): (["-9"], ["-9"]),
    ("lander", "multi"): (["-11", "-9", "-5"], ["-10", "-8", "-6"]),
}
WINDOWS = {"diabetes": 18, "lander": 12}
OWN_SPREAD = 0.6  # of the sampled actions, where the windows are our own
STREAMS = ("practice", "train", "test")  # of random numbers
VARIANTS = ("P1", "P2-base", "P2-fixed")


@dataclass(frozen=True, eq=False)
class Setting:
    domain: str
    name: str
    agent: Agent  # the baseline, which records the windows
    spread: Array | float  # the standard deviation of its sampled actions
    train: Sequence[Window] = ()
    test: Sequence[Window] = ()
    authors: Mapping[str, Result] = field(default_factory=dict)  # by window: their chosen P1 rollout
    baseline: Mapping[str, Result] = field(default_factory=dict)

    @property
    def kind(self) -> type[Window]:
        return KINDS[self.domain]

    def rules(self, variant: str) -> list[str]:
        action = "policy" if variant == "P2-base" else self.kind.fixed
        return [] if variant == "P1" else [f"{self.kind.condition} -> {action}"]

    def pilot(self, observation: Array) -> Array:
        """The baseline's mean action."""
        return self.agent(observation[None])[0]

    def record(self, stream: str, count: int, steps: int = STEPS) -> list[Window]:
        """New windows, as many for each subject. Only the test stream meets the test subjects."""
        rng = np.random.default_rng([STREAMS.index(stream), list(SUBJECTS).index((self.domain, self.name))])
        subjects = SUBJECTS[self.domain, self.name][stream == "test"]
        each = (islice(self._windows(subject, rng, steps), count // len(subjects)) for subject in subjects)
        windows = (window for own in each for window in own)
        return [replace(w, name=f"{self.domain}-{self.name}-{stream}-{n:02}") for n, w in enumerate(windows)]

    def _windows(self, subject: str, rng: np.random.Generator, steps: int) -> Iterator[Window]:
        def sampled(observation: Array) -> Array:
            return rng.normal(self.agent.network(observation), self.spread).clip(*self.kind.span)

        while True:
            yield from self.kind.record(subject, sampled, rng, steps)


def data_folder(given: Path | None) -> Path | None:
    """The paper's folder itself, or the one that holds it."""
    return given / "paper" if given and (given / "paper").is_dir() else given


@cache
def setting_of(domain: str, name: str, folder: Path | None) -> Setting:
    return _own(domain, name) if folder is None else _read(domain, name, folder)


def _own(domain: str, name: str) -> Setting:
    # As in the paper's diabetes baselines, the mean is under 0, and doses come from sampling alone.
    line = {"w0": np.float32([[0.004, 0, 0, 0]]), "b0": np.float32([-1.4])}
    sparing = Network(line, "tanh", squashed=False)
    agent = shipped_agent("lander") if domain == "lander" else Agent("glucose", sparing, *DiabetesWindow.span)
    setting = Setting(domain, name, agent, OWN_SPREAD)
    train, test = (setting.record(stream, WINDOWS[domain]) for stream in ("train", "test"))
    baseline = {window.name: window.follow(setting.pilot) for window in train + test}
    return replace(setting, train=train, test=test, baseline=baseline)


def _read(domain: str, name: str, folder: Path) -> Setting:
    kind, ppo = KINDS[domain], folder / "ppo" / f"{domain}_{name}.npz"
    rows = pd.read_csv(folder / f"{domain}_windows.csv").query("setting == @name")
    steps = pd.read_csv(folder / f"{domain}_steps.csv").groupby("window")
    # Four windows are in both splits: they stay test windows.
    rows = rows.sort_values("split", kind="stable").drop_duplicates(list(rows.filter(like="start_")))
    train, test = (
        [kind.read(row, steps.get_group(row.window)) for _, row in rows[rows.split == split].iterrows()]
        for split in ("train", "test")
    )
    replayed = list(pd.read_csv(folder / "replayed.csv").itertuples())
    return Setting(
        domain,
        name,
        agent=load_agent(ppo, kind.world_name),
        spread=np.exp(np.load(ppo)["log_std"]),
        train=train,
        test=test,
        authors={row.window: Result(row.gain, row.distance) for row in replayed},
        baseline={row.window: Result(row.baseline_gain, row.baseline_distance) for row in replayed},
    )
