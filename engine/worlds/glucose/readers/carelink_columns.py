"""CareLink's columns under their English keys: from German names, or from their order in any language."""

import re
from dataclasses import replace

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.log import GLUCOSE_UNIT

SENSOR, DELIVERED = "sensorglucose.*", "bolusvolumedelivered.*"
DURATION = r".*[hut]mm(ss)?"
GERMAN = {
    "date": "datum",
    "time": "(uhr)?zeit",
    "timestamp": "zeitstempel",
    "newdevicetime": "neuegertezeit",
    "bgreading": "bzmesswert.*",
    "basalrate": "basalrate.*",
    "tempbasalamount": "temporbasalrate.*",
    "tempbasaltype": "(typ|art).*basal.*|temp.*basal.*typ",
    "tempbasalduration": "dauertempbasal.*",
    "bolusvolumeselected": "gewhltesbolusvolumen.*",
    "bolusvolumedelivered": "abgegebenebolusmenge.*",
    "bolusduration": "bolusdauer.*",
    "suspend": "unterbrechen",
    "bwztargethigh": "bolusexperthoherbz.*",
    "bwztargetlow": "bolusexpertniedrigerbz.*",
    "bwzcarbratiog": "bolusexpertkhfaktorg.*",
    "bwzinsulinsensitivity": "bolusexpertkorrekturfaktor.*",
    "bwzcarbinputg": "bolusexpertkheingabeg.*",
    "bwzcarbinput": "bolusexpertkheingabe.*",
    "sensorglucose": "sensorglukose.*",
}
# How far each column stands from the temp's duration, from the calculator's high target, and from ISIG.
BY_TEMP = {"tempbasalamount": -2, "tempbasaltype": -1, "tempbasalduration": 0}
BY_TEMP |= {"bolusvolumeselected": 2, "bolusvolumedelivered": 3, "bolusduration": 4}
BY_TARGET = {"suspend": -3, "bwztargethigh": 0, "bwztargetlow": 1, "bwzinsulinsensitivity": 3}
OLDER_BY_ISIG = {"sensorglucose": -1, "rawtype": 2, "rawvalues": 3, "rawdevicetype": 7}
NEWER_BY_ISIG = {"sensorglucose": -1, "eventmarker": 1, "bolusnumber": 2, "bolussource": 10}


def english_table(sheet: Sheet) -> Table | None:
    if (table := find_table(sheet, "index", "date", "time")) is not None:
        return table
    for number, keys in enumerate(sheet.top):
        places = _by_order(keys)
        if "datum" in keys and any(
            re.fullmatch(f"{GERMAN['bolusvolumedelivered']}|{GERMAN['sensorglucose']}", k) for k in keys
        ):
            for place, name in enumerate(keys):
                if english := next((e for e, german in GERMAN.items() if re.fullmatch(german, name)), None):
                    places[place] = english
        if places:
            return replace(table_under(sheet, number), keys=[places.get(n, "") for n in range(len(keys))])
    return None


def _by_order(keys: list[str]) -> dict[int, str]:
    isig = next((place for place, name in enumerate(keys) if "isig" in name), 0)
    durations = [place for place, name in enumerate(keys[:isig]) if re.fullmatch(DURATION, name)]
    if len(durations) != 2 or durations[1] - durations[0] != 4:
        return {}
    glucose = [place for place, name in enumerate(keys[:isig]) if re.fullmatch(GLUCOSE_UNIT, name)]
    target = next((place for place in glucose if place > durations[1] and place + 1 in glucose), None)
    if target is None:
        return {}
    older = len(keys) - isig <= 8
    unit = "g" if re.fullmatch(r".*(g|gram[a-z]{0,3})", keys[target + 4]) else ""
    places = {1: "date", 2: "time", 3 + older: "newdevicetime", glucose[0]: "bgreading"}
    places |= {target + 2: f"bwzcarbratio{unit}", target + 4: f"bwzcarbinput{unit}"}
    places |= {} if older else {durations[0] - 3: "basalrate", target + 9: "bwzstatus"}
    for anchor, distances in (
        (durations[0], BY_TEMP),
        (target, BY_TARGET),
        (isig, OLDER_BY_ISIG if older else NEWER_BY_ISIG),
    ):
        places |= {anchor + distance: name for name, distance in distances.items()}
    return places
