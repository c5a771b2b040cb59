"""Insulins by name. Only names from these tables reach an episode, never a file's own words."""

import re

import pandas as pd

HUMAN = r"(humulin|novolin|insuman|huminsulin|berlinsulin)\W*(h )?"
# As sold: (a pattern in lower case, the kind). The first match counts.
LONG_ACTING = {
    "Toujeo": (r"toujeo|glargin\w*\W*u?\W?300|lantus xr", "glargine U300"),
    "Lantus": ("lantus|optisulin", "glargine"),
    "Basaglar": ("basaglar|abasria", "glargine"),
    "Semglee": ("semglee", "glargine"),
    "Glargine": ("glargin|rezvoglar|lusduna|basalog|basalin\\b|glaritus|soliqua|suliqua", "glargine"),
    "Levemir": ("levemir|detemir", "detemir"),
    "Tresiba": ("tresiba|degludec|degludek|xultophy", "degludec"),
    "Awiqli": ("awiqli|icodec", "icodec"),
    "NPH": (rf"\bnph\b|isophan|insulatard|protaphan|{HUMAN}(n|i|basal)\b", "NPH"),
}
RAPID = {
    "Fiasp": r"fiasp|faster.?(acting )?(insulin )?aspart",
    "Lyumjev": "l[yi]umjev",
    "Afrezza": "afrezza",
    "NovoRapid": "novo.?rapid|novolog|aspart|trurapi|kirsty",
    "Humalog": "humalog|admelog|liprolog|lispro",
    "Apidra": "apidra|glulisin",
    "Regular": rf"actrapid|regular|{HUMAN}(r|s|rapid|normal)\b",
}
MIXED = r"mix|compounds|ryzodeg|actraphane|\bcomb\b|\bm3\b|\b(70.30|75.25|50.50|30.70)\b"
LONG_WORDS = r"long|lang|l.ngv|lent[ae]|depot|basal|pitk|d.ugo|intermediate|prolong|retard|длит|долг"
RAPID_WORDS = r"fast|r.pid|schnell|kurz|snel|snabb|hurtig|nopea|bolus|short|szybk|коротк|быстр"
BY_NAME = {name: pattern for name, (pattern, _) in LONG_ACTING.items()} | RAPID


def identified(words: pd.Series) -> pd.DataFrame:
    """For each text: the insulin's `name` and `kind`, or "", and whether it is `long` or `rapid`."""
    spellings = words.unique()
    table = pd.DataFrame(list(map(_identified, spellings)), spellings, ["name", "kind", "long", "rapid"])
    return table.loc[words].set_axis(words.index).astype({"name": "str", "long": bool, "rapid": bool})


def _identified(words: str) -> tuple[str, str, bool, bool]:
    words = words[:200].lower()
    if re.search(MIXED, words):
        return "", "", False, False
    name = next((name for name, pattern in BY_NAME.items() if re.search(pattern, words)), "")
    if name:
        return name, LONG_ACTING.get(name, ("", ""))[1], name in LONG_ACTING, name in RAPID
    long = re.search(LONG_WORDS, words) is not None
    return "", "", long, not long and re.search(RAPID_WORDS, words) is not None
