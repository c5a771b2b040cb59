import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otherwise.engine.clinic.units import MMOL
from otherwise.engine.worlds.glucose.clinic.consensus import PROFILE_HOURS, figures, profile
from otherwise.engine.worlds.glucose.clinic.events import events, pattern, ranked
from otherwise.engine.worlds.glucose.clinic.tables import consensus_table, percent
from otherwise.engine.worlds.glucose.clinic.windows import is_long
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import random_day
from otherwise.engine.worlds.glucose.episode import hour_of_day
from otherwise.engine.worlds.glucose.figures.axes import clock_axis
from otherwise.engine.worlds.glucose.figures.calendar import calendar_figure


def test_figures_follow_the_consensus_definitions():
    read = figures(np.array([53, 54, 69, 70, 180, 181, 250, 251, 100, 100, np.nan]))
    assert read.percents == (10, 20, 40, 20, 10)
    assert read.gri == 100  # 30 + 48 + 16 + 16, capped
    assert figures(np.array([60.0, 200] + [100] * 8)).gri == pytest.approx(2.4 * 10 + 0.8 * 10)
    assert (read.lowest_mgdl, read.mean_mgdl, read.coverage) == (53, pytest.approx(130.8), 10 / 11)
    assert figures(np.array([np.nan])) is None


def test_the_limits_in_mmol_fall_in_the_same_ranges_as_in_mgdl():
    assert figures(MMOL.mgdl * np.array([2.9, 3.0, 3.8, 3.9, 10.0, 10.1, 13.9, 14.0, 6, 6])).percents == (
        10,
        20,
        40,
        20,
        10,
    )


def test_gmi_needs_fourteen_days_and_most_readings():
    assert figures(np.full(10, 154.0)).gmi_percent(14) == pytest.approx(7.0, abs=0.01)
    assert figures(np.full(10, 154.0)).gmi_percent(13) is None
    assert figures(np.array([154.0, np.nan])).gmi_percent(14) is None


def test_a_little_time_low_is_never_shown_as_none():
    assert [percent(share) for share in (0, 0.01, 3.96, 69.6)] == ["0%", "0.1%", "4.0%", "70%"]


def test_the_profile_follows_the_time_of_day_across_midnight(twin_world):
    times = twin_world.episode.times
    median = profile(times, 150 + 50 * np.sin(hour_of_day(times) * np.pi / 12))[2]
    assert median == pytest.approx(150 + 50 * np.sin(PROFILE_HOURS * np.pi / 12), abs=1)


def test_an_event_lasts_fifteen_minutes_and_ends_after_fifteen(with_readings):
    readings = np.full(288, 120.0)
    readings[10:12] = 50  # too short
    readings[30:33], readings[35:38] = 65, 60  # ten minutes apart: one low
    readings[41:44] = 68  # fifteen minutes later: another
    readings[230:260] = 260
    episode = with_readings(readings)
    found = sorted(events(episode), key=lambda event: event.start)
    assert [(e.kind, e.start, e.stop, e.extreme_mgdl) for e in found] == [
        ("low", 30, 38, 60),
        ("low", 41, 44, 68),
        ("high", 230, 260, 260),
    ]
    said = "86% in range. Highs mostly in the evening, lows mostly at night, by the device's clock."
    assert pattern(episode, found) == said


@given(st.lists(st.sampled_from([45.0, 120.0, 300.0, np.nan]), min_size=1, max_size=40))
def test_any_readings_have_an_overview(with_readings, readings):
    episode = with_readings(np.array(readings))
    assert all(event.stop - event.start >= 3 for event in events(episode))
    assert "nan" not in pattern(episode, events(episode)) + str(consensus_table(episode, MMOL))


@pytest.mark.parametrize(
    ("sample", "kind", "cause"), [("missed-bolus", "high", 250), ("night-low", "low", 420)]
)
def test_the_first_event_opens_on_its_cause(sample_world, sample, kind, cause):
    found = ranked(sample_world(sample))
    assert found[0].kind == kind
    assert found[0].window[0] <= cause < found[0].window[1]
    assert [event.gain for event in found] == sorted((event.gain for event in found), reverse=True)


def test_the_calendar_puts_each_day_under_its_weekday(twin_world):
    cells = calendar_figure(twin_world.episode)["data"][0]
    assert list(cells["x"]) == list(range(7))  # 2 March 2026 is a Monday


def test_the_axis_reads_as_a_clock_that_jumps():
    times = np.datetime64("2026-03-29T00:00") + np.array([0, 30, 60, 90, 180, 210, 240]).astype("m8[m]")
    axis = clock_axis(100, times, 30, 10)
    assert dict(zip(axis["ticktext"], axis["tickvals"], strict=True)) == {
        "00:00": 100,
        "01:00": 102,
        "03:00": 104,
        "04:00": 106,
    }


def test_two_whole_days_with_their_closing_row_are_shown_whole():
    two_days = random_day(physiology("adult#001"), np.random.default_rng(0), days=2)
    assert two_days.steps == 961 and not is_long(two_days)
    assert is_long(random_day(physiology("adult#001"), np.random.default_rng(0), days=3))
