"""Joins the logs of one person's files into an episode and its receipt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.episode import UNIT_FACT, Receipt, Recording, summed
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.readers import grid, receipt, therapy, totals
from otherwise.engine.worlds.glucose.readers.basal import Basal, delivered
from otherwise.engine.worlds.glucose.readers.clock import HOUR, time_line
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, PUMP, UNREAD, ClockChange, Kind, Log
from otherwise.engine.worlds.glucose.readers.schedule import DAY, in_force
from otherwise.engine.worlds.glucose.readers.screening import screen

NIGHT = 12 * HOUR  # a log may be silent for this long before its first entry and after its last
ALWAYS, NEVER = (-np.inf, np.inf), (np.inf, -np.inf)


def join(parts: Sequence[Log | Recording], name: str) -> Recording:
    """A simulator's tables are episodes of their own. All the logs make one."""
    recordings = [part for part in parts if isinstance(part, Recording)]
    if logs := [part for part in parts if isinstance(part, Log)]:
        recordings.append(assemble(logs, name))
    whole = summed(recordings)
    means, counts = (
        np.array([recording.receipt.totals[total] for recording in recordings])
        for total in ("mean_glucose_mgdl", "glucose_readings")
    )
    sums = {**whole.receipt.totals, "mean_glucose_mgdl": float(means @ (counts / counts.sum()))}
    return replace(whole, receipt=replace(whole.receipt, totals=sums))


def assemble(logs: Sequence[Log], name: str) -> Recording:
    logs = _trusted(logs)
    profiles, switches = (
        [each for log in logs for each in getattr(log, n)] for n in ("profiles", "switches")
    )
    timeline = in_force(profiles, switches)
    entries, about, unused = _joined(logs, name)
    moments, clock = time_line(entries, timeline, _clock_changes(logs))
    entries, screened_out = screen(entries.assign(moment=moments))
    columns = entries[["moment", "value", "minutes", "tag"]]
    of = dict.fromkeys(Kind, columns[:0]) | {
        Kind(kind): own for kind, own in columns.groupby(entries["kind"])
    }
    readings = of[Kind.GLUCOSE].dropna(subset="value")
    if readings.empty:
        raise InputError(f"{name}: no glucose reading is in the range that a sensor can give.")
    step_min, edges = _edges(logs, of[Kind.GLUCOSE], readings)

    first, last = readings["moment"].iloc[[0, -1]]
    pump = entries[entries["kind"].isin(PUMP)]
    on_pens = pump.empty and of[Kind.LONG_ACTING]["value"].any()
    if on_pens:  # Nightscout wants a basal schedule even of someone who has no pump
        timeline = [replace(profile, basal=()) for profile in timeline]
    treatments = entries[entries["kind"].isin([*PUMP, Kind.BOLUS, Kind.CARBS])]
    logged = _logged_span(treatments["moment"].to_numpy(), edges) if timeline and not on_pens else None
    basal = delivered(entries, timeline, logged or (first, first), clock)
    unlisted = totals.unlisted_basal(of[Kind.DAY_TOTAL], basal)
    pulses = grid.amounts(of[Kind.BASAL_PULSE], edges, ALWAYS) * 60 / step_min
    # A pump's own records show when the log starts and stops; a pen's do not.
    bounds = logged or (_pump_span(treatments, basal) if len(pump) else ALWAYS)
    margin = DAY if len(pump) else NIGHT
    sensor, mean = grid.readings(readings, edges), float(readings["value"].mean())
    settings = timeline or in_force([profile for log in logs for profile in log.settings], [])
    episode = GlucoseEpisode(
        name=name,
        step_min=step_min,
        times=clock.show(edges[:-1]),
        sensor_mgdl=sensor,
        basal_u_per_h=np.zeros(len(pulses)) if on_pens else basal.mean_u_per_h(edges) + pulses,
        bolus_u=grid.amounts(of[Kind.BOLUS], edges, _span(of[Kind.BOLUS], margin, bounds)),
        carbs_g=grid.amounts(of[Kind.CARBS], edges, _span(of[Kind.CARBS], margin, bounds)),
        long_acting_u=_long_acting(of[Kind.LONG_ACTING], edges, on_pens),
        weight_kg=next((log.weight_kg for log in logs if log.weight_kg), None),
        closed_loop=basal.automatic or bool(unlisted["units"].any()) or any(log.closed_loop for log in logs),
        long_acting_kind=_kinds(of[Kind.LONG_ACTING], edges),
        insulins=tuple(sorted(set().union(*(log.insulins for log in logs)))),
        device=next((log.device for log in logs if log.device), None),
        clock=clock.whose,
        mean_reading_mgdl=None if np.isclose(mean, np.nanmean(sensor)) else mean,
        **therapy.settings(of, settings, edges, clock),
    )
    sums = {
        "glucose_readings": len(readings),
        "mean_glucose_mgdl": episode.mean_mgdl,
        "bolus_u": totals.total(of[Kind.BOLUS]),
        "basal_u": totals.basal_total(entries, basal, unlisted, (first, last), logged),
        "carbs_g": totals.total(of[Kind.CARBS]),
    }
    about[UNIT_FACT] = " and ".join(sorted(set().union(*(log.units for log in logs))))
    if missing := sum(not s.profile and all(s.name != p.name for p in profiles) for s in switches):
        about["Switches to a profile that the files lack"] = (
            f"{missing:,}; the schedule is unknown under them"
        )
    if off_scale := sum(log.off_scale for log in logs):
        about["Low or High"] = f"{off_scale:,} readings, taken as the ends of the sensor's scale"
    facts = receipt.facts(episode) | about | totals.facts(of, unlisted) | {"Clock": clock.description}
    rows = [*(rows for log in logs for rows in log.left_out), unused, screened_out]
    formats = " + ".join(dict.fromkeys(log.format for log in logs))
    return Recording((episode,), Receipt(formats, sums, facts, receipt.runs(pd.concat(rows))))


def _trusted(logs: Sequence[Log]) -> list[Log]:
    """Of an export with one mislabelled table, only the sensor's readings can be relied on."""
    doubtful = {log.format for log in logs if log.mislabelled}
    return [log.only_glucose() if log.format in doubtful else log for log in logs]


def _clock_changes(logs: Sequence[Log]) -> list[ClockChange]:
    """A pump's clock is the recording's only if the readings came through that pump."""
    sensors = {log.format for log in logs if log.has(Kind.GLUCOSE)}
    own = [log.clock_changes for log in logs if log.clock_changes and sensors == {log.format}]
    return list(
        dict.fromkeys(change for each in sorted(own, key=lambda each: each[0].old) for change in each)
    )


def _joined(logs: Sequence[Log], name: str) -> tuple[pd.DataFrame, dict[str, str], pd.DataFrame]:
    """The entries, what the receipt says of them, and the rows for which there are better ones."""
    if not any(log.has(Kind.GLUCOSE) or log.has(Kind.METER) for log in logs):
        raise InputError(f"{name}: holds no sensor glucose. Add the file with the sensor's readings.")
    entries = pd.concat([part for log in logs for part in log.entries], ignore_index=True)
    about = {label: text for log in logs for label, text in log.facts.items()}
    for coarse, fine in ((Kind.METER, Kind.GLUCOSE), (Kind.HOURLY_RATE, Kind.RATE)):
        if not any(log.has(fine) for log in logs):
            entries["kind"] = entries["kind"].replace(coarse.value, fine.value)
    if not any(log.has(Kind.GLUCOSE) for log in logs):
        about["Glucose"] = "a meter's readings, as the files hold no sensor's"
    unused = entries[entries["kind"] == Kind.METER][["where", "line"]].assign(reason=NOT_THE_SENSOR)
    at = entries["at"][entries["kind"] == Kind.GLUCOSE]
    if (at.max() - at.min()).days > limits.DAYS:
        stray = entries.loc[(at - at.median()).abs().idxmax()]
        raise InputError(
            f"{stray['where']} {stray['line']}: with {stray['at']:%Y-%m-%d}, the readings span more than "
            f"{limits.DAYS:,} days. Is that date right?"
        )
    return (
        entries[~entries["kind"].isin([Kind.METER, Kind.HOURLY_RATE])].reset_index(drop=True),
        about,
        unused,
    )


def _edges(logs: Sequence[Log], rows: pd.DataFrame, readings: pd.DataFrame) -> tuple[int, Array]:
    """Tables that already are a grid keep their rows, with or without a reading."""
    steps = {log.step_min for log in logs if log.has(Kind.GLUCOSE)}
    own_step = steps.pop() if len(steps) == 1 else None
    moments = (rows if own_step else readings)["moment"].to_numpy()
    step_min = own_step or grid.sensor_step_min(moments)
    count = round((moments[-1] - moments[0]) / 60 / step_min) + 1
    return step_min, moments[0] + np.arange(count + 1) * 60.0 * step_min


def _logged_span(moments: Array, edges: Array) -> tuple[float, float]:
    """The part of the grid that the treatments cover: they may be as silent at their ends as in between."""
    if not len(moments):
        return edges[0], edges[0]
    silence = np.clip(np.diff(moments).max(initial=0), HOUR, DAY) if len(moments) > 2 else NIGHT
    start = edges[0] if moments[0] - silence <= edges[0] else moments[0]
    end = edges[-1] if moments[-1] + silence >= edges[-1] else moments[-1]
    return tuple(np.clip([start, end], edges[0], edges[-1]))


def _pump_span(treatments: pd.DataFrame, basal: Basal) -> tuple[float, float]:
    known = basal.edges[1:][~np.isnan(basal.u_per_h)]
    days = treatments[treatments["kind"].isin([Kind.BASAL_OF_DAY, Kind.DAY_TOTAL])]
    return treatments["moment"].min(), np.r_[
        known, treatments["moment"], days["moment"] + days["minutes"] * 60
    ].max()


def _span(entries: pd.DataFrame, margin: float, bounds: tuple[float, float]) -> tuple[float, float]:
    """Where the absence of an entry means that nothing was given or eaten."""
    if not entries["value"].count():
        return NEVER
    return max(entries["moment"].min() - margin, bounds[0]), min(entries["moment"].max() + margin, bounds[1])


def _long_acting(doses: pd.DataFrame, edges: Array, on_pens: bool) -> Array | None:
    if doses.empty:
        return None
    return grid.amounts(doses, edges, _span(doses, DAY if on_pens else np.inf, ALWAYS))


def _kinds(doses: pd.DataFrame, edges: Array) -> np.ndarray | None:
    named = doses[~doses["tag"].isin(["", UNREAD]) & doses["moment"].between(edges[0], edges[-1], "left")]
    if named.empty:
        return None
    kinds = np.full(len(edges) - 1, "", "U13")
    kinds[np.searchsorted(edges, named["moment"], "right") - 1] = named["tag"]
    return kinds
