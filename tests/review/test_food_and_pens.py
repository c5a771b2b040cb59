from dataclasses import replace

import numpy as np
import pytest
from clinic.pumps import Device

from otherwise.engine import Edit, explain, open_world, reopen, report, save, whatif
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.clinic.events import events, judge
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import simulate_day
from tests.review.conftest import person_on


def day(carbs, boluses):
    patient, (carbs_g, bolus_u) = physiology("adult#006"), np.zeros((2, 200))
    carbs_g[list(carbs)], bolus_u[list(boluses)] = list(carbs.values()), list(boluses.values())
    return simulate_day(patient, carbs_g, np.full(200, patient.basal_u_per_min * 60), bolus_u, 5, 0)


def test_a_snack_is_the_answer_where_the_insulin_is_already_given():
    episode = day({}, {10: 6})
    low = int(np.argmax(episode.true_mgdl < 70))
    answer = explain(episode, (low - 8, low - 2), max_edits=3, change_basal=False)
    (edit,) = answer.to_json()["edits"]
    assert edit["text"].startswith("a snack of") and answer.distance > 0
    truth = day({edit["step"]: edit["carbs_g"]}, {10: 6}).true_mgdl
    shown = answer.counterfactual["glucose"]
    np.testing.assert_allclose(shown, truth[: len(shown)], atol=0.5)
    assert np.sum(truth < 70) < np.sum(episode.true_mgdl < 70)


def test_a_second_helping_after_a_low_is_made_smaller():
    first = int(np.argmax(day({}, {10: 6}).true_mgdl < 70))
    second = first + 6 + int(np.argmax(day({first: 40}, {10: 6}).true_mgdl[first + 6 :] > 80))
    answer = explain(day({first: 40, second: 120}, {10: 6}), (second, second + 2), max_edits=3, max_added_u=0)
    (edit,) = answer.to_json()["edits"]
    assert edit["kind"] == "meal" and edit["carbs_g"] < 120


def test_less_long_acting_insulin_raises_glucose_about_as_it_truly_does():
    person = person_on(Device.PENS)
    episode = person.live(4, 1).episode()
    less = person.therapy.changed([{"kind": "long_acting", "scale": 0.7}])
    answer = whatif(open_world(episode), scale_basal=0.7)
    last = slice(2 * 288, 4 * 288)
    shown = np.nanmean((answer.counterfactual["glucose"] - answer.original["glucose"])[last])
    assert (
        0.5
        < shown / np.nanmean((person.live(4, 1, less).episode().sensor_mgdl - episode.sensor_mgdl)[last])
        < 2
    )
    assert "of long-acting insulin" in answer.summary and "long-acting" in report(answer)


def test_a_night_low_on_pens_is_answered_with_a_smaller_long_acting_dose(tmp_path):
    person = person_on(Device.PENS)
    episode = person.live(4, 1).episode()
    row = int(np.flatnonzero(episode.long_acting_u)[1])
    glucose, quiet = episode.sensor_mgdl.copy(), slice(row - 12, row + 120)
    glucose[quiet] = np.interp(np.arange(132), (0, 60, 100, 132), (130, 60, 55, 110))
    fasting = {name: getattr(episode, name).copy() for name in ("bolus_u", "carbs_g")}
    for series in fasting.values():
        series[quiet] = 0
    world = open_world(replace(episode, sensor_mgdl=glucose, **fasting))

    low = next(event for event in events(world.episode) if event.low and row < event.start < row + 60)
    answer = explain(world, judge(world, low).window, max_edits=3, low=low.low, size=9)
    (edit,) = answer.to_json()["edits"]
    assert (edit["kind"], edit["step"]) == ("long_acting", row)
    assert edit["units"] % 0.5 == 0 and 0.65 < edit["units"] / episode.long_acting_u[row] < 1
    own = Edit(part="long_acting", start=row, stop=row + 1, value=edit["units"])
    again = explain(world, kind="whatif", edits=[own]).counterfactual["glucose"]
    shown = answer.counterfactual["glucose"]
    np.testing.assert_allclose(shown, again[: len(shown)], atol=0.1)
    save(answer, tmp_path / "saved.json")
    assert reopen(tmp_path / "saved.json").summary.startswith(edit["text"])


@pytest.mark.parametrize(
    ("kind", "by_12_h"), [("NPH", (0.8, 0.9)), ("glargine", (0.4, 0.55)), ("degludec", (0.15, 0.3))]
)
def test_a_changed_dose_is_released_whole_at_its_own_pace(life, kind, by_12_h):
    episode = life.episode()
    taken = 20.0 * (np.arange(episode.steps) == 0)
    pens = replace(episode, long_acting_u=taken, long_acting_kind=np.where(taken, kind, ""))
    released_u = (
        long_acting.more_u_per_h(pens, [Edit(part="long_acting", start=0, stop=1, value=21)]).cumsum() / 12
    )
    assert released_u[-1] == pytest.approx(1, abs=1e-3) and by_12_h[0] < released_u[144] < by_12_h[1]
