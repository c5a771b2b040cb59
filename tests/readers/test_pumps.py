"""CareLink, Glooko and Tandem: extended boluses, clocks and day totals. Exports in other languages."""

import json
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from benchmarks import exports
from otherwise.engine import File, InputError, load
from otherwise.engine.readers import limits

NAN = np.nan
TIMES = pd.date_range("2025-05-14 08:00", periods=48, freq="5min")
CARELINK = {
    "new": "New Device Time",
    "rate": "Basal Rate (U/h)",
    "selected": "Bolus Volume Selected (U)",
    "units": "Bolus Volume Delivered (U)",
    "lasts": "Bolus Duration (h:mm:ss)",
    "carbs": "BWZ Carb Input (grams)",
    "status": "BWZ Status",
    "alarm": "Alarm",
    "glucose": "Sensor Glucose (mg/dL)",
    "number": "Bolus Number",
    "source": "Bolus Source",
}


def text(*lines):
    return File("export.csv", "\n".join(lines).encode())


def hourly(values):
    return values.reshape(-1, 12).sum(axis=1)


def carelink(*pump, device="MiniMed 780G", clock=TIMES):
    """The rows are given oldest first, and written newest first."""
    lines = []
    sensor = [{"at": f"{at:%H:%M}", "glucose": 100 + n} for n, at in enumerate(clock)]
    for kind, rows in (("Pump", pump), ("Sensor", sensor)):
        lines += [f"-------;{device};{kind};1;-------", ";".join(["Index;Date;Time", *CARELINK.values()])]
        lines += [
            ";".join([f"1;2025/05/14;{row['at']}:00", *(str(row.get(c, "")) for c in CARELINK)])
            for row in rows[::-1]
        ]
    return load(text(*lines))


SQUARE = {"selected": 4, "lasts": "02:00:00", "number": 7}


@pytest.mark.parametrize(
    ("device", "rows", "units"),
    [
        ("MiniMed 780G", [SQUARE | {"at": "09:00"}, SQUARE | {"at": "11:00", "units": 4}], [0, 2, 2, 0]),
        ("MiniMed 780G", [SQUARE | {"at": "09:00"}, SQUARE | {"at": "10:00", "units": 2}], [0, 2, 0, 0]),
        ("MiniMed 640G", [SQUARE | {"at": "11:00", "units": 4}], [0, 2, 2, 0]),
        ("Paradigm Veo", [SQUARE | {"at": "09:00", "units": 4}], [0, 2, 2, 0]),
        ("Paradigm Veo", [SQUARE | {"at": "09:00", "units": 2}], [0, 2, 0, 0]),
        (
            "MiniMed 780G",
            [
                {"at": "08:58", "selected": 3, "number": 6},
                {"at": "09:00", "selected": 3, "number": 6, "units": 3},
                SQUARE | {"at": "10:00"},
            ],
            [3, 0, NAN, NAN],
        ),
    ],
)
def test_carelink_boluses_run_from_their_start(device, rows, units):
    np.testing.assert_allclose(hourly(carelink(*rows, device=device).episode().bolus_u), units, atol=1e-4)


@pytest.mark.parametrize("jumps", [[-60], [120], [-25], [720, -720]])
def test_a_change_of_the_pumps_clock_keeps_every_reading_beside_its_dose(jumps):
    clock, rows = TIMES.to_series(), []
    for step, jump in zip((20, 22), jumps, strict=False):
        old = clock.iloc[step] - pd.Timedelta(minutes=1)
        clock.iloc[step:] += pd.Timedelta(minutes=jump)
        rows.append({"at": f"{old:%H:%M}", "new": f"{old + pd.Timedelta(minutes=jump):%Y/%m/%d %H:%M:%S}"})
    before, after = ({"at": f"{clock.iloc[step]:%H:%M}", "units": step} for step in (18, 23))
    episode = carelink(before, *rows, after, clock=clock).episode()
    np.testing.assert_array_equal(episode.sensor_mgdl, 100 + np.arange(48))
    np.testing.assert_array_equal(episode.times, clock)
    assert {step: episode.bolus_u[step] for step in np.flatnonzero(episode.bolus_u)} == {18: 18, 23: 23}


@pytest.mark.parametrize(
    ("total", "source", "basal_u"),
    [
        (20, "CLOSED_LOOP_FOOD_BOLUS", 20),
        (20, "BOLUS_WIZARD", None),
        (2, "CLOSED_LOOP_FOOD_BOLUS", None),
        ("", "CLOSED_LOOP_FOOD_BOLUS", None),
    ],
)
def test_smartguards_total_counts_only_for_a_whole_day(total, source, basal_u):
    recording = carelink(
        {"at": "00:00", "units": total, "source": "CLOSED_LOOP_AUTO_INSULIN"},
        {"at": "00:00", "rate": 1},
        {"at": "09:00", "units": 3, "source": source},
        {"at": "23:00", "rate": 1},
    )
    assert (recording.receipt.totals["basal_u"], recording.episode().device) == (basal_u, "MiniMed 780G")
    assert np.isnan(recording.episode().basal_u_per_h).all()


@pytest.mark.parametrize(("alarm", "units"), [("", 0.1), ("AUTO MODE OPEN LOOP", 0.6)])
def test_the_schedule_runs_between_pulses_only_after_an_exit(alarm, units):
    first, second = (
        {"at": at, "units": 0.1, "source": "CLOSED_LOOP_MICRO_BOLUS"} for at in ("09:00", "10:00")
    )
    recording = carelink(first, {"at": "09:29", "alarm": alarm}, {"at": "09:30", "rate": 1}, second)
    assert hourly(recording.episode().basal_u_per_h)[1] / 12 == pytest.approx(units)


def test_carbs_entered_again_count_once():
    meals = [("09:00", 40, "Not Delivered"), ("09:02", 40, "Delivered"), ("11:00", 15, "Not Delivered")]
    recording = carelink(*({"at": at, "carbs": grams, "status": status} for at, grams, status in meals))
    assert recording.receipt.totals["carbs_g"] == 55


GERMAN = "Index;Datum;Zeit;Abgegebene Bolusmenge (IE);BolusExpert: KH-Eingabe ({});Sensorglukose (mg/dl)"


def test_carelink_in_german_and_by_the_order_of_its_columns():
    rows = ["1;14.05.25;08:00:00;;;100", "2;14.05.25;08:05:00;2,5;3;", "3;14.05.25;08:05:00;;;110"]
    for unit, carbs in (("Gramm", 3), ("BE", None)):
        totals = load(text(GERMAN.format(unit), *rows)).receipt.totals
        assert (totals["glucose_readings"], totals["bolus_u"], totals["carbs_g"]) == (2, 2.5, carbs)
    titles = {
        5: "mg/dl",
        9: "hh:mm:ss",
        13: "hh:mm:ss",
        19: "mg/dl",
        20: "mg/dl",
        23: "grammes",
        30: "mg/dl",
        31: "ISIG",
    }
    cells = {1: "14/05/25", 2: "08:00:00", 12: "2,5", 23: "30", 30: "100"}
    header, row = (
        ";".join(f"Colonne ({titles.get(n, n)})" for n in range(39)),
        ";".join(cells.get(n, "") for n in range(39)),
    )
    totals = load(text(header, row), day_first=True).receipt.totals
    assert (totals["mean_glucose_mgdl"], totals["bolus_u"], totals["carbs_g"]) == (100, 2.5, 30)


@pytest.mark.parametrize(
    ("word", "unit", "value", "time"),
    [
        ("Glycémie", "mg/dL", "108", "14-05-2025 20:{}"),
        ("Глюкоза", "ммоль/л", '"6,0"', "14.05.2025 20:{}"),
        ("葡萄糖", "毫摩尔/升", "6.0", "2025-05-14 下午 08:{}"),
        ("Γλυκόζη", "mg/dL", "108", "14-05-2025 08:{} μ.μ."),
    ],
)
def test_libreview_in_any_script(word, unit, value, time):
    header = ",".join(f"{word} {n} {unit * (n in (4, 5))}" for n in range(19))
    rows = [
        ("00", "0," + value),
        ("15", "0," + value),
        ("15", "4,,,,2"),
        ("15", "4" + "," * 13 + "3"),
        ("00", "5,,,,,,40"),
    ]
    recording = load(text(header, *(f"Libre,1,{time.format(minute)},{cells}" for minute, cells in rows)))
    assert str(recording.episode().times[0]) == "2025-05-14T20:00:00"
    totals = recording.receipt.totals
    assert (round(totals["mean_glucose_mgdl"]), totals["bolus_u"], totals["carbs_g"]) == (108, 5, 40)


def rearranged(file, order):
    """Each row of the table with its cells moved, and one more among them."""
    separator = ";" if b";" in file.content else ","
    rows = [line.split(separator) for line in file.content.decode().splitlines()]
    width = max(map(len, rows))
    moved = [order([*row, *[""] * (width - len(row))]) if len(row) > 2 else row for row in rows]
    return File(file.name, "\n".join(separator.join(row) for row in moved).encode())


def french_libreview(rows):
    header = (
        "Appareil,Numéro de série,Horodatage de l'appareil,Type d'enregistrement,"
        "Historique de la glycémie mg/dL,Numérisation de la glycémie mg/dL,"
        "Insuline à action rapide sans valeur numérique,Insuline à action rapide (unités),"
        "Alimentation sans valeur numérique,Glucides (grammes),Glucides (portions),"
        "Insuline à action longue sans valeur numérique,Insuline à action longue (unités),Remarques,"
        "Glycémie par bandelette mg/dL,Cétone mmol/L,Insuline repas (unités),Correction insuline (unités),"
        "Insuline modifiée par l'utilisateur (unités)"
    )
    cells = ("00,0,100", "15,0,110", "15,4,,,,2", "15,5,,,,,,40", "15,4,,,,,,,,,18", "30,0,120")
    return [text(header, *(f"Libre,1,14-05-2025 08:{row}" for row in cells))]


def glooko_tables(rows):
    archive = ZipFile(BytesIO(exports.glooko(rows)[0].content))
    return [File(name, archive.read(name)) for name in archive.namelist()]


@pytest.mark.parametrize("export", [french_libreview, exports.carelink, glooko_tables, exports.tandem])
def test_columns_may_be_moved_and_added(export):
    files = export(exports.diary(1, "2025-05-14"))
    moved = [rearranged(file, lambda row: [*row[:1:-1], "x", *row[1::-1]]) for file in files]
    assert load(moved).receipt.totals == load(files).receipt.totals


def test_a_column_added_to_libreview_in_an_unknown_language_is_not_read_as_another():
    (file,) = french_libreview(None)
    unknown = File(file.name, file.content.replace(b"Glucides", b"Sokeri"))
    assert load(unknown).receipt.totals["carbs_g"] == 40
    with pytest.raises(InputError):
        load(rearranged(unknown, lambda row: [*row[:6], "", *row[6:]]))


def test_libreviews_older_clinic_report():
    header = (
        "Meter Timestamp,Record Type,Historic Glucose(mg/dL),Scan Glucose(mg/dL),Carbohydrates (servings),"
        "Grams of Carbs per Serving"
    )
    rows = [
        "5/14/25 08:00,1,100,,,",
        "5/14/25 08:15,1,110,,,",
        "5/14/25 08:16,1,,300,,",
        "5/14/25 08:10,5,,,2,12",
    ]
    totals = load(text(header, *rows)).receipt.totals
    assert (totals["mean_glucose_mgdl"], totals["carbs_g"]) == (105, 24)


def glooko(days=1, **tables):
    headers = {
        "cgm": "CGM Glucose Value (mg/dl)",
        "basal": "Insulin Type,Duration (minutes),Percentage (%),Rate,Insulin Delivered (U)",
        "totals": "Total Bolus (U),Total Insulin (U),Total Basal (U)",
        "bolus": "Insulin Type,Blood Glucose Input (mg/dl),Carbs Input (g),Carbs Ratio,Insulin Delivered (U),"
        "Initial Delivery (U),Extended Delivery (U)",
    }
    tables["cgm"] = [
        f"{at:%d %H:%M},120" for at in pd.date_range("2025-05-14", periods=288 * days, freq="5min")
    ]
    title = "Name:A,Date Range:2025-05-14 - 2025-05-15"
    return load(
        text(title, f"Timestamp,{headers[name]},Serial Number", *(f"2025-05-{row},1" for row in rows))
        for name, rows in tables.items()
    )


@pytest.mark.parametrize(
    ("days", "totals", "basal_u"),
    [
        (1, ["14 23:59,5,25,20"], 20),
        (2, ["14 23:59,5,25,20", "15 12:00,2,9,7", "15 23:59,5,23,18"], 38),
        (1, [], None),
        (2, ["15 23:59,5,23,18"], None),
    ],
)
def test_an_omnipod_5s_manual_hours_are_not_its_basal(days, totals, basal_u):
    recording = glooko(days, basal=["14 10:00,Scheduled,600,,0.8,"], totals=totals)
    assert recording.receipt.totals["basal_u"] == (basal_u and pytest.approx(basal_u))
    np.testing.assert_allclose(recording.episode().basal_u_per_h[[108, 132]], [NAN, 0.8])


def test_glookos_extended_bolus_counts_but_its_hours_are_unknown():
    recording = glooko(bolus=["14 12:00,Dual,0,60,10,6,2,4"])
    np.testing.assert_array_equal(recording.episode().bolus_u[[143, 144, 145, 191, 192]], [0, 2, NAN, NAN, 0])
    assert recording.receipt.totals["bolus_u"] == 6


@pytest.mark.parametrize(("more", "delivered"), [("", 6), ("", 2), (",ActualTotalBolusRequested", 2)])
def test_tandems_extended_bolus(more, delivered):
    day = "2025-05-14T"
    bolus = f"Bolus,Food,{day}09:00:00,{delivered},{day}09:00:00,{day}11:00:00,4,33,120,60,110,45,10"
    sensor = exports.plain(pd.DataFrame({"time": TIMES, "glucose_mgdl": 100}))
    episode = load(sensor, text(exports.TANDEM_BOLUSES + more, bolus)).episode()
    np.testing.assert_allclose(hourly(episode.bolus_u), [0, 4, 2, 0], atol=1e-4)


def test_tandems_hourly_basal_stands_in_for_its_doses():
    diary = exports.diary(1)
    sensor, _, _, hours = exports.tandem(diary)
    np.testing.assert_allclose(
        hourly(load(sensor, hours).episode().basal_u_per_h), hourly(diary.basal_u_per_h.to_numpy())
    )


def test_a_logbook_alone_says_that_its_glucose_is_a_meters():
    receipt = load(exports.mysugr(exports.diary(2))[0]).receipt
    assert receipt.totals["glucose_readings"] == 6
    assert "meter" in receipt.facts["Glucose"]


def test_apple_healths_export_may_be_larger_than_a_recording(monkeypatch):
    diary = exports.diary(5)
    monkeypatch.setattr(limits, "BYTES", limits.MEGABYTE // 2)
    (export,) = exports.apple_health(diary)
    assert export.unpacked_bytes > 3 * limits.BYTES
    np.testing.assert_allclose(load(export).episode().basal_u_per_h, diary.basal_u_per_h)
    monkeypatch.setattr(limits, "SIEVED_BYTES", limits.MEGABYTE)
    with pytest.raises(InputError, match="at most 1 MB"):
        load(export)


def test_restated_bug_reports_give_their_totals(outside_data):
    for expected in (outside_data / "reported").glob("*/expected.json"):
        totals = load(path for path in expected.parent.iterdir() if path != expected).receipt.totals
        for name, total in json.loads(expected.read_text()).items():
            if name in totals:
                assert totals[name] == (total and pytest.approx(total)), (expected.parent.name, name)
