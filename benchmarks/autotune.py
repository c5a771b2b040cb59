"""oref0's Autotune as the review's peer: `npm install oref0@0.7.1`, which needs Node.js.

It is given the person's true settings, and tunes the hourly basal, one carb ratio and the correction factor
within its default limits of 0.7 to 1.2. A pen's long-acting dose is given as a flat basal.
"""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
from clinic.diary import DAY, HOUR, STEP_MIN
from clinic.people import MIDNIGHT, Life
from clinic.therapy import Therapy

TEMP_STEPS = 6  # temporary basals are given as means of half an hour, or Autotune takes minutes


def autotuned(life: Life, oref0: Path) -> Therapy:
    therapy, record = life.therapy, life.record[life.logged]
    basal = therapy.basal_u_per_h + therapy.long_acting_u / 24
    carb_ratio = float(np.mean(therapy.carb_ratio[[8, 13, 19]]))
    profile = {
        "basalprofile": [
            {"i": hour, "start": f"{hour:02}:00:00", "minutes": 60 * hour, "rate": rate}
            for hour, rate in enumerate(basal)
        ],
        "isfProfile": {
            "sensitivities": [{"i": 0, "start": "00:00:00", "offset": 0, "sensitivity": therapy.isf}]
        },
        "sens": therapy.isf,
        "carb_ratio": carb_ratio,
        "curve": "rapid-acting",
        "dia": 6,
        "min_5m_carbimpact": 8,
        "autosens_min": 0.7,
        "autosens_max": 1.2,
    }
    times = MIDNIGHT + np.arange(len(record)) * np.timedelta64(STEP_MIN, "m")
    stamps = [f"{time}:00Z" for time in times]
    scheduled = np.resize(np.repeat(therapy.basal_u_per_h, HOUR), len(record))

    def history(step: int) -> list[dict]:
        at, now = {"timestamp": stamps[step], "created_at": stamps[step]}, record[step]
        entries = [{"_type": "Bolus", "amount": now["bolus_u"]} | at] * bool(now["bolus_u"])
        rate = record["basal_u_per_h"][step : step + TEMP_STEPS].mean()
        if step % TEMP_STEPS == 0 and abs(rate - scheduled[step]) > 0.026:
            entries.append({"_type": "TempBasal", "temp": "absolute", "rate": rate} | at)
            entries.append({"_type": "TempBasalDuration", "duration (min)": TEMP_STEPS * STEP_MIN} | at)
        return entries

    def day(start: int) -> dict:
        """From 04:00, newest first, with the six hours of doses before it."""
        steps = range(min(start + DAY, len(record)) - 1, start - 1, -1)
        read = [s for s in steps if record["sensor"][s] and s * STEP_MIN % life.person.step_min == 0]
        dosed = range(steps[0], max(start - 6 * HOUR, 0) - 1, -1)
        return {
            "glucose": [{"sgv": record["sensor"][s], "dateString": stamps[s]} for s in read],
            "history": [entry for s in dosed for entry in history(s)],
            "carbs": [
                {"carbs": record["logged_g"][s], "created_at": stamps[s]}
                for s in steps
                if record["logged_g"][s]
            ],
        }

    days = [day(start) for start in range(4 * HOUR, len(record), DAY)]
    tuned = json.loads(
        subprocess.run(
            ["node", Path(__file__).with_suffix(".js"), oref0],
            input=json.dumps({"profile": profile, "days": days}),
            env=os.environ | {"TZ": "UTC"},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    )
    rates = np.array([entry["rate"] for entry in tuned["basalprofile"]])
    return replace(
        therapy,
        basal_u_per_h=rates * (not therapy.long_acting_u),
        long_acting_u=rates.sum() * bool(therapy.long_acting_u),
        carb_ratio=therapy.carb_ratio * tuned["carb_ratio"] / carb_ratio,
        isf=tuned["sens"],
    )
