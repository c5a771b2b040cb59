"""ReplayBG's table (t, glucose, and cho, bolus and basal as rates a minute) and its patient_info."""

from otherwise.engine.errors import InputError
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import Kind, Log
from otherwise.engine.worlds.glucose.readers.rows import log_of_rows, on_grid

FORMAT = "ReplayBG"


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    if (patient := find_table(sheet, "patient", "bw")) is not None:
        weights = patient.numbers("bw", "kg")
        patient.refuse(~weights.between(2, 400), "bw", "is not a body weight in kg")
        log = Log(FORMAT, weight_kg=float(weights.iloc[0]) if weights.nunique() == 1 else None)
        if log.weight_kg is None:
            log.leave_out(patient, weights.notna(), "one of several patients' weights")
        return log
    table = find_table(sheet, "t", "glucose", "cho", "bolus", "basal")
    if table is None:
        return None
    table.require(["t", "glucose", "cho", "bolus", "basal"])
    times, step_min = on_grid(table.times("t", day_first=day_first))
    if step_min is None:
        raise InputError(f"{sheet.name}: the times are not evenly spaced, so rates a minute give no amounts.")
    values = {
        Kind.BOLUS: table.amounts("bolus", "U/min") * step_min,
        Kind.RATE: table.amounts("basal", "U/min") * 60,
        Kind.CARBS: table.amounts("cho", "g/min") * step_min,
    }
    log = log_of_rows(FORMAT, table, times, values, step_min)
    log.add_glucose(table, times, "glucose", mmol=False)
    return log
