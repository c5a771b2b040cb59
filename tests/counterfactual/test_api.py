"""Calls that are natural work, wrong ones get an InputError, and no output destroys another file."""

from pathlib import Path

import numpy as np
import pytest

from otherwise import engine
from otherwise.engine import InputError, explain, load
from otherwise.engine.files import ASSETS

DAY, FLIGHT = ASSETS / "samples/glucose/child.csv", ASSETS / "samples/lander/near-miss.csv"


@pytest.fixture(scope="module")
def answer():
    return explain(load(DAY), (200, 220))


@pytest.mark.parametrize(
    ("source", "window"),
    [
        (str(DAY), [200, 220]),
        (DAY, np.array([200, 220])),
        ([DAY], (np.int64(200), 220.0)),
        (load([DAY]).episode(0), slice(200, 220)),
        (DAY, range(200, 220)),
        (DAY, "200:220"),
    ],
)
def test_what_is_natural_gets_the_same_answer(answer, source, window):
    assert explain(source, window, None).gain == answer.gain


@pytest.mark.parametrize(
    "call",
    [
        lambda _: explain(None),
        lambda _: explain(3),
        lambda _: explain("nowhere.csv"),
        lambda _: explain(DAY, 5),
        lambda _: explain(DAY, (1, 2, 3)),
        lambda _: explain(DAY, (1.5, 9)),
        lambda _: explain(DAY, rules=[3]),
        lambda _: explain(DAY, max_edits="many"),
        lambda _: explain(DAY, max_distance=[1]),
        lambda _: explain(DAY, policy=3),
        lambda _: explain(DAY, policy="nowhere"),
        lambda _: explain(DAY, agent=3),
        lambda _: explain(DAY, progress=3),
        lambda _: explain(DAY, after="nobody"),
        lambda _: explain(DAY, settings=3),
        lambda _: engine.ask(DAY, {"window": (1, 5)}),
        lambda _: engine.whatif(DAY, scale_bolus="twice"),
        lambda _: engine.whatif(FLIGHT),
        lambda _: engine.rescue(DAY),
        lambda _: engine.override(DAY, (1, 5), main=1),
        lambda _: engine.override(FLIGHT, (1, 5), main=7),
        lambda _: engine.override(FLIGHT, None, main=1),
        lambda _: engine.open_world(None),
        lambda _: load(),
        lambda _: load(DAY).episode("first"),
        lambda _: engine.load_policy(None),
        lambda _: engine.reopen(None),
        lambda _: engine.train("glucose", recipe=3),
        lambda _: engine.train(DAY),
        lambda _: engine.verify("saved.json"),
        lambda _: engine.report(DAY),
        lambda _: engine.plot(None),
        lambda answer: engine.report(answer, "stone"),
        lambda answer: engine.save(answer, None),
        lambda answer: engine.save("out.json", answer),
        lambda answer: answer.choose(99),
        lambda answer: answer.choose("best"),
    ],
)
def test_a_wrong_call_gets_an_input_error(answer, call):
    with pytest.raises(InputError):
        call(answer)


def test_an_output_replaces_only_a_file_of_its_own_kind(answer, command, tmp_path):
    (day := tmp_path / "in" / "day.csv").parent.mkdir()
    for path in (day, other := tmp_path / "other.csv"):
        path.write_bytes(DAY.read_bytes())
    assert "not replaced" in command("explain", day.parent, "--save", day, fails=True)
    assert "not replaced" in command("whatif", day, "--report", other, fails=True)
    with pytest.raises(InputError, match="not replaced"):
        engine.save(answer, other)
    assert day.read_bytes() == other.read_bytes() == DAY.read_bytes()
    for point in (0, -1):
        engine.save(answer.choose(point), saved := Path(tmp_path, "saved.json"))
    assert engine.reopen(saved).gain == answer.frontier[-1].gain
