"""What Loop, Trio, OpenAPS, AndroidAPS and xDrip write to Nightscout, and what Tidepool holds."""

import json

import numpy as np
import pytest

from benchmarks import exports
from otherwise.engine import File, load

NAN = np.nan
READINGS = [
    {"sgv": 100 + n, "dateString": f"2025-05-12T{4 + n // 12:02}:{n % 12 * 5:02}:00Z"} for n in range(48)
]


def file(records):
    return File("records.json", json.dumps(records).encode())


def morning(*treatments):
    """04:00 to 08:00, under a schedule of 1 U/h and 2 U/h from 06:00, with 1 U and 20 g at each end."""
    meals = [{"eventType": "Meal", "at": at, "carbs": 20, "insulin": 1} for at in ("04:00", "07:50")]
    records = [
        {"eventType": "<none>", "created_at": f"2025-05-12T{r['at']}:00Z"} | r for r in (*meals, *treatments)
    ]
    return load(file(READINGS), file(records), exports.nightscout_profile("UTC"))


def hourly(values):
    return values.reshape(4, 12).sum(axis=1)


def event(kind, at="05:00", **fields):
    return {"eventType": kind, "at": at, **fields}


def own(*rates):
    return json.dumps({"timezone": "UTC", "basal": [{"time": at, "value": rate} for at, rate in rates]})


FLAT = own(("00:00", 3))
BASALS = {
    "true length": (
        [event("Temp Basal", absolute=0, duration=29, durationInMilliseconds=1_800_000)],
        [1, 0.5, 2, 2],
    ),
    "delivered amount": ([event("Temp Basal", absolute=3, duration=60, amount=2.5)], [1, 2.5, 2, 2]),
    "share with its first rate": ([event("Temp Basal", rate=1.5, percent=50, duration=120)], [1, 1.5, 3, 2]),
    "rate in percent": ([event("Temp Basal", rate=50, temp="percent", duration=60)], [1, 0.5, 2, 2]),
    "no rate": ([event("Temp Basal", duration=60)], [1, NAN, 2, 2]),
    "notes": ([event("Note", notes="PumpSuspend"), event("Note", "06:30", notes="PumpResume")], [1, 0, 1, 2]),
    "suspension": ([event("Basal Suspension"), event("Basal Resume", "06:30")], [1, 0, 1, 2]),
    "a rate by another name": ([event("Basal", absolute=3, duration=60)], [1, 3, 2, 2]),
    "lost resume": (
        [event("Note", notes="PumpSuspend"), event("Temp Basal", "06:00", rate=3, duration=60)],
        [1, NAN, 3, 2],
    ),
    "a person's note": ([event("Note", notes="Pump suspend alarm was odd")], [1, 1, 2, 2]),
    "disconnected": ([event("OpenAPS Offline", mode="DISCONNECTED_PUMP", duration=60)], [1, 0, 2, 2]),
    "loop off": ([event("OpenAPS Offline", reason="SUSPEND", duration=60)], [1, 1, 2, 2]),
    "shift in ms": ([event("Profile Switch", profile="Usual", timeshift=3_600_000)], [1, 1, 1, 2]),
    "shift in hours": ([event("Profile Switch", profile="Usual", timeshift=-1)], [1, 2, 2, 2]),
    "share in the name": ([event("Profile Switch", profile="Sport (50%)", duration=60)], [1, 0.2, 2, 2]),
    "own profile": (
        [event("Profile Switch", profile="X (50%)", percentage=50, profileJson=FLAT)],
        [1, 1.5, 1.5, 1.5],
    ),
    "as it reached the pump": (
        [event("Note", profileJson=FLAT, originalPercentage=150, originalDuration=3_600_000)],
        [1, 3, 2, 2],
    ),
    "shares do not compound": (
        [event("Profile Switch", at, profile="Usual", percentage=50) for at in ("05:00", "06:00")],
        [1, 0.5, 1, 1],
    ),
    "a profile that is not there": ([event("Profile Switch", profile="Ill", duration=60)], [1, NAN, 2, 2]),
    "an override, which acts through temps": (
        [event("Temporary Override", insulinNeedsScaleFactor=2, duration=60)],
        [1, 1, 2, 2],
    ),
}


@pytest.mark.parametrize(("treatments", "units"), BASALS.values(), ids=BASALS)
def test_basal(treatments, units):
    recording = morning(*treatments)
    np.testing.assert_allclose(hourly(recording.episode().basal_u_per_h) / 12, units)
    assert (recording.receipt.totals["basal_u"] is None) == np.isnan(units).any()


def pens(**units):
    listed = [{"insulin": name, "units": dose} for name, dose in units.items()]
    return event("<none>", insulin=sum(units.values()), insulinInjections=json.dumps(listed))


BOLUSES = {
    "square": ([event("Correction Bolus", insulin=4, programmed=6, duration=120)], [1, 2, 2, 1], 0),
    "dual": (
        [event("Meal Bolus", insulin="5", duration="0", square={"amount": 2, "duration": 120})],
        [1, 4, 1, 1],
        0,
    ),
    "combo": ([event("Combo Bolus", insulin=3, relative=1, duration=120)], [1, 4, 1, 1], 0),
    "combo by its split": (
        [event("Combo Bolus", enteredinsulin=4, splitNow=0, splitExt=100, duration=120)],
        [1, 2, 2, 1],
        0,
    ),
    "combo ended": (
        [event("Combo Bolus", relative=2, duration=120), event("Combo Bolus", "05:30", duration=0)],
        [1, 1, 0, 1],
        0,
    ),
    "priming": ([event("Meal Bolus", insulin=9, type="PRIMING")], [1, 0, 0, 1], 0),
    "three pens": ([pens(Levemir=10, FIASP=3, Afrezza=3)], [1, 6, 0, 1], 10),
    "no pens": ([event("<none>", insulin=2, insulinInjections="[]")], [1, 2, 0, 1], 0),
    "a pen of no known kind": ([pens(Mine=8, Humalog=2)], [1, NAN, 0, 1], 0),
    "named in the note": ([event("Note", insulin=18, notes="Toujeo 18u")], [1, 0, 0, 1], 18),
    "perhaps named in the note": ([event("Note", insulin=4, notes="forgot the Lantus")], [1, NAN, 0, 1], 0),
    "in another field": ([event("Correction Bolus", bolus={"amount": 2})], [1, NAN, 0, 1], 0),
    "by its event": ([event("Basal Insulin", insulin=20)], [1, 0, 0, 1], 20),
    **{
        name: (
            [
                event("Bolus", insulin=3, enteredBy="Loop"),
                event("Meal Bolus", insulin=3, enteredBy=app, created_at="2025-05-12T05:00:04Z"),
            ],
            [1, units, 0, 1],
            0,
        )
        for name, app, units in (("sent by two apps", "xdrip", 3), ("given twice", "Loop", 6))
    },
    "not a number": ([event("Bolus", insulin="some")], [1, NAN, 0, 1], 0),
}


@pytest.mark.parametrize(("treatments", "units", "long_acting"), BOLUSES.values(), ids=BOLUSES)
def test_boluses(treatments, units, long_acting):
    recording = morning(*treatments)
    episode, receipt = recording.episode(), recording.receipt
    np.testing.assert_allclose(hourly(episode.bolus_u), units, atol=1e-4)
    assert receipt.totals["bolus_u"] == (None if np.isnan(units).any() else pytest.approx(sum(units)))
    assert receipt.left_out or not np.isnan(units).any()
    if long_acting:  # and the schedule that Nightscout asks of everyone is not added
        assert (receipt.totals["basal_u"], episode.on_pens) == (long_acting, True)


@pytest.mark.parametrize(
    ("treatments", "grams"),
    [
        ([event("Meal Bolus", carbs=30, duration=7_200_000)], [20, 15, 15, 20]),
        ([event("Meal Bolus", carbs=30, duration=120, durationInMilliseconds=7_200_000)], [20, 15, 15, 20]),
        ([event("Carb Correction", carbs=30, absorptionTime=180)], [20, 30, 0, 20]),
        ([event("Meal Bolus", carbs=30, insulin=3, duration=120)], [20, 30, 0, 20]),
        ([event("Meal Bolus", carbs=30), event("Carb Correction", "06:00", carbs=-35)], [15, 0, 0, 20]),
    ],
)
def test_carbs(treatments, grams):
    recording = morning(*treatments)
    np.testing.assert_allclose(hourly(recording.episode().carbs_g), grams)
    assert recording.receipt.totals["carbs_g"] == sum(grams)


@pytest.mark.parametrize(("lag", "change"), [(10, 0), (10, 3), (70, 0)])
def test_readings_sent_twice_count_once(lag, change):
    first = [{"sgv": 100 + 5 * n, "date": (1_747_000_000 + 300 * n) * 1000, "device": "a"} for n in range(9)]
    again = [{"sgv": r["sgv"] + change, "date": r["date"] + lag * 1000, "device": "b"} for r in first]
    assert load(file(first + again)).receipt.totals["glucose_readings"] == 9


def test_a_steady_reading_a_minute_is_no_repeat():
    steady = [{"sgv": 100, "date": (1_747_000_000 + 59 * n) * 1000} for n in range(30)]
    assert load(file(steady)).receipt.totals["glucose_readings"] == 30


def test_json_as_a_database_writes_it():
    lines = (
        json.dumps({"sgv": {"$numberInt": "99"}, "date": {"$numberLong": f"{1_747_000_000 + 300 * n}000"}})
        for n in range(3)
    )
    dose = {"created_at": {"$date": "2025-05-11T21:50:00Z"}, "insulin": {"$numberDouble": "2.5"}}
    totals = load(File("e", "\n".join(lines).encode()), file(dose)).receipt.totals
    assert (totals["glucose_readings"], totals["mean_glucose_mgdl"], totals["bolus_u"]) == (3, 99, 2.5)


def tidepool(*records):
    readings = [
        {"type": "cbg", "units": "mg/dL", "value": r["sgv"], "time": r["dateString"]} for r in READINGS
    ]
    basal = {"type": "basal", "deliveryType": "scheduled", "rate": 1, "duration": 3_600_000}
    hours = [basal | {"time": f"2025-05-12T0{hour}:00:00Z"} for hour in (4, 6, 7)]
    return load(file(readings + hours + [{"time": "2025-05-12T05:00:00Z"} | record for record in records]))


@pytest.mark.parametrize(
    ("record", "units"),
    [
        ({"deliveryType": "temp", "percent": 0.5, "suppressed": {"rate": 1}}, 0.5),
        ({"deliveryType": "automated", "rate": 2, "payload": {"deliveredUnits": 1.9}}, 1.9),
        ({"deliveryType": "suspend", "suppressed": {"rate": 1}}, 0),
        ({"type": "deviceEvent", "subType": "status", "status": "suspended"}, 0),
        ({"deliveryType": "temp"}, NAN),
    ],
)
def test_tidepool_basal(record, units):
    recording = tidepool({"type": "basal", "duration": 3_600_000} | record)
    np.testing.assert_allclose(hourly(recording.episode().basal_u_per_h) / 12, [1, units, 1, 1])
    assert (recording.receipt.totals["basal_u"] is None) == np.isnan(units)


def test_tidepool_exchanges_are_not_grams_and_a_calculation_may_hold_its_bolus():
    wizard = {"type": "wizard", "carbInput": 3, "carbUnits": "exchanges", "bolus": {"normal": 4}}
    food = {"type": "food", "time": "2025-05-12T06:00:00Z", "nutrition": {"carbohydrate": {"net": 20}}}
    recording = tidepool(wizard, food)
    np.testing.assert_array_equal(hourly(recording.episode().carbs_g), [0, NAN, 20, 0])
    assert (recording.receipt.totals["carbs_g"], recording.receipt.totals["bolus_u"]) == (None, 4)
    assert recording.receipt.facts["Carbs that could be read"] == "20.0 g"


def test_tidepool_settings_are_kept_and_never_taken_for_delivery():
    settings = {
        "type": "pumpSettings",
        "activeSchedule": "B",
        "basalSchedules": {"A": [{"start": 0, "rate": 9}], "B": [{"start": 0, "rate": 0.7}]},
        "carbRatio": [{"start": 0, "amount": 12}, {"start": 21_600_000, "amount": 8}],
        "bgTarget": [{"start": 0, "low": 5, "high": 7}],
    }
    episode = tidepool(settings).episode()
    np.testing.assert_array_equal(episode.scheduled_carb_ratio_g_per_u[::12], [12, 12, 8, 8])
    np.testing.assert_array_equal(episode.scheduled_basal_u_per_h[::12], [1, 0.7, 1, 1])
    np.testing.assert_allclose(episode.scheduled_target_mgdl, 6 * 18.016)
    assert np.isnan(episode.basal_u_per_h[12:24]).all()
