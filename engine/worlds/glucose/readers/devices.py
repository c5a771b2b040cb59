"""Pumps and dosing apps by name. Only names from this table reach an episode, never a file's own words."""

import re
from collections.abc import Iterable

DEVICES = {  # the first match counts
    **{f"MiniMed {model}G": f"{model}g" for model in (780, 770, 740, 670, 640, 630)},
    "MiniMed Paradigm": r"paradigm|\bveo\b|\brevel\b|530g",
    "Tandem Mobi": r"\bmobi\b",
    "Tandem t:slim X2": r"t.?slim",
    "Omnipod 5": r"omnipod.{0,3}5",
    "Omnipod": "omnipod|insomn",
    "CamAPS FX": "camaps",
    "Trio": r"\btrio\b",
    "iAPS": "iaps|freeaps",
    "AndroidAPS": r"androidaps|\baaps",
    "OpenAPS": "openaps",
    "Loop": r"\bloop",
}
LOOPS = ("Trio", "iAPS", "AndroidAPS", "OpenAPS", "Loop")


def device_in(words: Iterable[str]) -> str | None:
    text = "\n".join(each[:200] for each in words).lower()
    return next((name for name, pattern in DEVICES.items() if re.search(pattern, text)), None)
