"""A policy for each setting and seed, trained on new windows of its training subjects, and cached."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from otherwise.engine import InputError, Question, Recipe, load_policy
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.files import ROOT
from otherwise.engine.problem import Problem

from .setting import VARIANTS, Setting
from .window import Window

PRACTICE_WINDOWS = 180
ROUNDS = 160  # the scores on the train windows level off by then
# Read on import, so that an edit during a run cannot pass old policies off as new ones.
SOURCES = [
    path.read_bytes()
    for folder in (ROOT / "engine", Path(__file__).parent, ROOT / "assets" / "patients")
    for path in sorted(folder.rglob("*"))
    if path.suffix in (".py", ".csv")
]


def practice(windows: Sequence[Problem], seed: int) -> Iterator[Problem]:
    rng = np.random.default_rng(seed)
    while True:
        yield windows[rng.integers(len(windows))]


def problem_of(setting: Setting, window: Window, variant: str = "P1", **settings: bool) -> Problem:
    question = Question(rules=setting.rules(variant), settings=window.settings | settings, after="recorded")
    return window.world.problem(question, window.bounds, setting.agent)


@cache
def _mixed_windows(setting: Setting) -> list[Problem]:
    """One policy serves all variants, and the guard on or off."""
    guard = {"guard": True} if setting.domain == "diabetes" else {}
    mix = [("P1", guard), ("P1", guard), ("P1", {}), *((variant, {}) for variant in VARIANTS)]
    windows = setting.record("practice", PRACTICE_WINDOWS)
    return [problem_of(setting, window, variant, **extra) for window in windows for variant, extra in mix]


def trained(setting: Setting, seed: int) -> Policy:
    from otherwise.engine.counterfactual.training import learn

    recipe = Recipe(seed=seed, rounds=ROUNDS)
    return learn(setting.kind.world_name, practice(_mixed_windows(setting), seed), recipe)


def cached(setting: Setting, seed: int, retrain: bool) -> Policy:
    folder = user_cache_path("otherwise", appauthor=False) / "paper" / _fingerprint(setting) / str(seed)
    if not retrain:
        with suppress(InputError):
            return load_policy(folder)
    policy = trained(setting, seed)
    policy.save(folder)
    return policy


def _fingerprint(setting: Setting) -> str:
    """Of all the code and data that a policy depends on."""
    arrays = [*setting.agent.network.weights.values(), np.asarray(setting.spread)]
    digest = hashlib.sha256(b"".join([*SOURCES, *(array.tobytes() for array in arrays)]))
    return f"{setting.domain}-{setting.name}-{digest.hexdigest()[:16]}"
