"""Luck, imitation, training, audits, repairs, the report and the page, in an environment of one's own."""

import numpy as np
import pytest
from playwright.sync_api import expect

from otherwise import engine
from otherwise.engine import InputError, Recipe, explain, load
from otherwise.engine.repairing.playing import play
from otherwise.engine.repairing.subject import Subject
from tests.gym.conftest import QUICK


def seeing(agent):
    return lambda seen: agent(np.r_[seen["place"], seen["speed"]][None].astype(np.float32))[0]


def pushing(observations):
    return np.full((len(observations), 1), 0.5, np.float32)


@pytest.fixture
def runs(recorded, own):
    return lambda agent, seeds=(0,): load(
        recorded(own.make(), seeds, steps=60, policy=seeing(agent)), env=own.make
    )


def test_a_failure_that_always_comes_is_bad_policy(runs, own):
    edits = [{"part": "action0", "start": 0, "stop": 5, "value": -1}]
    doomed = explain(runs(pushing), agent=pushing, kind="whatif", edits=edits, luck=True)
    assert "Bad policy" in doomed.summary and "The change holds" in doomed.summary
    assert doomed.answer.details["gain_under_other_noise"]["mean"] == pytest.approx(doomed.gain, rel=0.2)
    steady = explain(runs(own.agent), agent=own.agent, kind="whatif", edits=edits, luck=True)
    assert "No fluke" in steady.summary


def test_the_imitation_reacts_as_the_agent_would(runs, own):
    recording, edits = runs(own.agent), [{"part": "action0", "start": 5, "stop": 8, "value": 1}]
    true, imitated, blind = (
        explain(recording, kind="whatif", edits=edits, **who).gain
        for who in ({"agent": own.agent}, {}, {"after": "recorded"})
    )
    assert abs(imitated - true) < 0.1 * abs(blind - true)


def test_a_policy_trains_on_the_dataset_and_serves_only_its_environment(runs, recorded):
    recipe = Recipe(rounds=6, window_steps=5, warm_up_transitions=40, updates_per_round=40, batch=32)
    policy = engine.train("gym", recipe, recording := runs(pushing))
    explanation = explain(recording, (0, 5), policy=policy, policy_only=True, **QUICK)
    assert explanation.found and "Less action0" in explanation.summary
    with pytest.raises(InputError, match="another environment"):
        explain(recorded("CartPole-v1"), policy=policy, **QUICK)


def test_new_episodes_for_a_repair_are_the_stock_ones(runs, own):
    for agent, ending in ((pushing, "failed"), (own.agent, "lasted")):
        episodes = runs(agent, (4, 5)).episodes
        subject = Subject.of(episodes, agent, {})
        played = play(subject.task, subject.actor(0), (4, 5))
        assert played.endings == [ending] * 2
        assert played.returns == pytest.approx([episode.rewards.sum() for episode in episodes])


def test_an_audit_finds_better_episodes(recorded, own, own_file, tmp_path):
    env = engine.Environment(f"{own_file}:make", actions="push")
    folder, rules = recorded(own.make(), steps=3), ["speed > 9 -> push 0"]
    rows = engine.audit(folder, out=tmp_path / "out", rules=rules, workers=1, env=env).to_pylist()
    assert [(row["better"], row["error"]) for row in rows] == [(True, None)]


def test_the_report_shows_both_arms_on_one_cursor(recorded, browser, tmp_path):
    edits = [{"part": "torque", "start": 5, "stop": 15, "value": 2}]
    explanation = explain(recorded("Pendulum-v1", steps=25), kind="whatif", edits=edits)
    (path := tmp_path / "report.html").write_text(engine.report(explanation))
    with browser.new_context() as context:
        (page := context.new_page()).goto(path.as_uri())

        def pictures(step):
            page.get_by_label("Step", exact=True).fill(str(step))
            return {image.get_attribute("src") for image in page.locator("img").all()}

        assert (len(pictures(4)), len(pictures(24))) == (1, 2)
        total = explanation.counterfactual["rewards"].sum()
        expect(page.locator(".arm").last).to_contain_text(f"Return −{-total:.1f}")


def test_the_page_opens_on_a_worked_sample_and_its_search_can_be_cancelled(page):
    page.goto("/gym?effort=3")
    expect(page.locator(".say.answer")).to_contain_text("the return rises from −395")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Search on")).to_be_visible()
    expect(page.get_by_text("With the agent acting on")).to_be_visible()
    expect(page.locator(".gym-player img[src]")).to_have_count(2)
