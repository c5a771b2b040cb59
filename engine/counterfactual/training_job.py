"""Training in the background, with scores on held-out windows along the way."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice

import numpy as np
from pydantic import BaseModel, ValidationError, computed_field

from otherwise.engine.counterfactual.library import check_name, shelve
from otherwise.engine.counterfactual.policy import Policy, shipped_policy
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.counterfactual.sampler import Performance, check_world, performance, sample_problems
from otherwise.engine.episode import Episode
from otherwise.engine.jobs import Job, Order, rules_in_words, start_job
from otherwise.engine.saved import restored_episode, stored_episode
from otherwise.engine.world import open_world, world_class
from otherwise.engine.worlds import BUILT_IN, world_named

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
    curve: dict[int, Performance] = {}  # by round
    shipped: Performance | None = None  # on the same windows

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float:
        return self.done / self.recipe.rounds


def start_training(world: str, name: str, recipe: Recipe, episodes: Sequence[Episode] = ()) -> Job:
    """What can be refused is refused here, before any process starts."""
    check_name(name)
    world_class(world).check_rules(recipe.rules or ())
    check_world(world, episodes)
    taken = taken_from(world, episodes)
    run = Run(world=world, name=name, recipe=recipe, own_episodes=len(taken))
    request = _packed(taken)
    rules = "Random rules" if recipe.rules is None else rules_in_words(recipe.rules)
    order = Order(f'Training the {world} policy "{name}"', practised_on(len(taken), recipe.subjects), rules)
    return start_job(KIND, f"{__name__}:work", request, order, run.model_dump(mode="json"))


def taken_from(world: str, episodes: Sequence[Episode]) -> dict[int, Episode]:
    """Those that a job is sent, by their numbers."""
    if portable := getattr(world_named(world).sampler, "portable", None):
        return dict(enumerate(portable(episodes)))
    numbers = np.linspace(0, len(episodes), min(len(episodes), MOST_EPISODES), endpoint=False, dtype=int)
    return {number: episodes[number] for number in numbers.tolist()}


def practised_on(own_episodes: int, subjects: Sequence[str]) -> str:
    if own_episodes:
        return f"{own_episodes} own episode{'s' * (own_episodes > 1)}"
    return f"Simulated: {', '.join(subjects[:3]) or 'the whole range'}" + f" and {len(subjects) - 3} more" * (
        len(subjects) > 3
    )


def run_of(job: Job) -> Run | None:
    """None where the job's folder is damaged."""
    try:
        return Run.model_validate(job.progress)
    except ValidationError:
        return None


def work(request: bytes, job: Job) -> None:
    from otherwise.engine.counterfactual.training import learn  # loads PyTorch, which the page does not need

    run, start = Run.model_validate(job.progress), time.monotonic()
    recipe = run.recipe
    opened = getattr(world_named(run.world).sampler, "opened", open_world)
    own = [opened(restored_episode(episode)) for episode in json.loads(request)]
    seen, unseen = (
        sample_problems(run.world, recipe, np.random.default_rng([recipe.seed, stream]), own, held_out=held)
        for stream, held in ((0, False), (2, True))  # learning itself draws from stream 1
    )
    windows = list(islice(unseen, HELD_OUT_WINDOWS))
    run.shipped = performance(shipped_policy(run.world), windows) if run.world in BUILT_IN else None
    scorings = np.ceil(recipe.rounds * np.linspace(0, 1, SCORINGS) ** 2).clip(1)  # most is learnt early

    def note(done: int, policy: Policy) -> None:
        if done in scorings:
            run.curve[done] = performance(policy, windows)
        if done in scorings or time.monotonic() - start > run.seconds + REPORT_SECONDS:
            run.done, run.seconds = done, time.monotonic() - start
            job.report(run.model_dump(mode="json"))

    policy = learn(run.world, seen, recipe, note)
    about = {"own_episodes": run.own_episodes, "held_out": asdict(run.curve[recipe.rounds])}
    run.name = shelve(replace(policy, training={**policy.training, **about}), run.name)
    job.report(run.model_dump(mode="json"))


def _packed(episodes: dict[int, Episode]) -> bytes:
    """Names stay behind, so that no message of the job can quote one."""
    nameless = [replace(episode, name=f"Your episode {number}") for number, episode in episodes.items()]
    return json.dumps([stored_episode(episode) for episode in nameless]).encode()
