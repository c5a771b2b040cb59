"""With someone at the controls: whole flights, luck, and corrections that hold. Gymnasium judges them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.agents import stock, true_chance
from otherwise.engine import (
    InputError,
    Question,
    explain,
    fly,
    load_agent,
    luck,
    open_world,
    override,
    reopen,
    rescue,
    save,
    sweep,
    verify,
)
from otherwise.engine.chance import Luck
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.flight import RANKS, outcome
from otherwise.engine.worlds.lander.physics import throttles
from otherwise.engine.worlds.lander.pilots import autopilot, batched_autopilot
from otherwise.engine.worlds.lander.recorder import to_table
from otherwise.engine.worlds.lander.solvers import correction

CODE = """
from otherwise.engine.worlds.lander.pilots import batched_autopilot

def sinking(seen):
    return batched_autopilot(0, seen * [1, 1, 1, 0.72, 1, 1, 1, 1])
"""


def sinking(seen):
    return batched_autopilot(0, seen * [1, 1, 1, 0.72, 1, 1, 1, 1])


@pytest.fixture(scope="module")
def flights():
    """A crash and a landing."""
    episodes = [fly(load_agent(sinking, "lander"), seed) for seed in range(8)]
    return [next(e for e in episodes if outcome(e) == ending) for ending in ("crashed", "landed")]


def test_the_autopilot_for_many_is_gymnasiums():
    seen = np.random.default_rng(0).normal(0, 0.1, (300, 8)).astype(np.float32)
    seen[:, 6:] = seen[:, 6:] > 0.1
    np.testing.assert_array_equal(batched_autopilot(0, seen), [autopilot(0, own) for own in seen])


@pytest.mark.parametrize(("number", "agent"), [(0, sinking), (1, sinking), (1, None)])
def test_every_answer_is_a_better_whole_flight(flights, number, agent):
    episode = flights[number]
    explanation = explain(episode, agent=agent)
    assert explanation.found and verify(explanation) < 1e-6
    assert ("the agent flies on" if agent else "follows the recorded path") in explanation.summary
    for point in range(len(explanation.frontier)):
        shown = explanation.choose(point)
        printed, stop = shown.to_json()["counterfactual"], shown.window[1]
        ending, total = stock(episode, lambda step, _, actions=printed["actions"]: actions[step])
        assert total - episode.rewards.sum() == pytest.approx(shown.gain) and shown.gain > 0
        assert RANKS[ending] >= RANKS[outcome(episode)]
        if agent:
            later = np.float32(printed["observations"][stop:]).reshape(-1, 8)
            np.testing.assert_allclose(
                np.reshape(printed["actions"][stop:], (-1, 2)), agent(later), atol=1e-6
            )


@pytest.mark.parametrize("agent", [sinking, None])
def test_no_change_in_no_change_out(flights, agent):
    unchanged = override(flights[0], (20, 30), agent=agent)
    np.testing.assert_array_equal(unchanged.counterfactual["actions"], flights[0].actions)


def test_an_agent_that_did_not_fly_it_is_refused_or_gets_no_credit(flights):
    def another(seen):
        return batched_autopilot(0, seen)

    with pytest.raises(InputError, match="another: did not make this recording"):
        explain(flights[0], agent=another)
    explanation = explain(flights[0], (10, 30), agent=another, after="agent")
    alone = stock(flights[0], lambda t, seen: flights[0].actions[t] if t < 30 else autopilot(t, seen))[1]
    gain = alone - flights[0].rewards.sum()
    assert explanation.answer.details["gain_without_change"] == pytest.approx(gain)
    assert explanation.frontier[0].gain > gain > 100 and "did not fly the recording" in explanation.summary


def test_in_another_world_someone_flies(tmp_path):
    episode = fly(autopilot, 2)
    steered = override(episode, (20, 25), main=1, gravity=-6, agent=lambda seen: batched_autopilot(0, seen))
    np.testing.assert_array_equal(steered.original["actions"], fly(autopilot, 2, -6).actions)
    save(steered, tmp_path / "saved.json")
    assert verify(reopen(tmp_path / "saved.json")) < 1e-6
    followed = [override(fly(autopilot, seed), (20, 25), gravity=-9.8) for seed in range(2, 6)]
    assert [one.answer.details["ending"]["original"] for one in followed] == ["landed"] * 4


def test_a_correction_holds_under_other_noise(flights, command, tmp_path):
    crash = flights[0]
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "crash.csv").write_text(to_table([crash]))
    options = "--rescue", "--agent", f"{tmp_path}/mine.py:sinking", "--save", tmp_path / "saved.json"
    printed = command("explain", tmp_path / "crash.csv", *options)
    holds, start = printed["holds"], printed["holds"][0]["window"][0]
    assert len(holds) <= 2 and sum(len(range(*hold["window"])) for hold in holds) <= 30
    assert printed["chance_after"] >= 0.9 and f"from step {start} to" in printed["summary"]
    for when, own in (("before", []), ("after", holds)):
        true = true_chance(crash, sinking, own, start, 20)
        assert printed[f"chance_{when}"] == pytest.approx(true, abs=0.2)
    assert stock(crash, lambda step, _: printed["counterfactual"]["actions"][step])[0] == "landed"
    reopened = reopen(tmp_path / "saved.json")
    assert reopened.summary == printed["summary"] and verify(reopened) < 1e-6
    assert words.luck_of(reopened).chances[0] == pytest.approx(
        true_chance(crash, sinking, [], 0, 20), abs=0.3
    )


def test_an_agent_that_never_rests_has_its_engines_cut():
    def fidgeting(seen):
        return np.where(seen[:, 6:].any(axis=1, keepdims=True), [0.01, 0], batched_autopilot(0, seen))

    episode = fly(load_agent(fidgeting, "lander"), 0)
    problem = open_world(episode).problem(Question(kind="rescue"), (0, 1000), load_agent(fidgeting, "lander"))
    ((start, stop, action),) = correction._cuts(problem)[0]
    holds = [{"window": [start, stop], "action": action}]
    assert [true_chance(episode, fidgeting, own, start, 1) for own in ([], holds)] == [0, 1]


def test_a_correction_obeys_rules_and_limits(flights):
    explanation = rescue(flights[0], "y > 1.2 -> recorded", agent=sinking, thrust_limit=0.95)
    arm = explanation.counterfactual
    high = np.flatnonzero(arm["observations"][:, 1] > 1.2)
    assert explanation.found and throttles(arm["actions"])[:, 0].max() <= 0.95 + 1e-6
    np.testing.assert_allclose(arm["actions"][high], flights[0].actions[high].clip(None, [0.9, 1]), atol=1e-6)


@pytest.mark.parametrize(
    ("chances", "said"),
    [
        (
            (0.95, 0.9, 0.1, 0),
            "Bad luck: .* 95% .* lost between steps 10 and 20, where its chance fell from 90% to 10%",
        ),
        ((0.1, 0.2, 0, 0), "Bad policy: this one was lost from step 0"),
        ((0.5, 0.8, 0.4, 0), "Policy and luck: .* lost between steps 10 and 30"),
        ((0.2, 0.1, 0.9, 1), "Good luck"),
    ],
)
def test_one_sentence_tells_luck_from_policy(chances, said):
    assert re.match(said, Luck((0, 10, 20, 30), chances).sentence())


def test_a_sweep_counts_gymnasiums_landings():
    swept = sweep(sinking, [-10, -7], [0, 10], flights=3)
    agent = load_agent(sinking, "lander")
    endings = [
        [[outcome(fly(agent, seed, gravity, wind)) for seed in range(3)] for gravity in (-10, -7)]
        for wind in (None, (10, 1))
    ]
    assert swept.landed == (np.array(endings) == "landed").mean(axis=2).tolist() and np.ptp(swept.landed)
    with pytest.raises(InputError, match="gravities"):
        sweep(sinking, [3])


def test_an_agent_that_explored_goes_on_exploring():
    agent, rng = shipped_agent("lander"), np.random.default_rng(0)
    episode = fly(
        lambda _, seen: (agent.outputs(seen[None])[0] + rng.normal(0, 0.4, 2)).clip(-1, 1), 3, steps=120
    )
    np.testing.assert_array_equal(
        override(episode, (20, 30), agent=agent).counterfactual["actions"], episode.actions
    )
    arm = override(episode, (20, 22), main=1, agent=agent).counterfactual
    noise, recorded = (
        (actions - agent(seen))[22:60]
        for seen, actions in ((arm["observations"], arm["actions"]), (episode.observations, episode.actions))
    )
    assert np.corrcoef(noise.ravel(), recorded.ravel())[0, 1] > 0.8


def test_a_recording_that_is_cut_short_needs_no_rescue_if_its_agent_lands(flights):
    episode = fly(load_agent(sinking, "lander"), flights[1].seed, steps=60)
    explanation = rescue(episode, agent=sinking)
    assert "cut short" in explanation.reason and verify(explanation) < 1e-6
    np.testing.assert_array_equal(explanation.counterfactual["actions"], episode.actions)
    assert luck(episode, sinking) == words.luck_of(explanation)


def test_a_rebuilt_flight_gains_what_its_arms_show(flights):
    explanation = explain(replace(flights[1], seed=None), (30, 50), agent=sinking, max_edits=4)
    before, after = explanation.original, explanation.counterfactual
    assert explanation.found and "Not exact" in explanation.summary
    assert explanation.gain == pytest.approx(after["rewards"].sum() - before["rewards"].sum())
    assert (after["actions"][:50] != before["actions"][:50]).any(axis=1).sum() <= 4
