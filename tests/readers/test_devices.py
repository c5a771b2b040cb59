"""Every device's export of one diary gives that diary back; public samples give their known totals."""

import json
import re

import numpy as np
import pytest

from benchmarks import exports
from otherwise.engine import File, InputError, load
from otherwise.engine.readers import AmbiguousDates

DIARY = exports.diary(2)


@pytest.mark.parametrize("export", exports.PUMPS + exports.PENS)
def test_an_export_gives_the_diary_back(export):
    files = [File(f"{number}.bin", file.content) for number, file in enumerate(export(DIARY))]
    episode = load(*files).episode()
    assert episode.step_min == 5
    np.testing.assert_array_equal(episode.times, DIARY.time)
    np.testing.assert_allclose(episode.sensor_mgdl, DIARY.glucose_mgdl)
    np.testing.assert_allclose(episode.bolus_u, DIARY.bolus_u)
    np.testing.assert_allclose(episode.carbs_g, DIARY.carbs_g)
    if export in exports.PENS:
        assert not episode.basal_u_per_h.any()
        assert np.nansum(episode.long_acting_u) == 40
    else:  # a rate without a duration is unknown after the last row
        np.testing.assert_allclose(episode.basal_u_per_h[:-1], DIARY.basal_u_per_h[:-1])
        assert episode.closed_loop
    if export.__name__.startswith(("tidepool", "nightscout", "carelink", "tandem", "diatrend")):
        assert episode.pump_sensitivity_mgdl_per_u == pytest.approx(exports.SENSITIVITY_MGDL)
    assert episode.weight_kg == (64 if export is exports.replaybg else None)


def test_public_samples_give_their_totals(outside_data):
    folder = outside_data / "devices"
    for sample, expected in json.loads((folder / "expected.json").read_text()).items():
        totals = load(*(folder / name for name in expected["files"])).receipt.totals
        for name, total in totals.items():
            assert total == (expected[name] and pytest.approx(expected[name], rel=0.002)), (sample, name)


def morning(*treatments, zone="UTC"):
    """Hourly means of basal from 04:00 to 08:00 UTC, under a schedule of 1 U/h, and 2 U/h from 06:00."""
    entries = [
        {"sgv": 100, "dateString": f"2025-05-12T{4 + n // 12:02}:{n % 12 * 5:02}:00Z"} for n in range(48)
    ]
    meals = [{"eventType": "Meal", "at": at, "carbs": 20, "insulin": 1} for at in ("04:00", "07:50")]
    records = [record | {"created_at": f"2025-05-12T{record['at']}:00Z"} for record in (*meals, *treatments)]
    files = [File("e", json.dumps(entries).encode()), File("t", json.dumps(records).encode())]
    return load(*files, exports.nightscout_profile(zone)).episode().basal_u_per_h.reshape(4, 12).mean(axis=1)


def temp(at, duration, **amount):
    return {"eventType": "Temp Basal", "at": at, "duration": duration, **amount}


@pytest.mark.parametrize(
    ("treatments", "hourly"),
    [
        ([], [1, 1, 2, 2]),
        ([temp("05:00", 30, absolute=0)], [1, 0.5, 2, 2]),
        ([temp("05:00", 120, absolute=3), temp("05:30", 30, rate=0)], [1, 1.5, 2, 2]),
        ([temp("05:00", 120, absolute=3), temp("06:00", 0)], [1, 3, 2, 2]),
        ([temp("05:00", 120, percent=-50)], [1, 0.5, 1, 2]),
        ([temp("05:00", 60, absolute=3, isValid=False)], [1, 1, 2, 2]),
        ([temp("05:00", 60, absolute=948)], [1, np.nan, 2, 2]),
        (
            [{"eventType": "Suspend Pump", "at": "05:00"}, {"eventType": "Resume Pump", "at": "06:30"}],
            [1, 0, 1, 2],
        ),
        (
            [{"eventType": "Profile Switch", "at": "05:00", "profile": "Sport", "duration": 120}],
            [1, 0.4, 0.4, 2],
        ),
        (
            [{"eventType": "Profile Switch", "at": "06:00", "profile": "Usual", "percentage": 150}],
            [1, 1, 3, 3],
        ),
    ],
)
def test_basal_is_the_schedule_under_temps_cancels_and_switches(treatments, hourly):
    np.testing.assert_allclose(morning(*treatments), hourly)


def test_the_schedule_runs_in_the_profiles_time_zone():
    np.testing.assert_allclose(morning(zone="Europe/London"), [1, 2, 2, 2])


def test_a_schedule_without_treatments_is_not_taken_for_delivered_insulin():
    entries, _, profile = exports.nightscout(DIARY)
    recording = load(entries, File("treatments.json", b"[]"), profile)
    assert np.isnan(recording.episode().doses_u_per_min).all()
    assert recording.receipt.totals["basal_u"] is None


def test_an_exporters_date_order_comes_from_its_database_ids():
    table = "# CGM ENTRIES\nDate,Time,Glucose (mg/dL),Type,Device,Trend,ID\n"
    table += '"5/6/2025","1:00:00 PM","99","sgv","","",{}'
    june_5 = f"{1749128400:x}" + "0" * 16
    assert str(load(File("x", table.format(june_5).encode())).episode().times[0]) == "2025-06-05T13:00:00"
    with pytest.raises(AmbiguousDates):
        load(File("x", table.format("ABC").encode()))


def test_headless_nightscout_table_under_a_title_and_without_error_codes():
    rows = [
        f'"2025-05-12T00:{5 * n:02}:00.000Z",1.74701E+12,{sgv},"Flat",'
        for n, sgv in enumerate([90, 5, 110, 111, 112, 113])
    ]
    recording = load(File("x", "\n".join(["My export", *rows]).encode()))
    np.testing.assert_array_equal(recording.episode().sensor_mgdl, [90, np.nan, 110, 111, 112, 113])
    assert recording.receipt.left_out == (("x, line 3", "the sensor's error code"),)


def carelink(*pump_rows):
    """An hour of readings from noon; the rows give time, rate, bolus type, units, duration and source."""
    header = (
        "Index,Date,Time,Basal Rate (U/h),Bolus Type,Bolus Volume Delivered (U),Bolus Duration (h:mm:ss),"
        "Bolus Source,Sensor Glucose (mmol/L)"
    )
    rows = [*pump_rows, *(f"12:{5 * n:02}:00,,,,,,5.5" for n in range(12))]
    return load(File("x", "\n".join([header, *(f"1,2025/05/12,{row}" for row in rows)]).encode()))


def test_a_days_automatic_insulin_is_basal_at_unknown_times_and_never_a_bolus():
    recording = carelink(
        "00:00:00,,Normal,27.5,,CLOSED_LOOP_AUTO_INSULIN,", "11:00:00,1,,,,,", "12:10:00,,Normal,4,,,"
    )
    assert (recording.receipt.totals["bolus_u"], recording.receipt.totals["basal_u"]) == (4, 27.5)
    assert np.isnan(recording.episode().basal_u_per_h).all()
    assert recording.episode().closed_loop


def test_micro_boluses_are_basal_and_a_square_bolus_is_spread():
    pulses = [f"12:{5 * n:02}:00,,Normal,0.1,,CLOSED_LOOP_MICRO_BOLUS," for n in range(1, 12)]
    episode = carelink("11:00:00,0.6,,,,,", "12:30:00,,Square,3,00:30:00,MANUAL,", *pulses).episode()
    np.testing.assert_allclose(episode.basal_u_per_h[:11], [0.6] + [1.2] * 10)
    np.testing.assert_allclose(episode.bolus_u, [0.5] * 6 + [0] * 6)
    np.testing.assert_allclose(episode.sensor_mgdl, 5.5 * 18.016)


def test_clarity_in_german_with_low_high_and_a_calibration():
    header = "Index;Zeitstempel (JJJJ-MM-TTThh:mm:ss);Ereignisart;Unterart;Glukose (mmol/l);Insulin (E)"
    events = ["EGV;;Niedrig;", "EGV;;5,5;", "EGV;;Hoch;", "Kalibrierung;;9,0;", "Insulin;Langwirkend;;12"]
    rows = [f"{n};2025-05-12T00:{5 * n:02}:00;{event}" for n, event in enumerate(events)]
    recording = load(File("x", "\n".join([header, *rows]).encode()))
    np.testing.assert_allclose(recording.episode().sensor_mgdl, [40, 5.5 * 18.016, 400])
    assert (recording.receipt.totals["bolus_u"], recording.receipt.totals["basal_u"]) == (None, 12)


def test_an_export_with_shifted_columns_keeps_only_its_glucose():
    diary = exports.diary(4)
    recording = load(*exports.glooko(diary.assign(carbs_g=diary.bolus_u.round())))
    assert [recording.receipt.totals[name] for name in ("bolus_u", "basal_u", "carbs_g")] == [None] * 3


def test_rates_a_thousand_times_too_large_are_unknown_and_never_rescaled():
    rates = np.resize([0.8, 948, 0.9, 13, 0.7], len(DIARY))
    recording = load(*exports.glooko(DIARY.assign(basal_u_per_h=rates)))
    np.testing.assert_allclose(recording.episode().basal_u_per_h, np.where(rates < 1, rates, np.nan))
    assert recording.receipt.totals["basal_u"] is None


def test_overlapping_exports_count_once_but_two_peoples_are_refused():
    once = load(*exports.clarity(DIARY)).receipt.totals
    assert load(
        *exports.clarity(DIARY[:400]), File("b", exports.clarity(DIARY[300:])[0].content)
    ).receipt.totals["bolus_u"] == pytest.approx(once["bolus_u"])
    other = exports.libreview(DIARY.assign(glucose_mgdl=DIARY.glucose_mgdl + 50))
    with pytest.raises(InputError, match="not one person's"):
        load(*exports.clarity(DIARY), *other)


def test_two_peoples_files_of_one_name_are_refused(tmp_path):
    files = [exports.plain(DIARY.assign(glucose_mgdl=DIARY.glucose_mgdl + shift))[0] for shift in (0, 50)]
    with pytest.raises(InputError, match=r"log.csv and log.csv \(2\) give different glucose"):
        load(*files)
    for person, file in zip(("ann", "bo"), files, strict=True):
        (tmp_path / person).mkdir()
        (tmp_path / person / file.name).write_bytes(file.content)
    with pytest.raises(InputError, match=r"bo.log.csv give different glucose"):
        load(tmp_path / "ann", tmp_path / "bo")


def test_json_as_powershell_saves_it_and_with_text_for_numbers():
    text = exports.tidepool_json(DIARY)[0].content.decode()
    text = re.sub(r'("net": )(\d+)', '\\1"\\2"', text)
    np.testing.assert_allclose(load(File("x", text.encode("utf-16"))).episode().carbs_g, DIARY.carbs_g)


def test_a_sensor_in_local_time_lines_up_with_a_pump_in_utc_only_given_the_zone():
    sensor = exports.t1d_uom(DIARY)[0]
    _, treatments, profile = exports.nightscout(DIARY)
    np.testing.assert_allclose(load(sensor, treatments, profile).episode().bolus_u, DIARY.bolus_u)
    with pytest.raises(InputError, match="time zone"):
        load(sensor, treatments)
