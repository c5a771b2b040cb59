"""The glucose world's readers, as `load` asks them."""

from otherwise.engine.readers.registration import Readers
from otherwise.engine.worlds.glucose.readers import (
    assembly,
    carelink,
    clarity,
    glooko,
    libreview,
    nightscout,
    plain,
    replaybg,
    simglucose,
    t1d_uom,
    tidepool,
)

TABLES = (simglucose, replaybg, t1d_uom, carelink, clarity, libreview, tidepool, glooko, nightscout, plain)

READERS = Readers(
    sheets=[format.read for format in TABLES],
    records=[tidepool.read_json, nightscout.read_json],
    chosen=plain.read_chosen,
    unknown=plain.unknown,
    join=assembly.join,
    families=[
        ("uom", "readings", r"\b(bg|basal|bolus|meal)_ts\b"),
        ("nightscout", "doses", r'"eventType"'),
        ("nightscout", "readings", r'"sgv"\s*:'),
        ("nightscout", "settings", r'"(defaultProfile|store)"\s*:'),
        ("replaybg", "readings", r"\bglucose\W+cho\W+bolus\W+basal\b"),
        ("replaybg", "settings", r"\bpatient\W[^\n]{0,80}\bbw\b"),
        ("glooko", "any", r"\A[^\n]{2,200}: ?[\d./-]{8,10} - [\d./-]{8,10}\W*\n"),
    ],
    part_words=(
        r"entries|treatments?|profiles?|glucose|insulin|basal|bolus|nutrition|manu[ae]l+e?|patient.?info"
        r"|day.?\d+|daten"
    ),
)
