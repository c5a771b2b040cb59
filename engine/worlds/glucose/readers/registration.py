"""The glucose world's readers, as `load` asks them."""

from otherwise.engine.readers.registration import Readers
from otherwise.engine.worlds.glucose.readers import (
    apple_health,
    assembly,
    carelink,
    clarity,
    diatrend,
    glooko,
    hupa,
    libreview,
    mysugr,
    nightscout,
    ohio,
    plain,
    replaybg,
    simglucose,
    t1d_uom,
    tandem,
    tidepool,
    xdrip,
)

STUDIES = (simglucose, replaybg, t1d_uom, hupa, diatrend)
DEVICES = (carelink, clarity, libreview, tidepool, tandem, xdrip, mysugr, glooko, nightscout)

READERS = Readers(
    sieves=apple_health.SIEVES,
    files=[apple_health.read, ohio.read],
    sheets=[format.read for format in (*STUDIES, *DEVICES, plain)],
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
