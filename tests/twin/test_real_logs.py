import json
from dataclasses import replace

import numpy as np
import pytest

from otherwise import engine
from otherwise.engine.worlds.glucose.clinic.events import ranked
from otherwise.engine.worlds.glucose.twin import fit_twin


def sample(outside_data, name):
    devices = outside_data / "devices"
    files = json.loads((devices / "expected.json").read_text())[name]["files"]
    return engine.load(*(devices / file for file in files)).episode()


def test_the_fit_is_as_close_as_replaybgs(outside_data):
    assert fit_twin(replace(sample(outside_data, "replaybg_day_1"), weight_kg=100)).rmse_mgdl <= 17.5


@pytest.mark.parametrize(
    "name", ["nightscout_json_aligned", "tidepool_csv", "t1d_uom_2307", "clarity_csv_mgdl_pen"]
)
def test_insulin_is_not_underrated_and_there_is_an_answer(outside_data, name):
    world = engine.open_world(sample(outside_data, name))
    twin, answer = world.patient, engine.explain(world)
    assert 0.3 <= twin.sensitivity_mgdl_per_u * twin.daily_insulin_u / 1800 <= 1.5
    if name == "clarity_csv_mgdl_pen":  # its steepest rises all lie within a day of a low
        top = ranked(world)[0]
        answer = engine.explain(world, top.window, low=top.low, max_edits=3)
    assert answer.found
    assert answer.answer.details["added_u"] <= twin.daily_insulin_u / 5 + 0.01


def test_a_gap_is_filled_along_the_fitted_course(outside_data):
    world = engine.open_world(sample(outside_data, "t1d_uom_2307"))
    filled = world.problem(engine.Question(), (3029, 3041)).factual.glucose
    rows = slice(3029, 3029 + len(filled))
    gap = np.isnan(world.episode.sensor_mgdl[rows])
    assert gap.sum() > 24 and np.allclose(filled[gap], world.patient.fitted_mgdl[rows][gap], rtol=0.25)
