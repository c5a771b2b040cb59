import io
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from otherwise.engine import File, InputError, read_panel, recover_preferences
from otherwise.engine.preferences.examples import serial_readers
from otherwise.engine.preferences.reading import read_choices

HEADER = "id,period,state,action,next_state\n"
ROWS = "a,0,0,0,1\na,1,1,1,0\nb,0,0,0,0\nb,1,0,0,1\nb,2,1,0,2\n"
ANYWHERE = np.full((2, 3, 3), 1 / 3)


def panel(text):
    return File("panel.csv", text.encode())


def problem(**arrays):
    np.savez(stream := io.BytesIO(), **{"transitions": ANYWHERE} | arrays)
    return File("problem.npz", stream.getvalue())


def test_transitions_are_estimated_from_the_rows():
    read = read_panel(panel(HEADER + ROWS))
    assert read.ids == ("a", "b") and read.visits.tolist() == [3, 2, 0]
    assert np.allclose(read.problem.transitions[0], [[1 / 3, 2 / 3, 0], [0, 0, 1], [0.4, 0.4, 0.2]])
    assert np.allclose(read.problem.transitions[1], [[1 / 3, 2 / 3, 0], [1, 0, 0], [0.4, 0.4, 0.2]])
    assert read.problem.initial.tolist() == [1, 0, 0]


def test_a_state_in_which_many_end_is_final():
    rows = "".join(f"{individual},0,0,1,2\n" for individual in range(4))
    assert read_panel(panel(HEADER + ROWS + rows)).problem.final.tolist() == [False, False, True]


def test_a_named_exit_leads_to_the_end_from_where_nobody_took_it():
    read = read_panel(panel(HEADER + "a,0,0,0,1\na,1,1,1,2\n")).anchored(1, 2)
    assert read.problem.transitions[1, :, 2].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "My study\n\nID;Period;State;Action;Next state\r\n" + ROWS.replace(",", ";") + ";;;;\n",
        HEADER + "a,1,1,1,0\nb,2,1,0,2\nb,0,0,0,0\na,0,0.0,0,1.0\nb,1,0,0,1\n",
        HEADER + "a,0,high,go,low\na,1,Low,Stop,high\nb,0,high,go,high\nb,1,high,GO,low\nb,2,low,go,out\n",
    ],
    ids=["spreadsheet", "shuffled", "words"],
)
def test_a_panel_as_people_save_it_reads_the_same(text):
    np.testing.assert_equal(
        asdict(read_panel(panel(text)).choices), asdict(read_panel(panel(HEADER + ROWS)).choices)
    )


@pytest.mark.parametrize(
    ("row", "arrays", "message"),
    [
        ("c,0,3,0,1", {}, 'line 7: "3" under state is not one of the 3 states, 0 to 2'),
        ("c,0,0,2,1", {}, 'line 7: "2" under action is not one of the 2 actions'),
        ("c,0,-1,0,1", None, 'line 7: "-1" under state is not one of'),
        ("c,0,0,0,1.5", None, 'line 7: "1.5" under next_state is not one of'),
        ("c,0,0,zero,1", None, 'line 7: "zero" under action is not one of'),
        ("c,0,0,0,99999999999", None, "line 7: .* is too large"),
        ("c,0,,0,1", None, "line 7: an empty cell under state"),
        ("c,soon,0,0,1", None, "line 7: .* is not a number"),
        ("b,1,0,0,1", None, "line 7: .* stands twice for this id"),
        (
            "",
            {"transitions": np.tile(np.eye(3), (2, 1, 1))},
            "line 2: .* cannot follow this state and action",
        ),
        ("", {"transitions": ANYWHERE * [[[1], [0.9], [1]]]}, "of action 0 in state 1 sum to 0.9, not 1"),
        ("", {"transitions": ANYWHERE + np.array([-1, 1, 0])}, "include a negative number"),
        ("", {"transitions": ANYWHERE * np.nan}, "other than finite numbers"),
        ("", {"transitions": ANYWHERE.swapaxes(0, 1)}, "must be actions x states x states"),
        ("", {"transitions": np.array([{}])}, "holds Python objects"),
        ("", {"features": np.ones((2, 3, 1))}, "must be 3 states x 2 actions x features"),
        ("", {"discount": 1}, "discount is 1"),
        ("", {"scale": 0}, "scale is 0"),
        ("", {"initial": [1, 1, 0]}, "initial probabilities sum to 2"),
        ("", {"exit_action": 5}, "there is no action 5"),
        ("", {"absorbing_state": 2}, "state 2 is not absorbing"),
    ],
)
def test_a_broken_panel_or_problem_names_the_row_or_the_cause(row, arrays, message):
    with pytest.raises(InputError, match=message):
        read_panel(panel(HEADER + ROWS + row), None if arrays is None else problem(**arrays))


def test_a_column_of_dashes_is_refused():
    with pytest.raises(InputError, match='line 2: "-" under action is not allowed'):
        read_panel(panel(HEADER + "a,0,0,-,1\na,1,1,-,0\n"))


def test_a_workbooks_ids_stay_whole_numbers():
    rows = pd.read_csv(io.StringIO(HEADER + ROWS.replace("a", "7").replace("b", "8")))
    rows.to_excel(book := io.BytesIO(), index=False)
    assert read_panel(File("panel.xlsx", book.getvalue())).ids == ("7", "8")


@pytest.fixture
def study(tmp_path):
    readers = serial_readers()
    known, rows = readers.panel.problem, pd.DataFrame(asdict(readers.panel.choices))
    rows.rename(columns={"individual": "id"}).to_csv(tmp_path / "panel.csv.gz", index_label="period")
    arrays = {name: value for name, value in asdict(known).items() if name != "name"}
    np.savez(tmp_path / "problem.npz", **arrays)
    np.savez(tmp_path / "truth.npz", reward=readers.true_reward)
    return tmp_path


def test_the_command_fits_and_intervenes(command, study):
    result = command(
        *("preferences", study / "panel.csv.gz", "--problem", study / "problem.npz", "--bootstrap", 20),
        *("--shift", "read", -0.5, "--misfire", "wait", "quit", 0.3, "--remove", "wait"),
        *("--truth", study / "truth.npz"),
    )
    assert np.allclose(result["reward"], recover_preferences(serial_readers().panel, 2).reward)
    assert result["shares"] == pytest.approx([0.6, 0.4], abs=0.05)
    assert result["seconds"] > 0 and result["unvisited_states"] == [10]
    assert [outcome["type"] for outcome in result["interventions"]] == ["A", "B", "C"]
    for outcome in result["interventions"]:
        assert max(outcome["intervals"]["welfare_change"][1]) < 0
        assert max(outcome["regret"]["resolved"]) < 0.01 < max(outcome["regret"]["frozen"])


def test_the_command_gives_no_number_that_the_data_does_not_determine(command, study):
    result = command("preferences", study / "panel.csv.gz", "--segments", 2, "--misfire", 1, 2, 0.3)
    (outcome,) = result["interventions"]
    assert set(outcome) == {"type", "change", "determined", "reason"} and "shaping" in outcome["reason"]


def test_a_missing_column_is_named_though_recordings_are_read_too(tmp_path):
    (tmp_path / "panel.csv").write_text("id,period,state,action\n0,0,0,0\n")
    with pytest.raises(InputError, match="no column next_state"):
        read_choices([tmp_path / "panel.csv"], None, None, print)
