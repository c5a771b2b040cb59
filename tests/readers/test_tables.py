"""The plain table and simglucose's, and what all tables share: separators, dates, gaps and questions."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from benchmarks import exports
from otherwise.engine import File, InputError, load
from otherwise.engine.readers import AmbiguousDates, Columns, UnknownTable

DIARY = exports.diary(1, start="2025-05-12 06:00")
CLEAN = DIARY.to_csv(index=False)


def read(content, **answers):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    return load(File("log.csv", content.encode() if isinstance(content, str) else content), **answers)


def dated(spelling):
    return DIARY.assign(time=DIARY.time.dt.strftime(spelling))


def typed(table=DIARY, **units):
    return table.assign(**{name: table[name].astype(str) + unit for name, unit in units.items()})


def workbook(table):
    content = io.BytesIO()
    table.to_excel(content, index=False, startrow=2, startcol=1)
    return content.getvalue()


SAVED = {
    "semicolons": DIARY.to_csv(index=False, sep=";", decimal=","),
    "tabs": DIARY.to_csv(sep="\t"),
    "quoted commas": DIARY.to_csv(index=False, decimal=","),
    "capitals": CLEAN.upper(),
    "windows": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and total": f"Clinic log, week 20\n\n{CLEAN}Total,,7,18,120\n,,,,\n",
    "joined": DIARY[:100].to_csv(index=False) + "\n" + DIARY[100:].to_csv(index=False),
    "newest first": DIARY[::-1],
    "blank for nothing": DIARY.replace(0, np.nan),
    "jitter": DIARY.assign(time=DIARY.time + pd.to_timedelta(-(DIARY.index % 3), unit="s")),
    "day first": dated("%d.%m.%y %H:%M"),
    "month first": dated("%m/%d/%Y %I:%M:%S %p"),
    "month's name": dated("%b %d, %Y %H:%M"),
    "offset": dated("%Y-%m-%dT%H:%M:%S+02:00"),
    "date apart": dated("%H:%M").assign(date=DIARY.time.dt.date),
    "serial days": DIARY.assign(time=(DIARY.time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
    "Excel's Unicode text": DIARY.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": DIARY.assign(Gerät="café").to_csv(index=False).encode("cp1252"),
    "units in cells": typed(glucose_mgdl=" mg/dL", bolus_u="u", basal_u_per_h="\u00a0IU/hr", carbs_g=" g"),
    "other unit in cells": typed(
        DIARY.assign(glucose_mgdl=DIARY.glucose_mgdl / 18.016), glucose_mgdl=" mmol/l"
    ),
    "full-width digits": CLEAN.replace("3.5", "\uff13\uff0e\uff15"),
    "header in words": DIARY.set_axis(
        ["Date", "Glucose (mg/dL)", "Bolus (units)", "Basal rate (U/h)", "Carbohydrates (grams)"], axis=1
    ),
    "template with both units": DIARY.assign(glucose_mgdl=np.nan, glucose_mmol=DIARY.glucose_mgdl / 18.016),
    "note of two lines": DIARY.assign(note="rice, 2 eggs\nand tea"),
    "total and average": f"{CLEAN}Total,,7,18,120\nAverage,140,,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(DIARY),
}


@pytest.mark.parametrize("way", SAVED)
def test_item_t_is_row_t_however_the_table_was_saved(way):
    episode = read(SAVED[way]).episode()
    np.testing.assert_array_equal(episode.times, DIARY.time)
    columns = [episode.sensor_mgdl, episode.bolus_u, episode.basal_u_per_h, episode.carbs_g]
    np.testing.assert_allclose(np.column_stack(columns), DIARY.iloc[:, 1:])


def test_a_meal_on_a_row_of_its_own_counts_and_hides_no_basal():
    recording = read(CLEAN + "2025-05-12 06:10:00,,2,,\n2025-05-12 06:10:00,,,,20\n")
    episode = recording.episode()
    assert (episode.bolus_u[2], episode.carbs_g[2], episode.basal_u_per_h[2]) == (2, 20, 0.9)
    assert recording.receipt.left_out == ()


def test_date_order_comes_from_days_in_a_row_or_is_asked_for():
    def table(days):
        diary = exports.diary(days, start="2025-03-04")
        return diary.assign(time=diary.time.dt.strftime("%d/%m/%Y %H:%M"))

    assert str(read(table(2)).episode().times[0]).startswith("2025-03-04")
    with pytest.raises(AmbiguousDates, match="line 2") as question:
        read(table(1))
    assert (question.value.day_first, question.value.month_first) == ("4 March 2025", "3 April 2025")
    assert str(read(table(1), day_first=False).episode().times[0]).startswith("2025-04-03")


@pytest.mark.parametrize("start", ["2025-03-29 22:00", "2025-10-25 22:00"])
@pytest.mark.parametrize("export", [exports.plain, exports.t1d_uom])
def test_summer_time_moves_the_clock_and_not_the_grid(start, export):
    clock = pd.date_range(start, periods=len(DIARY), freq="5min", tz="Europe/Berlin").tz_localize(None)
    episode = load(*export(DIARY.assign(time=clock))).episode()
    np.testing.assert_array_equal(episode.times, clock)
    np.testing.assert_allclose(episode.sensor_mgdl, DIARY.glucose_mgdl)
    np.testing.assert_allclose(episode.bolus_u, DIARY.bolus_u)


def test_what_is_missing_or_impossible_is_unknown_and_on_the_receipt():
    table = DIARY.copy()
    table.loc[0, "glucose_mgdl"] = table.loc[5, "bolus_u"] = np.nan
    table.loc[7, "basal_u_per_h"] = 948
    recording = read(table.drop(index=20).drop(columns="carbs_g"))
    episode = recording.episode()
    assert np.flatnonzero(np.isnan(episode.sensor_mgdl)).tolist() == [0, 20]
    assert np.flatnonzero(np.isnan(episode.doses_u_per_min)).tolist() == [5, 7, 20]
    assert np.isnan(episode.carbs_g).all()
    assert recording.receipt.totals["carbs_g"] is None
    assert [place for place, _ in recording.receipt.left_out] == ["log.csv, line 7", "log.csv, line 9"]


def test_a_sensor_that_changes_phase_leaves_no_false_gaps():
    seconds = np.where(DIARY.index > 100, 150 + DIARY.index % 2 * 4 - 2, 0)
    episode = load(
        *exports.clarity(DIARY.assign(time=DIARY.time + pd.to_timedelta(seconds, unit="s")))
    ).episode()
    assert not np.isnan(episode.sensor_mgdl).any()


def test_an_unknown_table_asks_for_its_columns():
    table = DIARY.set_axis(["When", "Sugar", "Shot", "Rate", "Food"], axis=1)
    with pytest.raises(UnknownTable) as question:
        read(table)
    assert question.value.preview["Sugar"][0] == "140.0"
    answer = {question.value.name: Columns("When", glucose_mgdl="Sugar", bolus_u="Shot")}
    np.testing.assert_array_equal(read(table, columns=answer).episode().bolus_u, DIARY.bolus_u)
    with pytest.raises(UnknownTable):
        read(DIARY.rename(columns={"bolus_u": "Insulin"}))
    with pytest.raises(UnknownTable):
        read(DIARY.rename(columns={"glucose_mgdl": "Glucose"}))


def simulated(insulin):
    times = pd.date_range("2018-01-01", periods=len(insulin) + 1, freq="3min")
    rates = {"CHO": [5.0] * len(insulin) + [np.nan], "insulin": [*insulin, np.nan]}
    return pd.DataFrame({"Time": times, "BG": 120.0, "CGM": 125.0, **rates})


def test_simglucose_doses_split_into_basal_and_bolus_without_loss():
    insulin = 0.02 + 0.008 * np.sin(np.arange(200) / 30)
    insulin[[0, 80, 81]] += [1.0, 0.5, 0.1]
    episode = read(simulated(insulin)).episode()
    np.testing.assert_allclose(episode.doses_u_per_min, [*insulin, np.nan], rtol=1e-14)
    assert np.flatnonzero(episode.bolus_u[:-1]).tolist() == [0, 80, 81]
    assert (episode.step_min, episode.carbs_g[0], episode.true_mgdl[0]) == (3, 15, 120)
    wandering = np.random.default_rng(0).uniform(0, 0.1, 200)
    assert not read(simulated(wandering)).episode().bolus_u[:-1].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "log.csv: is empty"),
        ("Dear doctor,\nall is well.", "not a table or an export"),
        (b"\xd0\xcf\x11\xe0\0\0", "save it as CSV or xlsx"),
        (CLEAN.replace("\n2025-05-12 06:15", ',"jam\n2025-05-12 06:15'), "line 4: .* left open"),
        (dated("%Y-%m-%d"), 'line 2: "2025-05-12" is not a date with a time of day'),
        (DIARY.assign(time=45789 + DIARY.index // 200), 'line 2: "45789" is not a date with a time of day'),
        (typed(bolus_u=" g"), 'line 2: "0.0 g" under bolus_u is not a number in U'),
        (typed(basal_u_per_h=" U"), "under basal_u_per_h is not a number in U/h"),
        (typed(glucose_mgdl=" U"), "under glucose_mgdl is not a glucose value"),
        (DIARY[:0], "no rows"),
        (DIARY.assign(bolus_u=-DIARY.bolus_u.abs()), 'line 92: "-3.5" under bolus_u is negative'),
        (CLEAN.replace("06:10:00", "six ten"), 'line 4: "2025-05-12 six ten" is not a date'),
        (CLEAN.replace("2025-05-12 06:10", "1970-01-01 06:10"), "line 4: with 1970-01-01"),
        (DIARY.assign(glucose_mgdl=DIARY.glucose_mgdl / 18), "not glucose in mg/dL"),
        (DIARY.assign(carbs_g="some"), 'line 2: "some" under carbs_g is not a number'),
        (simulated([0.02, np.nan, 0.02]), "line 3: an empty cell under insulin is not a number"),
        (simulated([0.02, -1, 0.02]), "line 3: .* under insulin is negative"),
        (simulated([0.02] * 5).drop(index=2), "line 4: .* is not 3 minutes after"),
        (simulated([0.02] * 5).drop(columns="insulin"), "no column insulin"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_is_named_with_its_place_and_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_inspect_takes_the_date_order(command, tmp_path):
    path = tmp_path / "log.csv"
    dated("%d/%m/%Y %H:%M")[:100].to_csv(path, index=False)
    assert "--day-first" in command("inspect", path, fails=True)
    result = command("inspect", path, "--day-first")
    assert (result["world"], result["glucose_readings"], result["bolus_u"]) == ("glucose", 100, 3.5)
