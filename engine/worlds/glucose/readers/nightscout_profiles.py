"""Nightscout's stored profiles, and the treatments that switch between them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers.records import Record, Records, parse_json
from otherwise.engine.worlds.glucose.readers.log import Log
from otherwise.engine.worlds.glucose.readers.schedule import MALFORMED, Profile, Switch, profile_of

CUSTOMISED = r" ?\((\d+)%(?:, ?(-?\d+)h)?\)$"  # as AndroidAPS names a switch: "Day (150%,2h)"


def add_profiles(log: Log, records: Records) -> None:
    for number, record in enumerate(records.items, 1):
        if record.get("isValid") is False:
            continue
        try:
            # AndroidAPS also notes each profile that reaches the pump, with its share and shift worked in.
            if record.get("eventType") == "Profile Switch" or record.get("profileJson"):
                log.switches.append(_switch(record, records.name))
            elif record.get("store") and not record.get("eventType"):
                log.profiles += _profiles(record)
        except MALFORMED as error:
            raise InputError(f"{records.name}, record {number}: the profile cannot be read.") from error


def _profiles(record: Record) -> Iterator[Profile]:
    start = _seconds(record.get("startDate") or record.get("created_at") or 0)
    chosen = record.get("defaultProfile")
    for name, settings in record["store"].items():
        settings = {"units": record.get("units"), **settings}
        yield _profile(settings, start, name, name == chosen or len(record["store"]) == 1)


def _switch(record: Record, file: str) -> Switch:
    start = _seconds(record.get("created_at") or record["date"])
    exact = record.get("durationInMilliseconds") or record.get("originalDuration")
    seconds = float(exact) / 1000 if exact else float(record.get("duration") or 0) * 60
    name = str(record.get("profile"))[:200]
    percent, hours = found.groups() if (found := re.search(CUSTOMISED, name)) else (None, None)
    own = record.get("profileJson")
    if own:
        own = _profile(parse_json(own, file)[0] if isinstance(own, str) else own, start, "", True)
        percent = hours = None
    share, shift = (
        float(record.get("percentage") or percent or 100),
        float(record.get("timeshift") or hours or 0),
    )
    return Switch(
        start=start,
        end=start + seconds if seconds > 0 else np.inf,
        name=str(record.get("originalProfileName") or re.sub(CUSTOMISED, "", name)),
        factor=share / 100 if 1 <= share <= 1000 else np.nan,
        later=round(shift / 1000 if abs(shift) > 24 else shift * 3600),  # in hours before AndroidAPS 3
        profile=own or None,
    )


def _profile(settings: Record, start: float, name: str, chosen: bool) -> Profile:
    zone = None
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        zone = ZoneInfo(str(settings.get("timezone")).replace("ETC/", "Etc/"))
    basal, ratio, drop, low, high = (
        _daily(settings.get(each)) for each in ("basal", "carbratio", "sens", "target_low", "target_high")
    )
    target = {at: (low[at] + high.get(at, low[at])) / 2 for at in low}
    mmol = "mmol" in str(settings.get("units")).lower()
    return profile_of(start, name, chosen, zone, basal, ratio, drop, target, mmol)


def _daily(setting: Any) -> dict[float, float]:
    """By seconds since midnight, from a list of times of day or from one value for the whole day."""
    if not isinstance(setting, list):
        return {0.0: float(setting)} if setting else {}
    clocks = (item["time"].split(":") for item in setting)
    starts = (int(clock[0]) * 3600.0 + int(clock[1]) * 60 for clock in clocks)
    return dict(zip(starts, (float(item["value"]) for item in setting), strict=True))


def _seconds(moment: str | float) -> float:
    return moment / 1000 if isinstance(moment, int | float) else pd.Timestamp(moment).timestamp()
