import io
import json
import re
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from otherwise.engine import ask, fly, load, override, verify
from otherwise.engine.files import ASSETS
from otherwise.engine.wording import at_steps
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.player.gif import WIDTH, gif
from otherwise.engine.worlds.lander.player.reel import reel
from otherwise.engine.worlds.lander.replay import replay
from otherwise.engine.worlds.lander.report import report
from otherwise.engine.worlds.lander.samples import sample_agent
from otherwise.pages.widgets.lander.stories import SAMPLES, STORIES
from otherwise.pages.widgets.lander.visit import new_visit

NAME = "</title></script><img src=x>.csv"


def reel_of(explanation):
    return reel(explanation, replay(explanation))


@pytest.fixture(scope="module")
def engine_cut():
    return override(replace(fly(autopilot, 3), name=NAME), (56, 70), main=-1, side=0)


def test_the_reel_holds_what_gymnasium_flies(engine_cut):
    shown = reel_of(engine_cut)
    env = gymnasium.make("LunarLander-v3", continuous=True).unwrapped
    env.reset(seed=3)
    actions, total = engine_cut.counterfactual["actions"].astype(np.float32), 0
    after = shown["arms"][1]
    for step, action in enumerate(actions, 1):
        total += env.step(action)[1]
        poses = [(*body.position, body.angle) for body in env.drawlist]
        np.testing.assert_allclose(after["poses"][step], poses, atol=1e-3)
        assert after["reward"][step] == pytest.approx(total, abs=1e-3)
    np.testing.assert_allclose(shown["terrain"][1:], [polygon[1] for polygon in env.sky_polys], atol=1e-3)
    assert after["changed"] == list(range(56, 70))


@pytest.mark.parametrize(
    ("seed", "settings", "label"),
    [
        (3, {}, "Recorded"),
        (3, {"gravity": -8}, "Recorded, flown elsewhere"),
        (4, {}, r"Rebuilt \(error .+\)"),
    ],
)
def test_only_the_recording_is_labelled_as_such(engine_cut, seed, settings, label):
    explanation = override(replace(engine_cut.episode, seed=seed), (10, 20), main=1, **settings)
    assert re.fullmatch(label, reel_of(explanation)["arms"][0]["name"])


def test_the_gif_shows_both_arms_alike_until_the_change(engine_cut):
    animation = Image.open(io.BytesIO(gif(reel_of(engine_cut))))

    def flames(frame):
        animation.seek(frame)
        red, _, blue = np.moveaxis(np.array(animation.convert("RGB"), int), -1, 0)
        orange = (red > 230) & (blue < 90)
        return orange[:, :WIDTH].sum(), orange[:, -WIDTH:].sum()

    before, during = flames(25), flames(30)  # two steps a frame
    assert before[0] > 0
    assert before[1] == pytest.approx(before[0], abs=3)
    assert during[0] > 0 == during[1]


def test_the_exported_page_plays_by_itself(engine_cut, browser, tmp_path):
    (tmp_path / "flight.html").write_text(report(engine_cut), "utf-8")
    with browser.new_context(offline=True) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "flight.html").as_uri())
        expect(page.locator("[name=clock]")).not_to_have_text("step 0")
        page.get_by_label("Step", exact=True).fill("69")
        heights = [
            f"{arm['observations'][69, 1]:.2f}" for arm in (engine_cut.original, engine_cut.counterfactual)
        ]
        expect(page.locator("[data-series=height] span")).to_have_text(heights)
        page.get_by_label("Overlay").check()
        expect(page.locator(".stage:visible")).to_have_count(1)
        expect(page.locator(".source").first).to_contain_text(NAME)
        assert len(requests) == 1

        page.set_viewport_size({"width": 480, "height": 900})
        for overlaid in (True, False):
            page.get_by_label("Overlay").set_checked(overlaid)
            for caption in page.locator(".charts figcaption").all():
                assert caption.evaluate("caption => caption.scrollWidth <= caption.clientWidth")


def story_visit(title):
    (story,) = (story for story in STORIES if story.title == title)
    visit = new_visit(load(ASSETS / "samples" / "lander" / f"{story.sample}.csv").episode(), None, "")
    visit.come_with(sample_agent(story.sample))
    visit.form, wrong = visit.form.reading(story.choices)
    assert not wrong
    return visit


@pytest.mark.parametrize("title", ["A correction that holds", "In another world"])
def test_a_storys_rescue_is_prepared_for_its_very_question_and_marks_what_it_says(title):
    visit = story_visit(title)
    rescue = visit.known(visit.question())
    assert rescue.question == visit.question() and verify(rescue) < 1e-4
    recorded, corrected = reel_of(rescue)["arms"]
    assert recorded["lost"] and corrected["landed"] and corrected["fan"]
    assert at_steps(corrected["changed"]) in rescue.summary


@pytest.mark.parametrize(("title", "source"), [("Rules are obeyed", ""), ("When fuel is dear", "less fuel")])
def test_a_story_in_a_window_improves_the_whole_flight_and_bears_out_its_title(title, source):
    visit = story_visit(title)
    explanation = ask(visit.episode, visit.question(), visit.agent)
    flights = replay(explanation)
    assert flights.counterfactual.ending == "landed" and explanation.to_json()["warning"] is None
    assert flights.counterfactual.result().better_than(flights.original.result())
    assert f"by {explanation.gain:.1f}, mostly from {source}" in explanation.summary
    assert (max(explanation.answer.governed) >= 0) == bool(explanation.question.rules)


def test_the_mended_agent_lands_the_flight_that_it_lost():
    visit, mended = (
        story_visit("The mended agent"),
        json.loads((ASSETS / "showcase" / "mended.json").read_bytes()),
    )
    flight = fly(lambda step, _: mended["actions"][step], visit.episode.seed)
    np.testing.assert_allclose(visit.agent(flight.observations), mended["proposed"], atol=1e-6)
    assert (outcome(visit.episode), outcome(flight)) == ("crashed", "landed")


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_sample_comes_with_the_agent_that_flew_it(sample):
    agent = sample_agent(sample)
    for episode in load(ASSETS / "samples" / "lander" / f"{sample}.csv").episodes:
        np.testing.assert_allclose(agent(episode.observations), episode.actions, atol=1e-4)
