"""Tables in which each row holds a step's insulin and carbs."""

import numpy as np
import pandas as pd

from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.log import Kind, Log

LONGEST_STEP_MIN = 15


def log_of_rows(
    format: str, table: Table, times: pd.DataFrame, values: dict[Kind, pd.Series], step_min: int | None
) -> Log:
    log = Log(format, step_min=step_min)
    for kind, numbers in values.items():
        if not numbers.count():
            continue
        if kind == Kind.RATE and step_min:
            log.add(kind, table, times, numbers, minutes=step_min)
        elif kind == Kind.RATE:
            log.add(kind, table, times, numbers[numbers.notna() | (times["at"] == times["at"].max())])
        else:
            # Where nothing is mostly written as 0, a blank is unknown. Elsewhere a blank is nothing.
            writes_zeros = (numbers == 0).sum() > numbers.isna().sum()
            log.add(kind, table, times, numbers if writes_zeros else numbers.fillna(0))
    return log


def on_grid(times: pd.DataFrame) -> tuple[pd.DataFrame, int | None]:
    """The times without their jitter and the step, if the rows are a grid, perhaps with holes."""
    first = times["at"].min()
    minutes = (times["at"] - first).dt.total_seconds() / 60
    gaps = np.diff(np.unique(minutes))
    step = round(np.median(gaps)) if len(gaps) else 5
    if not 1 <= step <= LONGEST_STEP_MIN:
        return times, None
    snapped = (minutes / step).round() * step
    if (snapped - minutes).abs().max() > step / 4 or (step < 3 and np.ptp(gaps) > 0):
        return times, None
    return times.assign(at=first + (snapped * 60).astype("m8[s]")), step
