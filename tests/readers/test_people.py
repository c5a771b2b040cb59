"""Which files are whose. One person's glucose never gets another's insulin."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks import exports
from otherwise.engine import File, InputError, load, people_in
from otherwise.engine.cli import app
from otherwise.engine.readers import AmbiguousDates, Columns, episodes_of, limits
from tests.readers.test_lander_files import FORMS

DAY = exports.diary(1)[60:160]
OTHER = DAY.assign(glucose_mgdl=DAY.glucose_mgdl + 50, bolus_u=2 * DAY.bolus_u)
LATER = OTHER.assign(time=OTHER.time + pd.Timedelta(days=20))
ONE, TWO = DAY.bolus_u.sum(), OTHER.bolus_u.sum()


def table(name, rows):
    return File(name, rows.to_csv(index=False).encode())


def renamed(files, pattern):
    return [File(pattern.format(file.name, file.name[:-5]), file.content) for file in files]


def boluses(people):
    return {person.label: person.load().receipt.totals["bolus_u"] for person in people}


STUDY = pd.concat([DAY.assign(patient_id="A"), OTHER.assign(patient_id="B")]).sort_values("time")
SENSOR, PUMP = ["time", "glucose_mgdl"], ["time", "bolus_u"]
ZIP = exports.zipped({"a/export.csv": table("", DAY).content, "b/export.csv": table("", LATER).content})
CASES = {
    "an id column": ([table("study.csv", STUDY)], {"A": ONE, "B": TWO}),
    "ids in two tables": (
        [table("x.csv", STUDY[[*SENSOR, "patient_id"]]), table("y.csv", STUDY[[*PUMP, "patient_id"]])],
        {"A": ONE, "B": TWO},
    ),
    "an id that numbers the rows": ([table("log.csv", DAY.assign(id=DAY.index))], {"log.csv": ONE}),
    "names, which are not shown": (
        [table("study.csv", STUDY.rename(columns={"patient_id": "Patient name"}))],
        {"Person 559aead0": ONE, "Person df7e70e5": TWO},
    ),
    "folders": ([table("a/export.csv", DAY), table("b/export.csv", DAY)], {"a": ONE, "b": ONE}),
    "folders in a zip": ([File("all.zip", ZIP)], {"a": ONE, "b": TWO}),
    "two zips": (
        renamed(exports.glooko(DAY), "ann.zip") + renamed(exports.glooko(LATER), "bo.zip"),
        {"ann.zip": ONE, "bo.zip": TWO},
    ),
    "two downloads": (
        renamed(exports.glooko(DAY) + exports.glooko(LATER), "export.zip"),
        {"export.zip": ONE, "export.zip (2)": TWO},
    ),
    "one name, other readings": (
        [table("export.csv", DAY), table("export.csv", OTHER)],
        {"export.csv": ONE, "export.csv (2)": TWO},
    ),
    "a study's families": (
        renamed(exports.t1d_uom(DAY), "{1}7.csv") + renamed(exports.t1d_uom(LATER), "{1}8.csv"),
        {"UoM7": ONE, "UoM8": TWO},
    ),
    "one person's months": (
        [table("ann_2025-05-12.csv", DAY), table("ann_2025-06-01.csv", LATER)],
        {"ann": ONE + TWO},
    ),
    "exports that overlap": ([table("ann/x.csv", DAY[:60]), table("ann/y.csv", DAY[20:])], {"ann": ONE}),
    "a sensor and a pump": (
        [table("ann/dexcom.csv", DAY[SENSOR]), *renamed(exports.tandem(DAY)[1:], "ann/tandem/{}")],
        {"ann": ONE},
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_files_are_sorted_into_people(files, expected):
    people = people_in(files, day_first=True)
    assert boluses(people) == expected
    assert [person.load().episode().name for person in people] == list(expected)


def test_a_folder_of_every_kind(tmp_path, monkeypatch):
    groups = [
        {f"fleet/data/{file.name}": file for file in FORMS["minari"]},
        {"fleet/flights.csv": FORMS["table"][0]},
        {"fleet/broken.csv": File("", b"\0")},
        {f"twin/{file.name}": file for file in exports.replaybg(DAY)},
        *({f"loop/{who}_{file.name}": file for file in exports.nightscout(DAY)} for who in ("ann", "bo")),
        *(
            {f"study/{file.name[3:-5]} Data/{file.name[:-5]}{n}.csv": file for file in exports.t1d_uom(DAY)}
            for n in (1, 2)
        ),
    ]
    for name, file in (item for group in groups for item in group.items()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(file.content)
    monkeypatch.setattr(limits, "BYTES", 60_000)  # less than all of them, so that some are read again
    people = people_in(tmp_path, day_first=True)
    assert sorted(sorted(person.parts) for person in people) == sorted(map(sorted, groups))
    assert boluses(person for person in people if person.label in ("ann", "twin")) == {
        "ann": ONE,
        "twin": ONE,
    }


def test_doses_of_doubtful_owner_go_to_nobody_until_the_user_says():
    files = [table("ann.csv", DAY[SENSOR]), table("bo.csv", OTHER[SENSOR]), table("pump.csv", DAY[PUMP])]
    errors = []
    episodes = episodes_of(people_in(files), errors.append)
    assert [np.isnan(episode.bolus_u).all() for episode in episodes] == [True, True]
    assert [str(error)[:33] for error in errors] == ["pump.csv: holds no sensor glucose"]
    assert boluses(people_in(files, labels={"pump.csv": "bo.csv"})) == {"ann.csv": None, "bo.csv": ONE}
    with pytest.raises(InputError, match="none of the files is named"):
        people_in(files, labels={"pomp.csv": "bo.csv"})


def test_a_file_that_cannot_be_read_stops_its_own_person_only():
    files = [table("ann_cgm.csv", DAY[SENSOR]), File("ann_pump.csv", b"time,bolus_u\n05/12/2025 08:00,3\n")]
    ann, bo = people_in(files, table("bo.csv", OTHER))
    with pytest.raises(AmbiguousDates):
        ann.load()
    assert boluses([bo]) == {"bo.csv": TWO}


def test_the_doses_of_someone_whose_readings_are_broken_go_to_nobody_else():
    files = [
        table("ann.csv", DAY[SENSOR]),
        File("bo_cgm.csv", b"\0"),
        *renamed(exports.tandem(OTHER)[2:3], "bo.csv"),
    ]
    assert people_in(files)[0].parts == ("ann.csv",)


def test_load_gives_an_episode_for_each_id():
    with pytest.raises(InputError, match="is not a number"):
        load(pd.concat([STUDY, DAY.assign(patient_id="C", bolus_u="some")]))
    recording = load(pd.concat([STUDY, DAY.assign(patient_id="C", glucose_mgdl=np.nan)]))
    assert {episode.name: episode.bolus_u.sum() for episode in recording.episodes} == {"A": ONE, "B": TWO}
    assert recording.receipt.left_out[0][0] == "id C"
    unnamed = table("t.csv", STUDY.rename(columns={"patient_id": "who"}))
    with pytest.raises(InputError, match="not one person's"):
        load(unnamed)
    chosen = {"t.csv": Columns("time", glucose_mgdl="glucose_mgdl", bolus_u="bolus_u", person="who")}
    assert boluses(people_in(unnamed, columns=chosen)) == {"A": ONE, "B": TWO}


def test_the_command_shows_the_grouping(tmp_path):
    STUDY.to_csv(tmp_path / "study.csv")
    people = json.loads(CliRunner().invoke(app, ["people", str(tmp_path), "--json"]).stdout)["people"]
    assert [(each["label"], each["files"], each["bolus_u"]) for each in people] == [
        ("A", ["study.csv, id A"], ONE),
        ("B", ["study.csv, id B"], TWO),
    ]
