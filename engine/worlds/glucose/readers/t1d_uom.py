"""The T1D-UOM study's four files a participant: glucose in mmol/L, basal, bolus and nutrition."""

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import Kind, Log

TIME = "(bg|basal|bolus|meal)ts"


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, TIME, "value|basaldose|bolusdose|carbsg")
    if table is None:
        return None
    log = Log("T1D-UOM")
    times = table.times(TIME, day_first=day_first)
    if table.has("bgts"):
        log.add_glucose(table, times, "value", mmol=True)
    elif table.has("bolusts"):
        log.add(Kind.BOLUS, table, times, table.numbers("bolusdose", "U"))
    elif table.has("mealts"):
        log.add(Kind.CARBS, table, times, table.numbers("carbsg"), tag=table.words("mealtag"))
    else:
        table.require(["basal_dose", "insulin_kind"])
        kind = table.words("insulinkind")
        table.refuse(
            ~kind.isin(["r", "l"]), "insulinkind", "is neither R (a pump's rate) nor L (long-acting)"
        )
        log.add(Kind.RATE, table, times, table[kind == "r"].numbers("basaldose", "U/h"))
        log.add(Kind.LONG_ACTING, table, times, table[kind == "l"].numbers("basaldose", "U"))
    return log
