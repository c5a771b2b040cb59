"""What an episode keeps beside its series, and what its receipt says of it."""

import json
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter, ValidationError

from benchmarks import exports
from otherwise.engine import File, load
from otherwise.engine.clinic.units import MGDL
from otherwise.engine.worlds.glucose.clinic.events import events, pattern
from otherwise.engine.worlds.glucose.clinic.tables import consensus_table
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from tests.conftest import ROOT

DIARY = exports.diary(2)
STORE = TypeAdapter(GlucoseEpisode)


def looper():
    entries, treatments, _ = exports.nightscout(DIARY)
    day = {
        "timezone": exports.ZONE,
        "basal": [{"time": "00:00", "value": 1}, {"time": "06:00", "value": 2}],
        "sens": [{"time": "00:00", "value": 5}, {"time": "08:00", "value": 2.5}],
        "carbratio": 12,
        "target_low": 5,
        "target_high": 7,
    }
    pen = {"eventType": "", "created_at": "2025-05-12T00:00Z", "insulin": 9}
    pen["insulinInjections"] = '[{"insulin": "Tresiba", "units": 9}]'
    more = [{"store": {"Day": day}, "units": "mmol", "startDate": "2025-01-01"}], [pen]
    return load(entries, treatments, *(File("more", json.dumps(each).encode()) for each in more))


def test_schedules_are_kept_row_by_row():
    episode, hour = looper().episode(), DIARY.time.dt.hour
    np.testing.assert_allclose(episode.scheduled_basal_u_per_h, np.where(hour < 6, 1, 2))
    np.testing.assert_allclose(episode.scheduled_sensitivity_mgdl_per_u, np.where(hour < 8, 90.08, 45.04))
    np.testing.assert_allclose(episode.scheduled_carb_ratio_g_per_u, 12)
    np.testing.assert_allclose(episode.scheduled_target_mgdl, 6 * 18.016)
    assert episode.long_acting_kind[episode.long_acting_u > 0].tolist() == ["degludec"]
    assert (episode.insulins, episode.clock) == (("Tresiba",), "wearer")


def test_an_episode_is_stored_whole_and_checked():
    episode = looper().episode()
    stored = STORE.dump_json(episode)
    for field in fields(episode):
        np.testing.assert_equal(
            getattr(STORE.validate_json(stored), field.name), getattr(episode, field.name)
        )
    with pytest.raises(ValidationError):
        STORE.validate_json(stored.replace(b"degludec", b"water"))
    released = json.loads((ROOT / "tests/formats/1/glucose.json").read_text())["reopen"]["episode"]
    assert STORE.validate_python(released).scheduled_sensitivity_mgdl_per_u is None


def test_days_without_a_long_acting_dose_are_not_called_known():
    diary = exports.diary(10).assign(basal_u_per_h=np.nan, long_acting_u=0)
    diary.loc[[0, 288 + 24, 2 * 288, 6 * 288, 7 * 288, 8 * 288, 9 * 288], "long_acting_u"] = 20
    recording = load(diary)
    assert np.unique(np.flatnonzero(recording.episode().long_acting_assumed) // 288).tolist() == [3, 4, 5]
    assert recording.receipt.facts["Basal known"].startswith("for 70% of the period")
    assert not load(DIARY).episode().long_acting_assumed.any()


def test_there_is_one_mean_where_some_hours_have_a_reading_a_minute():
    minutes = np.r_[0:600:5, 600:660]
    times = pd.Timestamp("2025-05-12") + pd.to_timedelta(minutes, unit="min")
    recording = load(pd.DataFrame({"time": times, "glucose_mgdl": np.where(minutes < 600, 100, 250)}))
    assert recording.receipt.totals["mean_glucose_mgdl"] == 150
    assert consensus_table(recording.episode(), MGDL)["Mean"][""] == "150 mg/dL"


def test_times_of_day_from_a_sensor_without_a_zone_are_said_to_be_in_utc():
    entries, _, profile = exports.nightscout(DIARY)
    for files, said in (([entries], True), ([entries, profile], False)):
        episode = load(files).episode()
        assert ("in UTC" in pattern(episode, events(episode))) == said


def test_no_sentence_of_a_receipt_holds_a_glucose_value():
    odd = DIARY.assign(glucose_mgdl=["Low", 5000, *DIARY.glucose_mgdl[2:]])
    for receipt in (load(odd).receipt, looper().receipt):
        assert not re.search(r"\d (mg|mmol)", str([receipt.facts, receipt.left_out]))
