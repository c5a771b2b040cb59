import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from otherwise.engine import InputError, Recipe, load, load_policy, open_world
from otherwise.engine.counterfactual.library import discard, saved_policies, shelve
from otherwise.engine.counterfactual.policy import shipped_policy
from otherwise.engine.counterfactual.sampler import sample_problems, usual_recipe
from otherwise.engine.counterfactual.training_job import (
    Run,
    _packed,
    run_of,
    start_training,
    taken_from,
    work,
)
from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import Job
from otherwise.engine.saved import restored_episode

SAMPLES = ASSETS / "samples"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


@pytest.mark.parametrize("sample", ["glucose/child.csv", "glucose/two-weeks.csv", "lander/crash.csv"])
def test_episodes_cross_the_pipe_whole_but_for_their_names(sample):
    episode = replace(load(SAMPLES / sample).episode(), name="Jane Doe")
    request = _packed({3: episode})
    (arrived,) = map(restored_episode, json.loads(request))
    np.testing.assert_equal(vars(arrived), vars(episode) | {"name": "Your episode 3"})


def test_a_job_learns_in_the_environment_of_a_dataset(tmp_path):
    episodes = taken_from("gym", load(SAMPLES / "gym" / "pendulum.zip").episodes)
    recipe = Recipe(**usual_recipe("gym") | {"rounds": 1, "window_steps": 2})
    job = Job(tmp_path)
    job.report(Run(world="gym", name="Mine", recipe=recipe, own_episodes=3).model_dump(mode="json"))
    work(_packed(episodes), job)
    assert [len(episode.runs) for episode in episodes.values()] == [0, 1, 2]
    assert load_policy(saved_policies("gym")["Mine"]).actor.inputs == 3 + 1 + 2
    assert run_of(job).shipped is None


def drawn(worlds, held_out, count, monkeypatch):
    """Each problem as its world and window, since a real one takes time to set up."""
    monkeypatch.setattr(type(worlds[0]), "problem", lambda world, question, window, agent: (world, window))
    name, rng = worlds[0].episode.world, np.random.default_rng(0)
    return list(islice(sample_problems(name, Recipe(), rng, worlds, held_out=held_out), count))


@pytest.mark.parametrize("sample", ["glucose/child.csv", "lander/crash.csv"])
def test_held_out_windows_of_one_episode_share_no_step_with_the_others(sample, monkeypatch):
    world, rng = open_world(load(SAMPLES / sample)), np.random.default_rng(0)
    real = sample_problems(world.episode.world, Recipe(), rng, [world], held_out=True)
    assert len(list(islice(real, 24))) == 24
    trained, judged = (
        {step for _, window in drawn([world], held_out, 300, monkeypatch) for step in range(*window)}
        for held_out in (False, True)
    )
    assert len(trained) > len(judged) > 0
    assert not trained & judged


def test_of_many_episodes_whole_ones_are_held_out(monkeypatch):
    worlds = [open_world(load(SAMPLES / "lander/crash.csv")) for _ in range(8)]
    sides = [
        {worlds.index(world) for world, _ in drawn(worlds, held_out, 200, monkeypatch)}
        for held_out in (False, True)
    ]
    assert sides == [{0, 2, 3, 4, 6, 7}, {1, 5}]


def test_a_taken_name_is_numbered_and_nothing_is_replaced():
    policies = [replace(shipped_policy("lander"), training={"seed": seed}) for seed in range(3)]
    assert [shelve(policy, "Mine") for policy in policies] == ["Mine", "Mine (2)", "Mine (3)"]
    discard("lander", "Mine (2)")
    seeds = {name: load_policy(folder).training["seed"] for name, folder in saved_policies("lander").items()}
    assert seeds == {"Mine": 0, "Mine (3)": 2}
    assert not saved_policies("glucose")


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a\\b", "![x](y)", "a\n", "x" * 41])
def test_a_name_that_is_no_plain_folder_is_refused(name):
    with pytest.raises(InputError, match="name"):
        start_training("lander", name, Recipe())


def test_a_folder_that_cannot_be_written_is_refused_before_the_training(command, tmp_path):
    (tmp_path / "taken").write_text("mine")
    message = command("train", "lander", "--rounds", 1_000_000, "--out", tmp_path / "taken", fails=True)
    assert "taken: cannot hold a policy" in message


def test_a_bad_rule_or_another_world_is_refused_before_any_job_starts(tmp_path):
    with pytest.raises(InputError, match="not a signal"):
        start_training("lander", "a", Recipe(rules=["glucose < 1 -> 0, 0"]))
    with pytest.raises(InputError, match="is a glucose recording"):
        start_training("lander", "a", Recipe(), load(SAMPLES / "glucose/child.csv").episodes)
    assert not list(tmp_path.iterdir())
