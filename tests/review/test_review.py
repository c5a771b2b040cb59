import json
from dataclasses import replace

import numpy as np
import pytest
from clinic.causes import cause
from clinic.people import LEAD
from clinic.pumps import Device
from hypothesis import given
from hypothesis import strategies as st

from otherwise.engine import Change, InputError, compare, follow_up, handout, load, open_world, review
from otherwise.engine.clinic.units import MMOL
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.reactions.playing import STANDING
from otherwise.engine.worlds.glucose.review import therapy, words
from otherwise.engine.worlds.glucose.review.changes import HOURS, LIMITS, neutral, sizes, with_sizes
from otherwise.engine.worlds.glucose.review.period import settings_changed
from otherwise.engine.worlds.glucose.review.reviewing import Reviewer
from otherwise.engine.worlds.glucose.review.weeks import Weeks
from otherwise.engine.worlds.glucose.settings import Settings
from tests.review.conftest import person_on


def as_listed(result):
    return result.to_json()["changes"]


def test_the_planted_fault_is_found_and_the_changes_hold_on_new_weeks(overdosed, reviewed):
    assert sizes(reviewed.changes, "meal_insulin")[13] < 0.9
    assert len(reviewed.changes) <= 5 and all(reviewed.checks[change].passed for change in reviewed.changes)
    before, after = (
        overdosed.live(56, 2, own).outcome() for own in (None, overdosed.therapy.changed(as_listed(reviewed)))
    )
    assert after["cost"] < before["cost"] - 0.3 and after["under 70"] < before["under 70"]
    assert reviewed.gain > 0 and reviewed.more_treated < 0


def test_no_change_gives_the_recording(world):
    result = review(world, changes=[])
    np.testing.assert_array_equal(result.after_mgdl, world.episode.sensor_mgdl)
    assert result.gain == result.more_treated == 0
    assert all(own.low == own.before == own.after == own.high for own in result.figures.values())


@pytest.mark.parametrize(
    ("device", "change"),
    [
        (Device.PENS, {"kind": "long_acting", "scale": 0.7}),
        (Device.PROJECTING, {"kind": "basal", "scale": 0.7}),
    ],
)
def test_an_own_change_moves_mean_glucose_as_it_truly_does(device, change):
    person = person_on(device)
    lives = [person.live(6, 1, own) for own in (None, person.therapy.changed([change]))]
    true_rise = np.nanmean(lives[1].episode().sensor_mgdl - lives[0].episode().sensor_mgdl)
    mean = review(lives[0].episode(), changes=[change]).figures["mean_mgdl"]
    assert 0.5 < (mean.after - mean.before) / true_rise < 2


def test_settings_are_inferred_from_the_doses_and_can_be_corrected(overdosed, world, reviewed):
    inferred = {kind: setting.values[::2] for kind, setting in reviewed.therapy.items()}
    np.testing.assert_allclose(inferred["basal"], overdosed.therapy.basal_u_per_h, atol=0.05)
    np.testing.assert_allclose(inferred["meal_insulin"], overdosed.therapy.carb_ratio, rtol=0.15)
    lunch = Change(kind="meal_insulin", scale=1.2, from_hour=11, to_hour=16)
    corrected = review(world, changes=[lunch], now={"carb_ratio": "00:00 15, 11:00 12"})
    told = "Carb ratio, lunch: 20% more insulin (1 U for 10 g, in place of 12)."
    assert words.sentence(lunch, corrected.therapy) == told


def test_locks_limits_and_rules_hold(world, reviewed):
    assert {
        change.kind
        for change in review(world, locked=["meal_insulin"], settings={"change_basal": False}).changes
    } <= {
        "correction_insulin",
        "meal_timing",
    }
    more = [{"kind": "meal_insulin", "scale": 1.3}]
    free, capped = (review(world, changes=more, settings=own) for own in ({}, {"max_bolus_u": 2}))
    assert capped.more_insulin_u < 0 < free.more_insulin_u
    assert [tone for _, tone in words.lines(free)][:2] == ["answer", "warning"]
    ruled = review(world, changes=more, rules=["hour >= 0 -> recorded"])
    np.testing.assert_array_equal(ruled.after_mgdl, world.episode.sensor_mgdl)


def test_a_closed_loop_reacts_within_the_limits():
    weeks = Weeks(open_world(person_on(Device.PROJECTING).live(6, 1).episode()))
    actions = weeks.world.actions
    most_u_per_h, most_u = np.quantile(actions[:, 0], 0.7), np.median(actions[actions[:, 1] > 0, 1])

    def delivered(**limits):
        asked = weeks.asking({}, Settings(**limits))
        return asked.play(actions[None] * [1, 0.5, 1], np.zeros((1, len(actions)), STANDING)).delivered[0]

    assert (delivered().max(axis=0)[:2] > (most_u_per_h, most_u)).all()
    held = delivered(max_basal_u_per_h=most_u_per_h, max_bolus_u=most_u)
    assert (held.max(axis=0)[:2] <= (most_u_per_h + 1e-9, most_u + 1e-9)).all()


def test_a_setting_that_the_loop_ignores_is_not_offered(world):
    def kinds(**fields):
        other = object.__new__(type(world))
        vars(other).update(vars(world), episode=replace(world.episode, **fields))
        other.imputed = type(world.imputed)(other.episode)
        return Reviewer(other).kinds()

    assert "basal" in kinds(device="t:slim X2 Control-IQ", closed_loop=True)
    assert kinds(device="MiniMed 780G", closed_loop=True) == ["meal_insulin", "meal_timing"]
    assert "basal" in kinds(device="MiniMed 780G", closed_loop=True, automated=np.zeros(world.steps))


def test_most_causes_are_the_true_ones(overdosed):
    careless = replace(overdosed, therapy=overdosed.best, habits=overdosed.habits._replace(unbolused=0.4))
    life = careless.live(7, 1)
    counts = Reviewer(open_world(life.episode())).causes.counts
    assert counts[0].cause == "missed bolus" and counts[0].hours_saved > 0
    cases = [case for count in counts for case in count.cases]
    right = [
        cause(life, LEAD + case.event.start, LEAD + case.event.stop) == case.slip.cause for case in cases
    ]
    assert len(right) >= 5 and np.mean(right) >= 0.7


def test_too_few_days_and_bad_questions_say_why(world):
    short = review(ASSETS / "samples" / "glucose" / "child.csv")
    assert short.changes == () and "needs 5 days" in short.reason and short.reason in handout(short)
    for question, message in [
        ({"changes": [{"kind": "basal", "scale": 2}]}, "from 0.7 to 1.2"),
        ({"changes": [{"kind": "long_acting", "scale": 0.9}]}, "gives none of this person's insulin"),
        (
            {
                "changes": [
                    {"kind": "basal", "scale": 0.9},
                    {"kind": "basal", "scale": 0.8, "from_hour": 22, "to_hour": 2},
                ]
            },
            "same hours",
        ),
        ({"now": {"carb_ratio": "12,5 g"}}, "decimal point"),
        ({"now": {"basal": 80}}, "from 0.01 to 15"),
        ({"first_day": "2001-01-01", "last_day": "2001-01-14"}, "holds nothing"),
    ]:
        with pytest.raises(InputError, match=message):
            review(world, **question)


@given(st.lists(st.sampled_from([0.8, 1.0, 1.2]), min_size=24, max_size=24))
def test_hourly_sizes_become_changes_that_give_them_back(hourly):
    np.testing.assert_array_equal(sizes(with_sizes((), "basal", np.array(hourly)), "basal"), hourly)


@given(st.sampled_from(list(therapy.TYPED)), st.floats(0, 1), st.floats(0, 1))
def test_a_dialled_change_is_within_limits_and_is_the_ratio_of_its_values(kind, where, size):
    name, least, most = therapy.TYPED[kind]
    setting = therapy.given(name, f"{least * (most / least) ** where:.2f}")
    change = setting.dialled(Change.of(kind, np.interp(size, (0, 1), LIMITS[kind])))
    if change.scale != 1:
        ((_, old, new),) = setting.rewritten(change)
        assert change.scale == pytest.approx(old / new if kind in therapy.INVERSE else new / old, abs=1e-3)


def test_the_next_visit_sees_what_was_followed_and_what_is_chance(overdosed, world, tmp_path):
    made, skipped = ({"kind": kind, "scale": 0.7} for kind in ("meal_insulin", "basal"))
    (saved := tmp_path / "review.json").write_text(
        json.dumps(review(world, changes=[made, skipped]).to_json())
    )
    later = overdosed.live(7, 5, overdosed.therapy.changed([made])).episode()
    since = follow_up(replace(later, times=later.times + np.timedelta64(30, "D")), saved)
    assert [text.split(". ")[-1] for text in words.followed(since)] == [
        "The doses show it.",
        "The doses do not show it.",
    ]
    with pytest.raises(InputError, match="Add the days since"):
        follow_up(world, saved)

    sensor = world.episode.sensor_mgdl
    halves = ("2026-03-02", "2026-03-06"), ("2026-03-07", "2026-03-11")
    for rise, chance in ((2, True), (60, False)):
        readings = np.append(sensor[:1440], np.roll(sensor[:1440], 288) + rise)
        sensor_only = replace(
            world.episode, sensor_mgdl=readings, bolus_u=sensor * np.nan, basal_u_per_h=sensor * np.nan
        )
        assert compare(sensor_only, *halves).figures["mean_mgdl"].could_be_chance == chance


def test_the_day_on_which_a_setting_changed_is_found(world):
    ratios = np.where(np.arange(world.steps) < 4 * 288 + 150, 12.0, 10.0)
    assert list(map(str, settings_changed(replace(world.episode, scheduled_carb_ratio_g_per_u=ratios)))) == [
        "2026-03-06"
    ]


def test_the_page_to_hand_over_is_one_sheet(reviewed, browser):
    page = browser.new_page()
    page.set_content(handout(reviewed, MMOL))
    text = page.inner_text("body")
    assert "mg/dL" not in text and all(words.title(change) in text for change in reviewed.changes)
    assert reviewed.causes.counts[0].cause.capitalize() in text
    assert page.pdf(format="Letter").count(b"/Type /Page\n") == 1
    page.close()


def test_the_command_keeps_its_contract(life, reviewed, command, tmp_path):
    (log := tmp_path / "log.csv").write_text(life.table())
    printed = command("review", log, "--save", tmp_path / "review.json")
    assert printed["seconds"] > 0 and [c["kind"] for c in printed["changes"]] == [
        c.kind for c in reviewed.changes
    ]
    assert json.loads((tmp_path / "review.json").read_text()) == printed


def test_a_real_log_that_is_low_in_the_early_morning_gets_less_insulin_then_and_never_more(outside_data):
    result = review(open_world(load(outside_data / "devices" / "tidepool" / "export.csv")))
    moves = np.array(
        [
            sizes(result.changes, kind) - neutral(kind)
            for kind in ("basal", "meal_insulin", "correction_insulin")
        ]
    )
    assert moves[0, (HOURS >= 1) & (HOURS < 6)].mean() < 0
    assert moves[:, HOURS < 7].max() <= 0
    assert result.figures["low_percent"].after < result.figures["low_percent"].before
