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
    ids,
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
    sketch=ids.sketch,
    part_words=(
        r"entries|treatments?|profiles?|patient.?info|glucose|insulin|basal|bolus|nutrition|manu[ae]l+e?|daten"
        r"|(?<![a-z])(cgm|bg|sensor|pump|carbs|meals|food|alarms|notes|exercise|medication|hourly|delivery|doses"
        r"|ws|train(ing)?|test(ing)?)(?![a-z])"
    ),
)
