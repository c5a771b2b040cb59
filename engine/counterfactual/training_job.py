"""Training in the background, with scores on held-out windows along the way."""

import io
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice

import numpy as np
from pydantic import BaseModel, ValidationError

from otherwise.engine.counterfactual.holdout import split
from otherwise.engine.counterfactual.library import check_name, shelve
from otherwise.engine.counterfactual.policy import Policy, shipped_policy
from otherwise.engine.counterfactual.practice import Score, check_world, practice, score
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.episode import Episode
from otherwise.engine.jobs import Job, start_job
from otherwise.engine.worlds import open_world, world_class
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.rulebook import Rulebook

KIND = "train"
MOST_EPISODES = 200  # of more, as many are taken at even intervals
HELD_OUT_WINDOWS = 24
SCORINGS = 12
REPORT_SECONDS = 0.5


class Run(BaseModel):
    """How far a training has come. It goes on disk and to any tab, so it holds nothing of an upload."""

    world: str
    name: str
    recipe: Recipe
    own_episodes: int
    done: int = 0
    seconds: float = 0
    curve: dict[int, Score] = {}  # by round
    shipped: Score | None = None  # on the same windows


def start_training(world: str, name: str, recipe: Recipe, episodes: Sequence[Episode] = ()) -> Job:
    """What can be refused is refused here, before any process starts."""
    check_name(name)
    Rulebook(recipe.rules or (), world_class(world).signals)
    check_world(world, episodes)
    taken = np.linspace(0, len(episodes), min(len(episodes), MOST_EPISODES), endpoint=False, dtype=int)
    run = Run(world=world, name=name, recipe=recipe, own_episodes=len(taken))
    request = _packed({int(number): episodes[number] for number in taken})
    return start_job(KIND, f"{__name__}:work", request, run.model_dump(mode="json"))


def run_of(job: Job) -> Run | None:
    """None where the job's folder is damaged."""
    try:
        return Run.model_validate(job.progress)
    except ValidationError:
        return None


def work(request: bytes, job: Job) -> None:
    from otherwise.engine.counterfactual.training import train  # loads PyTorch, which the page does not need

    run, start = Run.model_validate(job.progress), time.monotonic()
    recipe = run.recipe
    own, held = split([open_world(episode) for episode in _unpacked(request, run.world)])
    # Training draws from streams 0 and 1.
    unseen = practice(run.world, recipe, np.random.default_rng([recipe.seed, 2]), held)
    windows = list(islice(unseen, HELD_OUT_WINDOWS))
    run.shipped = score(shipped_policy(run.world), windows)
    scorings = np.ceil(recipe.rounds * np.linspace(0, 1, SCORINGS) ** 2).clip(1)  # most is learnt early

    def note(done: int, policy: Policy) -> None:
        if done in scorings:
            run.curve[done] = score(policy, windows)
        if done in scorings or time.monotonic() - start > run.seconds + REPORT_SECONDS:
            run.done, run.seconds = done, time.monotonic() - start
            job.report(run.model_dump(mode="json"))

    policy = train(run.world, recipe, own, progress=note)
    about = {"own_episodes": run.own_episodes, "held_out": asdict(run.curve[recipe.rounds])}
    run.name = shelve(replace(policy, training={**policy.training, **about}), run.name)
    job.report(run.model_dump(mode="json"))


def _packed(episodes: dict[int, Episode]) -> bytes:
    """Arrays and JSON. Names stay behind, so that no message of the job can quote one."""
    arrays: dict[str, np.ndarray] = {}
    scalars, packed = {}, io.BytesIO()
    for number, episode in episodes.items():
        series = {name: value for name, value in vars(episode).items() if isinstance(value, np.ndarray)}
        arrays |= {f"{number}.{name}": value for name, value in series.items()}
        scalars[number] = vars(episode) | dict.fromkeys(series) | {"name": f"Your episode {number}"}
    np.savez(packed, allow_pickle=False, scalars=json.dumps(scalars, default=np.generic.item), **arrays)
    return packed.getvalue()


def _unpacked(request: bytes, world: str) -> list[Episode]:
    arrays = np.load(io.BytesIO(request), allow_pickle=False)
    kind = GlucoseEpisode if world == GlucoseEpisode.world else LanderEpisode
    return [
        kind(**{name: arrays.get(f"{number}.{name}", value) for name, value in fields.items()})
        for number, fields in json.loads(arrays["scalars"].item()).items()
    ]
