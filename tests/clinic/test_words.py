"""What is said beside a chart agrees with the chart."""

import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from otherwise.engine import Edit, File, explain, open_world, reopen, report
from otherwise.engine.cli import app
from otherwise.engine.clinic.units import MGDL, MMOL
from otherwise.engine.files import ASSETS
from otherwise.engine.saved import to_bytes
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic import notes
from otherwise.engine.worlds.glucose.clinic.events import apart, ranked
from otherwise.engine.worlds.glucose.clinic.tables import before_and_after, consensus_table
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure

DINNER = 220, 244


def with_bolus(world, step, units, window=None):
    edit = Edit(part="bolus", start=step, stop=step + 1, value=world.episode.bolus_u[step] + units)
    return explain(world, window, kind="whatif", edits=[edit])


def test_a_sentence_is_made_in_either_unit(sample_world):
    answer = explain(sample_world("missed-bolus"), (250, 270), max_edits=1)
    lowest = answer.answer.tail["glucose"].min()
    assert words.summary(answer, MMOL).endswith(
        f"less above 10.0 mmol/L, lowest value {lowest / 18.016:.1f} mmol/L."
    )
    assert words.summary(answer, MGDL).endswith(f"less above 180 mg/dL, lowest value {lowest:.0f} mg/dL.")


def test_the_stated_drop_is_the_one_that_the_chart_shows(twin_world):
    for step in (30, 230):
        tried = with_bolus(twin_world, step, 0.2)
        drop = np.max(tried.original["glucose"] - tried.counterfactual["glucose"]) / 0.2
        stated = re.search(r"about (\d+) mg/dL at this time", " ".join(notes.assumptions(tried)))[1]
        assert float(stated) == pytest.approx(drop, abs=1)


def test_the_lowest_value_counts_the_periods_first_reading(sample_world):
    answer = explain(sample_world("missed-bolus"), (256, 276), max_distance=0.3)
    lowest = f"{answer.counterfactual['glucose'][256:].min():.0f} mg/dL"
    assert answer.counterfactual["glucose"][256:].argmin() == 0
    assert (
        f"lowest value {lowest}" in answer.summary
        and before_and_after(answer, MGDL)["Lowest"]["After"] == lowest
    )


def test_a_sentence_names_what_was_gained_beside_what_was_lost(sample_world):
    answer = explain(sample_world("child"), (0, 20))

    def effect(after):
        tail, original = {"glucose": np.array(after)}, {"glucose": np.array([50.0, 50, 60, 178])}
        return words._effect(
            replace(answer, original=original, answer=replace(answer.answer, tail=tail)), MGDL
        )

    assert effect([50.0, 56, 60, 182]) == (
        "3 min less below 54 mg/dL, 3 min more above 180 mg/dL, lowest value 50 mg/dL"
    )
    assert effect([52.0, 53, 60, 182]) == (
        "3 min more above 180 mg/dL, lowest value 52 mg/dL in place of 50 mg/dL"
    )


def test_a_low_at_the_bands_edge_is_called_that(twin_world):
    warnings = (notes.low_warning(with_bolus(twin_world, 230, units)) for units in np.arange(1, 30, 0.5))
    assert next(warning for warning in warnings if warning and "falls" in warning).startswith(
        "This risks a low: at the band's lower edge, glucose falls to "
    )


def test_unknown_insulin_after_the_window_is_said(twin_world):
    rates = twin_world.episode.basal_u_per_h.copy()
    rates[260:296] = np.nan
    episode = replace(twin_world.episode, basal_u_per_h=rates)
    answer, said = explain(episode, DINNER), "For 3 h of these hours the insulin is not known"
    assert said in words.footnotes(answer)[0] and said in report(answer)
    assert notes.caveats(explain(twin_world, DINNER)) == []


def test_a_report_is_dated_by_its_first_change(twin_world):
    own = with_bolus(twin_world, 290, 1, (280, 295))
    assert "What if? Tuesday 03 March 2026" in report(own)


def test_a_change_among_other_boluses_keeps_its_label(twin_world):
    crowded = twin_world.episode.bolus_u.copy()
    crowded[[226, 228, 232, 234]] = 1
    world = open_world(replace(twin_world.episode, bolus_u=crowded))
    figure = comparison_figure(with_bolus(world, 230, 1.35 - crowded[230]))
    assert "<b>1.35 U</b>" in [text for trace in figure["data"] for text in trace.get("text", [])]


def test_a_blip_gets_no_credit_for_the_high_that_follows(twin_world):
    readings = twin_world.episode.sensor_mgdl.copy()
    high = 500 + int(np.argmax(readings[500:] > 181))
    readings[high - 9 : high] = [181] * 3 + [175] * 6
    found = {
        event.start: event for event in ranked(open_world(replace(twin_world.episode, sensor_mgdl=readings)))
    }
    assert 0 <= found[high - 9].gain < found[high].gain / 10


def test_the_table_says_why_there_is_no_gmi_and_shows_a_near_miss(twin_world):
    steps = np.arange(20 * 288)
    times = twin_world.episode.times[0] + steps * np.timedelta64(5, "m")
    episode = replace(twin_world.episode, times=times, sensor_mgdl=np.where(steps % 2, 125.6, 74.4))
    assert consensus_table(episode, MGDL)["Variability"][""] == "26%" and apart(episode) is None
    readings = np.where(steps % 2, 136.3, 63.7)
    readings[288 : 18 * 288] = np.nan
    table = consensus_table(holed := replace(episode, sensor_mgdl=readings), MGDL)
    assert table["Variability"] == {"": "36.3%", "Adult target": "✗ at most 36%"}
    assert table["GMI"]["Adult target"] == "needs 70% worn"
    assert apart(holed).startswith("After 02 Mar 2026 there is no reading for 17 days.")


def test_a_saved_explanation_keeps_its_view(sample_world):
    answer = replace(explain(sample_world("child"), (240, 260)), view={"unit": "mmol/L"})
    assert reopen(File("saved.json", to_bytes(answer))).view == {"unit": "mmol/L"}


def test_a_long_acting_dose_that_is_assumed_is_said(twin_world):
    episode, doses = twin_world.episode, np.zeros(twin_world.episode.steps)
    doses[[0, 288, 576, 1152, 1440, 1728]] = 24 * episode.basal_u_per_h[0]  # none on the fourth day
    world = open_world(replace(episode, basal_u_per_h=0 * doses, long_acting_u=doses))
    said = [notes.NO_LONG_ACTING in report(explain(world, (start, start + 12))) for start in (400, 1000)]
    assert said == [False, True]


def test_the_command_says_back_how_it_was_understood():
    asked = ["--window", "12:30", "--rule", "glucose < 45 -> 0", "--rule", "hour < 0.7 -> recorded"]
    printed = CliRunner().invoke(app, ["explain", str(ASSETS / "samples/glucose/child.csv"), *asked]).output
    assert "The window is 54 min from Mon 02 Mar, 00:36.\nSteps 12:30" in printed
    assert printed.count("never acts") == 1 and 'The rule "glucose < 45 -> 0" never acts here.' in printed
