"""Numbers as people and spreadsheets spell them, alone or with a unit typed beside them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otherwise.engine.readers.sheet import key

BLANK = r"(?i)|nan|na|n/a|#n/a|null|none|[-–—]+"
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
INSULIN, GRAMS = "(i?u|i?e|ui|units?|einheiten)", "(g|gr|gramm?s?)"
UNITS = {  # each with the keys of its spellings
    "U": INSULIN,
    "U/h": f"{INSULIN}(per)?(h|hr|hour)",
    "U/min": f"{INSULIN}(per)?min",
    "g": GRAMS,
    "g/min": f"{GRAMS}(per)?min",
    "mg/dL": "mg(per)?dl",
    "mmol/L": "mmol((per)?l)?",
    "min": "min(ute)?s?",
    "kg": "kg",
}


def to_numbers(text: pd.Series) -> pd.Series:
    """Exact floats from text with decimal points or commas; NaN for anything else."""
    try:
        plain = pa.array(text, pa.large_string())
        numbers = pc.if_else(pc.equal(plain, ""), None, plain).cast(pa.float64())
    except pa.ArrowInvalid:
        cells = text.str.replace("−", "-").str.replace(r"[ '’](\d{3})", r"\1", regex=True)
        if cells.str.contains(r"\d,\d{3}[,.]\d").any():
            cells = cells.str.replace(",", "")
        elif cells.str.contains(r"\d\.\d{3}[,.]\d").any():
            cells = cells.str.replace(".", "")
        cells = cells.str.replace(",", ".")
        numbers = pa.array(cells.where(cells.str.fullmatch(NUMBER))).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    return pd.Series(np.where(np.abs(values) < 1e30, values, np.nan), text.index)


def split_units(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers, and their units as `UNITS` names them, of cells such as "4.5 U". Both NaN for others."""
    parts = text.str.extract(r"^([-+.,0-9]{1,30}) ?([A-Za-z][A-Za-z/. ]{0,20})$").fillna("")
    units = parts[1].map({spelling: _unit(spelling) for spelling in parts[1].unique()})
    return to_numbers(parts[0]).where(units.notna()), units


def unit_in(title: str) -> str | None:
    """The unit that ends a column's name, as in "Basal Rate (U/h)" and "basal_u_per_h"."""
    words = re.findall("[A-Za-z]+", title)
    return next(filter(None, (_unit("".join(words[start:])) for start in range(len(words)))), None)


def _unit(spelling: str) -> str | None:
    return next((unit for unit, spellings in UNITS.items() if re.fullmatch(spellings, key(spelling))), None)
