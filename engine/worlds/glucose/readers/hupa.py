"""The HUPA-UCM study's preprocessed table: a row every five minutes, with the basal as that step's units."""

from otherwise.engine.readers.registration import Shared
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.ids import by_person
from otherwise.engine.worlds.glucose.readers.log import Kind, Log
from otherwise.engine.worlds.glucose.readers.rows import log_of_rows, on_grid

STEPS_AN_HOUR, SERVING_G = 12, 10
MOST_SERVINGS = 12  # in a usual meal. The study counts in servings, but some of its files are in grams.


def read(sheet: Sheet, day_first: bool | None) -> Log | Shared | None:
    table = find_table(sheet, "time", "glucose", "basalrate", "bolusvolumedelivered", "carbinput")
    if table is None:
        return None
    table.require([])
    return by_person(table, lambda own: _log(own, day_first))


def _log(table: Table, day_first: bool | None) -> Log:
    times, step_min = on_grid(table.times("time", day_first=day_first))
    carbs = table.numbers("carbinput")
    in_servings = carbs[carbs > 0].median() <= MOST_SERVINGS
    values = {
        Kind.BOLUS: table.numbers("bolusvolumedelivered", "U"),
        Kind.RATE: table.numbers("basalrate", "U") * STEPS_AN_HOUR,
        Kind.CARBS: carbs * (SERVING_G if in_servings else 1),
    }
    log = log_of_rows("HUPA-UCM", table, times, values, step_min)
    log.add_glucose(table, times, "glucose", mmol=False)
    if (carbs > 0).any():
        log.facts["Carbs in the file"] = (
            f"taken as {f'servings of {SERVING_G} g' if in_servings else 'grams'}, by their size"
        )
    return log
