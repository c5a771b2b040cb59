import gymnasium
import numpy as np
import pytest
from playwright.sync_api import expect

from otherwise.engine import InputError, audit, fly, load_agent, reopen, verify
from otherwise.engine.auditing import diagnosis, patterns
from otherwise.engine.auditing.cases import explain_row
from otherwise.engine.auditing.journal import read_diagnosis, typical_path
from otherwise.engine.repairing.playing import play
from otherwise.engine.worlds.lander.recorder import to_table
from otherwise.engine.worlds.lander.repair import task as lander_task
from otherwise.engine.worlds.lander.world import LanderWorld
from tests.repairing import flawed

SEEDS = 40


@pytest.fixture(scope="module")
def flights():
    return [fly(load_agent(flawed.lopsided, "lander"), seed) for seed in (0, 3)]


@pytest.fixture(scope="module")
def diagnosed(flights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnosed")
    (folder / "flights.csv").write_text(to_table(flights))
    agents = {"agent": f"{flawed.__file__}:lopsided", "against": flawed.pilot}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diagnosis, "EPISODES", SEEDS)
        patch.setattr(diagnosis, "RETRIES", 12)
        rows = audit(folder, out=folder, workers=1, **agents).to_pylist()
    return read_diagnosis(folder), rows, folder


def meets(pattern, seen):
    """The words of a pattern, read as rules."""
    ends = {"start": [0, 1], "pass y = 0.5": seen[:, 1] < 0.5, "touch down": seen[:, 6:].any(axis=1)}
    for moment, condition in (clause.split(" with ") for clause in pattern.split(", and ")):
        rulebook = LanderWorld.rulebook([f"{condition} -> recorded"])
        if not (any(ends[moment]) and rulebook.holds(0, seen[np.argmax(ends[moment]) - 1])):
            return False
    return True


def test_a_planted_flaw_is_found_with_counts_that_stock_gymnasium_gives(diagnosed):
    group, env, flown = diagnosed[0].groups[0], gymnasium.make("LunarLander-v3", continuous=True), []
    assert group.ending == "crashed" and group.pattern and group.new.failures >= 0.75 * group.new.episodes
    for seed in range(diagnosis.FIRST_SEED + SEEDS, diagnosis.FIRST_SEED + 2 * SEEDS):
        seen, over = [env.reset(seed=seed)[0]], False
        while not over:
            after, reward, *ends, _ = env.step(np.float32(flawed.lopsided(seen[-1][None])[0]))
            seen, over = [*seen, after], any(ends)
        flown.append((meets(group.pattern, np.array(seen[:-1])), bool(reward == -100 and abs(after[0]) < 1)))
    counts = [flown.count((there, True)) for there in (True, False)]
    assert [group.new.failures, group.new.failures_elsewhere] == counts
    assert group.new.episodes == sum(there for there, _ in flown) == SEEDS - group.new.episodes_elsewhere
    assert group.luck <= 0.25 and "Bad policy" in group.evidence


def test_every_failure_is_in_one_group(diagnosed):
    found = diagnosed[0]
    assert sum(group.new.failures for group in found.groups) == found.agent.rate.failures
    assert sum(group.recorded.failures for group in found.groups) == found.recorded_failures == 1


def test_another_agent_is_compared_on_the_same_seeds(diagnosed):
    found, rival = diagnosed[0], diagnosed[0].rival
    assert rival.mends - rival.breaks == found.agent.rate.failures - rival.trial.rate.failures
    assert rival.mends == sum(group.rival_successes for group in found.groups)
    assert "pilot fails less often" in found.comparison


def test_a_groups_typical_flight_is_saved_with_its_correction(diagnosed):
    found, _, folder = diagnosed
    typical = reopen(typical_path(folder, 0))
    assert typical.answer.details["ending"]["original"] == "crashed" and verify(typical) < 1e-4
    assert typical.summary.startswith(found.groups[0].correction) and "holds" in typical.answer.details


def test_code_that_a_table_names_is_not_run(diagnosed):
    assert all(row["better_with"] in (None, "agent") and not row["error"] for row in diagnosed[1])
    with pytest.raises(InputError, match="never run from a saved file"):
        explain_row(diagnosed[1][0])


def test_the_page_shows_the_groups_and_opens_a_typical_flight(page, diagnosed):
    found, _, folder = diagnosed
    page.goto("/audit")
    page.get_by_label("Folder for the results", exact=True).fill(str(folder))
    page.get_by_role("button", name="Open finished results").click()
    expect(page.locator(".say.answer").first).to_have_text(found.headline)
    expect(page.get_by_text(found.groups[0].evidence)).to_be_visible()
    page.get_by_role("button", name="See it corrected").first.click()
    page.wait_for_url("**/lander*")
    expect(page.locator(".say").get_by_text(found.groups[0].correction[:30])).to_be_visible()


def test_an_agent_that_made_none_of_the_episodes_is_refused(flights, tmp_path):
    (tmp_path / "flights.csv").write_text(to_table(flights[:1]))
    with pytest.raises(InputError, match="did not make this recording"):
        audit(tmp_path, out=tmp_path, agent=lambda seen: -flawed.pilot(seen))
    with pytest.raises(InputError, match="Give the agent"):
        audit(tmp_path, out=tmp_path, against=flawed.pilot)


def test_other_noise_keeps_the_start(flights):
    played = play(lander_task(flights, {}), flawed.pilot, [7, 7], exact=True, keep=True, other_noise=True)
    one, other = (played.steps.observations[played.rows(n)] for n in range(2))
    assert (one[0] == other[0]).all() and (one[60] != other[60]).any()


def test_two_planted_conditions_are_found_and_chance_patterns_are_seldom_confirmed():
    rng = np.random.default_rng(0)
    features, others = rng.uniform(-1, 1, (2, 300, 2, 3))
    pattern = patterns.best_pattern(features, (features[:, 0, 1] > 0) & (np.abs(features[:, 1, 2]) < 0.5))
    assert {(part.moment, part.signal, part.absolute, part.above) for part in pattern} == {
        (0, 1, False, True),
        (1, 2, True, False),
    }
    assert sorted(part.threshold for part in pattern) == pytest.approx([0, 0.5], abs=0.1)
    by_chance = [patterns.best_pattern(features, rng.random(300) < 0.2) for _ in range(20)]
    assert (
        sum(patterns.confirmed(patterns.holds(own, others), rng.random(300) < 0.2) for own in by_chance) <= 1
    )
    assert any(by_chance)
