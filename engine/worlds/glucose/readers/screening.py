"""Takes repeats out of the entries, and makes unknown what no device can have produced."""

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.readers.log import HIGHEST_RATE, UNREAD, Kind

POSSIBLE = {  # no unit where the reader of a receipt chooses it
    Kind.GLUCOSE: (10, 1000, ""),
    Kind.BOLUS: (0, 100, "U"),
    Kind.CARBS: (0, 1000, "g"),
    Kind.WITHDRAWN: (0, 1000, "g"),
    Kind.LONG_ACTING: (0, 300, "U"),
    Kind.RATE: (0, HIGHEST_RATE, "U/h"),
    Kind.TEMP: (0, HIGHEST_RATE, "U/h"),
    Kind.TEMP_FACTOR: (0, 10, "times the basal rate"),
    Kind.BASAL_PULSE: (0, 10, "U"),
    Kind.BASAL_OF_DAY: (0, 840, "U"),
    Kind.DAY_TOTAL: (0, 840, "U"),
    Kind.SCHEDULED: (0, HIGHEST_RATE, "U/h"),
    Kind.CARB_RATIO: (0.1, 500, ""),
    Kind.SENSITIVITY: (1, 1000, ""),
    Kind.TARGET: (40, 400, ""),
}
LONGEST_MINUTES = 7 * 1440
AMOUNTS = (Kind.BOLUS, Kind.CARBS, Kind.LONG_ACTING, Kind.BASAL_PULSE, Kind.BASAL_OF_DAY)
SAME_SENSOR_MGDL = 20
SAME_MOMENT_SECONDS, ECHO_SECONDS = (
    30,
    150,
)  # no sensor is quicker than the first; apps lag by up to the second
WITHDRAWN_WITHIN_SECONDS = 12 * 3600
DAMAGED_SHARE = 0.01  # of a column's values that are impossible


def screen(entries: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The entries that count, in order, with `impossible` marked; and the rows left out, with reasons."""
    entries = entries.sort_values("moment", kind="stable", ignore_index=True)
    kind, value = entries["kind"], entries["value"]
    reason = np.full(len(entries), "", object)
    kinds, values = kind.to_numpy(), value.to_numpy()
    for which, (least, most, unit) in POSSIBLE.items():
        outside = (kinds == which) & ((values < least) | (values > most))
        what = f"outside {least} to {most:,} {unit}, which" if unit else "a value that"
        reason[outside] = f"{what} no device can produce; taken as unknown"
    rate = kinds == Kind.RATE
    if np.count_nonzero(reason[rate] != "") > DAMAGED_SHARE * rate.sum():
        # Where many rates are a thousand times too large, the smallest of those pass for possible ones.
        passed = rate & (reason == "")
        reason[passed & (values > 5 * value[passed & (values > 0)].median())] = (
            "far above the usual rate, in a damaged column; taken as unknown"
        )
    endless = (entries["minutes"] < 0) | (entries["minutes"] > LONGEST_MINUTES)
    reason[endless] = "a duration that is negative or over a week; taken as unknown"
    impossible = reason != ""
    entries = entries.assign(value=value.mask(impossible), minutes=entries["minutes"].mask(endless, 0))
    reading = (kind == Kind.GLUCOSE) & entries["value"].notna()
    _refuse_two_people(entries[reading])

    amount, blank = kind.isin(AMOUNTS), value.isna()
    repeat = entries.duplicated(["kind", "moment", "value", "minutes", "tag"])
    repeat |= _sent_twice(entries[reading]).reindex(entries.index, fill_value=False)
    # A day's total grows from one export to the next.
    daily = entries[kind.isin([Kind.BASAL_OF_DAY, Kind.DAY_TOTAL])].sort_values("value", ascending=False)
    repeat |= daily.duplicated(["kind", "moment"]).reindex(entries.index, fill_value=False)
    # A meal may have a row of its own beside a reading's: its empty cells say nothing.
    beside = (~blank).groupby([kind, entries["moment"]]).transform("any")
    repeat |= (amount | rate) & blank & beside & (entries["tag"] != UNREAD)
    running = kind.isin([Kind.TEMP, Kind.TEMP_FACTOR]) & (entries["minutes"] > 0)
    reason[(amount | running) & blank & ~repeat] = "no amount that can be used; taken as unknown"
    something = value.notna() & ~(amount & (value == 0)) & (kind < Kind.AUTOMATED)
    reason[repeat & something & ~impossible] = "repeats another row's time"
    kept, unmatched = _without_withdrawn(entries.assign(impossible=impossible)[~repeat])
    reason[unmatched] = "takes back more carbs than were logged in the 12 h before"
    return kept, entries[["where", "line"]].assign(reason=reason)[reason != ""]


def _sent_twice(readings: pd.DataFrame) -> pd.Series:
    seconds, same = readings["moment"].diff(), readings["value"].diff().abs() < 1
    sender = readings[["where", "tag"]]
    another = (sender != sender.shift()).any(axis=1)
    return (seconds <= SAME_MOMENT_SECONDS) | (same & (seconds < np.where(another, ECHO_SECONDS, 50)))


def _without_withdrawn(entries: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """Carbs that are taken back come off the latest meals. Also the rows that found too few to take."""
    withdrawn = entries[(entries["kind"] == Kind.WITHDRAWN) & (entries["value"] > 0)]
    if withdrawn.empty:
        return entries, []
    meals = entries[(entries["kind"] == Kind.CARBS) & (entries["value"] > 0)]
    moments, grams, unmatched = meals["moment"].to_numpy(), meals["value"].to_numpy(copy=True), []
    for row, moment, back in withdrawn[["moment", "value"]].itertuples():
        first, last = np.searchsorted(moments, [moment - WITHDRAWN_WITHIN_SECONDS, moment], "right")
        recent = grams[first:last][::-1]
        unmatched += [row] * bool(recent.sum() < back)
        recent[:] = np.minimum(recent, (recent.cumsum() - back).clip(0))
    return entries.assign(value=pd.Series(grams, meals.index).combine_first(entries["value"])), unmatched


def _refuse_two_people(readings: pd.DataFrame) -> None:
    """Overlapping exports of one person agree. Two people's files must not be woven into one trace."""
    where = readings["where"].to_numpy()
    twice = np.flatnonzero((where[1:] == where[:-1]) & (np.diff(readings["moment"]) == 0))
    differing = twice[np.abs(np.diff(readings["value"]))[twice] > SAME_SENSOR_MGDL]
    if len(differing) > max(5, len(readings) / 10):
        raise InputError(
            f"{where[differing[0]].rpartition(', ')[0]}: gives different glucose for the same times, so "
            "it is not one person's recording. Put each row's person in a column named patient_id."
        )
    crossing = np.flatnonzero((where[1:] != where[:-1]) & (np.diff(readings["moment"]) <= 300))
    if len(crossing) > 24 and np.median(np.abs(np.diff(readings["value"]))[crossing]) > SAME_SENSOR_MGDL:
        one, other = (where[crossing[0] + side].rpartition(", ")[0] for side in (0, 1))
        raise InputError(
            f"{one} and {other} give different glucose for the same times, so they are not one person's "
            "recording. Load them apart."
        )
