"""One invented diary, written out as each device exports it. The readers' benchmark and tests read these."""

import io
import json
import zipfile

import numpy as np
import pandas as pd

from otherwise.engine.readers import File

ZONE, LEAD = "Asia/Tokyo", pd.Timedelta(hours=9)
SENSITIVITY_MGDL = 45
TANDEM_BOLUSES = (
    "Type,Bolus Type,Completion Date Time,Insulin Delivered,Bolex Start Date Time,Bolex Completion Date Time,"
    "Bolex Insulin Delivered,Standard Percent,Duration (mins),Carb Size,Target BG (mg/dL),Correction Factor,"
    "Carb Ratio"
)


def diary(days: int, start: str = "2025-05-12") -> pd.DataFrame:
    """Every 5 minutes a reading and a new basal rate, as from a closed loop; three meals a day."""
    step = np.arange(days * 288)
    meal = np.isin(step % 288, [90, 150, 230])
    return pd.DataFrame(
        {
            "time": pd.date_range(start, periods=len(step), freq="5min"),
            "glucose_mgdl": (140 + 60 * np.sin(step / 23)).round(),
            "bolus_u": np.where(meal, 2 + step % 7 / 4, 0),
            "basal_u_per_h": 0.3 * (1 + step % 5),
            "carbs_g": np.where(meal, 30 + step % 7 * 5, 0),
        }
    ).round({"basal_u_per_h": 1})


def plain(rows: pd.DataFrame) -> list[File]:
    return [_csv("log.csv", rows)]


def replaybg(rows: pd.DataFrame) -> list[File]:
    table = {
        "t": rows.time.dt.strftime("%d-%b-%Y %H:%M:%S"),
        "glucose": rows.glucose_mgdl,
        "cho": rows.carbs_g / 5,
        "bolus": rows.bolus_u / 5,
        "basal": rows.basal_u_per_h / 60,
    }
    return [_csv("data_day_1.csv", table), File("patient_info.csv", b"patient,u2ss,bw\n1,0.2,64\n")]


def t1d_uom(rows: pd.DataFrame) -> list[File]:
    at, meal = rows.time.dt.strftime("%d/%m/%Y %H:%M"), rows.carbs_g > 0
    return [
        _csv("UoMGlucose1.csv", {"bg_ts": at, "value": rows.glucose_mgdl / 18.016}),
        _csv("UoMBasal1.csv", {"basal_ts": at, "basal_dose": rows.basal_u_per_h, "insulin_kind": "R"}),
        _csv("UoMBolus1.csv", {"bolus_ts": at[meal], "bolus_dose": rows.bolus_u[meal]}),
        _csv(
            "UoMNutrition1.csv",
            {"meal_ts": at[meal], "meal_tag": "Rice, beans", "carbs_g": rows.carbs_g[meal]},
        ),
    ]


def glooko(rows: pd.DataFrame) -> list[File]:
    rows = rows[::-1].assign(time=rows.time.dt.strftime("%Y-%m-%d %H:%M"))
    meals = rows[rows.carbs_g > 0]
    tables = {
        "cgm_data_1.csv": ("CGM Glucose Value (mg/dl),Serial Number", rows, "{time},{glucose_mgdl},S1"),
        "bg_data_1.csv": ("Glucose Value (mg/dl),Manual Reading,Serial Number", meals, "{time},99,M,S1"),
        "Insulin data/bolus_data_1.csv": (
            "Insulin Type,Blood Glucose Input (mg/dl),Carbs Input (g),Carbs Ratio,Insulin Delivered (U),"
            "Initial Delivery (U),Extended Delivery (U),Serial Number",
            meals,
            "{time},Normal,0.0,{carbs_g},,{bolus_u},,,S1",
        ),
        "Insulin data/basal_data_1.csv": (
            "Insulin Type,Duration (minutes),Percentage (%),Rate,Insulin Delivered (U),Serial Number",
            rows,
            "{time},Scheduled,5,,{basal_u_per_h},,S1",
        ),
        "Insulin data/insulin_data_1.csv": (
            "Total Bolus (U),Total Insulin (U),Total Basal (U),Serial Number",
            meals[:1],
            "{time},9,30,21,S1",
        ),
    }
    title = "\ufeffName:Sample,Date Range:2025-05-12 - 2025-08-10\nTimestamp,"
    members = {name: f"{title}{header}\n{_lines(*body)}" for name, (header, *body) in tables.items()}
    return [File("glooko.zip", zipped(members))]


def nightscout(rows: pd.DataFrame) -> list[File]:
    entries, treatments = [], []
    for row, utc in zip(rows[::-1].itertuples(), _utc(rows)[::-1], strict=True):
        date = (row.time - LEAD).value // 10**6
        entries.append(
            {"type": "sgv", "sgv": row.glucose_mgdl, "date": date, "dateString": utc, "utcOffset": 0}
        )
        temp = {"eventType": "Temp Basal", "created_at": utc, "duration": 30, "absolute": row.basal_u_per_h}
        treatments.append(temp | {"raw": temp, "enteredBy": "Trio", "insulin": None})
        if row.carbs_g:
            meal = {
                "eventType": "Meal Bolus",
                "created_at": utc,
                "insulin": row.bolus_u,
                "carbs": row.carbs_g,
            }
            treatments.append(meal)
    return [_json("entries.json", entries), _json("treatments.json", treatments), nightscout_profile(ZONE)]


def nightscout_profile(zone: str) -> File:
    basal = [{"time": "00:00", "value": 1}, {"time": "06:00", "value": "2"}]
    usual = {"timezone": zone, "basal": basal, "sens": [{"time": "00:00", "value": SENSITIVITY_MGDL}]}
    store = {"Usual": usual, "Sport": usual | {"basal": [{"time": "00:00", "value": 0.4}]}}
    return _json(
        "profile.json", [{"defaultProfile": "Usual", "startDate": "2020-01-01T00:00Z", "store": store}]
    )


def tidepool_json(rows: pd.DataFrame) -> list[File]:
    return [_json("export.json", _tidepool(rows))]


def tidepool_csv(rows: pd.DataFrame) -> list[File]:
    return [_csv("export.csv", _tidepool(rows))]


def tidepool_xlsx(rows: pd.DataFrame) -> list[File]:
    """As Tidepool's web app writes it: headers in words, durations in minutes, times without a Z."""
    names = {"time": "Zulu Time", "type": "Tidepool Data Type", "duration": "Duration (mins)"}
    table = pd.DataFrame(_tidepool(rows))
    table = table.assign(
        time=pd.to_datetime(table.time).dt.tz_localize(None), duration=table.duration / 60_000
    )
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"Due to the size of your export": []}).to_excel(writer, sheet_name="EXPORT ERROR")
        for kind, part in table.groupby("type"):
            part.dropna(axis=1, how="all").rename(columns=names).to_excel(
                writer, sheet_name=kind, index=False
            )
    return [File("export.xlsx", book.getvalue())]


def carelink(rows: pd.DataFrame) -> list[File]:
    header = (
        "Index;Date;Time;Basal Rate (U/h);Bolus Type;Bolus Volume Selected (U);Bolus Volume Delivered (U);"
        "BWZ Insulin Sensitivity (mg/dL/U);BWZ Carb Input (grams);Sensor Glucose (mg/dL);Bolus Source"
    ) + ";Other" * 40
    rows = rows[::-1].assign(time=rows.time.dt.strftime("%Y/%m/%d;%H:%M:%S"), rest=";" * 40)
    meals = rows[rows.carbs_g > 0]
    pump = (
        _lines(rows, "1.0;{time};{basal_u_per_h};;;;;;;{rest}")
        + _lines(meals, "1.0;{time};;Normal;9.0;;45;{carbs_g};;{rest}")
        + _lines(meals, "1.0;{time};;Normal;9.0;{bolus_u};;;;BOLUS_WIZARD{rest}")
    )
    sensor = _lines(rows, "1.0;{time};;;;;;;{glucose_mgdl};{rest}")
    sections = (
        f"-------;MiniMed;{kind};S1;------- \n{header}\n{body}"
        for kind, body in (("Pump", pump), ("Sensor", sensor))
    )
    return [File("carelink.csv", "\n".join(["Last Name;First Name", *sections]).replace(".", ",").encode())]


def clarity(rows: pd.DataFrame) -> list[File]:
    header = (
        "Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Event Subtype,Patient Info,Device Info,"
        "Source Device ID,Glucose Value (mg/dL),Insulin Value (u),Carb Value (grams)\n"
        "1,,Alert,High,,,G7,250,,\n"
    )
    rows = rows.assign(time=rows.time.dt.strftime("%Y-%m-%dT%H:%M:%S"))
    meals = rows[rows.carbs_g > 0]
    events = (
        _lines(rows, "2,{time},EGV,,,,G7,{glucose_mgdl},,")
        + _lines(meals, "3,{time},Insulin,Fast-Acting,,,G7,,{bolus_u},")
        + _lines(meals, "4,{time},Carbs,,,,G7,,,{carbs_g}")
        + _lines(meals[2::3], "5,{time},Insulin,Long-Acting,,,G7,,20,")
    )
    return [File("clarity.csv", (header + events).encode())]


def libreview(rows: pd.DataFrame) -> list[File]:
    header = (
        "Glukose-Werte,Erstellt am,13-08-2025 09:40 UTC\n"
        "Gerät,Seriennummer,Gerätezeitstempel,Aufzeichnungstyp,"
        "Glukosewert-Verlauf mg/dL,Glukose-Scan mg/dL,Nicht numerisches schnellwirkendes Insulin,"
        "Schnellwirkendes Insulin (Einheiten),Nicht numerische Nahrungsdaten,Kohlenhydrate (Gramm),"
        "Kohlenhydrate (Portionen),Nicht numerisches Depotinsulin,Depotinsulin (Einheiten),Notizen,"
        "Glukose-Teststreifen mg/dL,Keton mmol/L\n"
    )
    rows = rows.assign(time=rows.time.dt.strftime("%d-%m-%Y %H:%M"))
    meals = rows[rows.carbs_g > 0]
    records = (
        _lines(rows, "Libre 3,S1,{time},0,{glucose_mgdl},,,,,,,,,,,")
        + _lines(meals, "Libre 3,S1,{time},1,,300,,,,,,,,,,")
        + _lines(meals, "Libre 3,S1,{time},4,,,,{bolus_u},,,,,,,,")
        + _lines(meals, "Libre 3,S1,{time},5,,,,,,{carbs_g},,,,,,")
        + _lines(meals[2::3], "Libre 3,S1,{time},4,,,,,,,,,20,,,")
    )
    return [File("libre.csv", (header + records).encode())]


def tandem(rows: pd.DataFrame) -> list[File]:
    """Tandem Source's files. The hourly one says again what the doses say."""
    hours = rows.pivot_table("basal_u_per_h", rows.time.dt.strftime("%Y-%m-%d"), rows.time.dt.hour)
    hourly = hours.rename(columns=lambda hour: f"{(hour - 1) % 12 + 1} {'AP'[hour // 12]}M")
    hourly = hourly.reset_index(names="Event Date")
    hourly.insert(0, "Serial Number", 1)
    rows = rows.assign(time=rows.time.dt.strftime("%Y-%m-%dT%H:%M:%S"), dose=rows.basal_u_per_h / 12)
    tables = {
        "CGM": (
            "Device Type,Serial Number,Description,Event Date Time,Readings (mg/dL)",
            _lines(rows, "Tandem Mobi System,1,EGV,{time},{glucose_mgdl}"),
        ),
        "Basal-doses": (
            "Device Type,Serial Number,Event Date Time,Commanded Basal Dose (units of insulin)",
            _lines(rows, "Tandem Mobi System,1,{time},{dose}"),
        ),
        "Bolus": (
            TANDEM_BOLUSES,
            _lines(rows[rows.carbs_g > 0], "Bolus,Food,{time},{bolus_u},,,,100,0,{carbs_g},110,45,10"),
        ),
    }
    files = [File(f"A_1-{name}.csv", f"{header}\n{body}".encode()) for name, (header, body) in tables.items()]
    return [*files, _csv("A_1-Hourly-basal-delivery.csv", hourly)]


def tandem_one_file(rows: pd.DataFrame) -> list[File]:
    title = b"Tandem Diabetes Care Inc.\nPatient DOB, 1/1/1990\n"
    return [File("export.csv", b"\n".join([title, *(file.content for file in tandem(rows))]))]


def xdrip(rows: pd.DataFrame) -> list[File]:
    rows = rows.assign(time=rows.time.dt.strftime("%d.%m.%Y;%H:%M"))
    meals = rows[rows.carbs_g > 0]
    table = (
        "DAY;TIME;UDT_CGMS;BG_LEVEL;CH_GR;BOLUS;REMARK\n"
        + _lines(rows, "{time};{glucose_mgdl};;;;")
        + _lines(meals, "{time};;99;;;")
        + _lines(meals, "{time};;;{carbs_g};{bolus_u};")
        + _lines(meals[2::3], "{time};;;;20;Tresiba")
    )
    return [File("export.csv", table.encode())]


def mysugr(rows: pd.DataFrame) -> list[File]:
    """The logbook, and beside it a sensor's readings."""
    header = (
        "Date,Time,Tags,Blood Sugar Measurement (mg/dL),Insulin Injection Units (Pen),Basal Injection Units,"
        "Insulin Injection Units (pump),Insulin (Meal),Insulin (Correction),Temporary Basal Percentage,"
        'Temporary Basal Duration (Minutes),"Meal Carbohydrates (Grams, Factor 1)",Timezone\n'
    )
    meals = rows[rows.carbs_g > 0].assign(time=rows.time.dt.strftime('"%b %d, %Y",%I:%M:%S %p'))
    book = _lines(meals, "{time},,99,{bolus_u},,,{bolus_u},,,,{carbs_g},GMT+09:00")
    book += _lines(meals[2::3], "{time},,,,20,,,,,,,GMT+09:00")
    return [File("logbook.csv", (header + book).encode()), *plain(rows[["time", "glucose_mgdl"]])]


def apple_health(rows: pd.DataFrame) -> list[File]:
    spelled = "%Y-%m-%d %H:%M:%S +0900"
    rows = rows.assign(
        time=rows.time.dt.strftime(spelled),
        end=(rows.time + pd.Timedelta(minutes=5)).dt.strftime(spelled),
        dose=rows.basal_u_per_h / 12,
    )

    def records(part: pd.DataFrame, kind: str, unit: str, value: str, end: str = "time", why: int = 0) -> str:
        inside = (
            f'>\n  <MetadataEntry key="HKInsulinDeliveryReason" value="{why}"/>\n </Record>' if why else "/>"
        )
        return _lines(
            part,
            f' <Record type="HKQuantityTypeIdentifier{kind}" sourceName="Loop" unit="{unit}" '
            f'startDate="{{time}}" endDate="{{{end}}}" value="{{{value}}}"{inside}',
        )

    meals = rows[rows.carbs_g > 0]
    export = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_US">\n'
        + records(rows, "BloodGlucose", "mg/dL", "glucose_mgdl")
        + records(rows, "HeartRate", "count/min", "glucose_mgdl") * 5
        + records(meals, "DietaryCarbohydrates", "g", "carbs_g")
        + records(rows, "InsulinDelivery", "IU", "dose", "end", 1)
        + records(meals, "InsulinDelivery", "IU", "bolus_u", why=2)
        + "</HealthData>\n"
    )
    members = {"apple_health_export/export.xml": export, "apple_health_export/export_cda.xml": "<a/>"}
    return [File("export.zip", zipped(members))]


def ohio(rows: pd.DataFrame) -> list[File]:
    rows = rows.assign(time=rows.time.dt.strftime("%d-%m-%Y %H:%M:%S"))
    meals = rows[rows.carbs_g > 0]
    events = {
        "glucose_level": _lines(rows, '<event ts="{time}" value="{glucose_mgdl}"/>'),
        "basal": _lines(rows, '<event ts="{time}" value="{basal_u_per_h}"/>'),
        "temp_basal": "",
        "bolus": _lines(
            meals, '<event ts_begin="{time}" ts_end="{time}" dose="{bolus_u}" bwz_carb_input="9"/>'
        ),
        "meal": _lines(meals, '<event ts="{time}" type="Lunch" carbs="{carbs_g}"/>'),
    }
    inside = "".join(f"<{name}>\n{lines}</{name}>\n" for name, lines in events.items())
    patient = f'<patient id="1" weight="99" insulin_type="Novalog">\n{inside}</patient>'
    return [File("1-ws-training.xml", patient.encode())]


def diatrend(rows: pd.DataFrame) -> list[File]:
    meals, book = rows[rows.carbs_g > 0], io.BytesIO()
    sheets = {
        "CGM": {"date": rows.time, "mg/dl": rows.glucose_mgdl},
        "Bolus": {
            "date": meals.time,
            "normal": meals.bolus_u,
            "carbInput": meals.carbs_g,
            "insulinSensitivityFactor": SENSITIVITY_MGDL,
        },
        "Basal": {"date": rows.time, "duration": 300_000, "rate": rows.basal_u_per_h},
    }
    with pd.ExcelWriter(book) as writer:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(writer, sheet_name=name, index=False)
    return [File("Subject1.xlsx", book.getvalue())]


def hupa(rows: pd.DataFrame) -> list[File]:
    table = {
        "time": rows.time.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "glucose": rows.glucose_mgdl,
        "heart_rate": 70,
        "basal_rate": rows.basal_u_per_h / 12,
        "bolus_volume_delivered": rows.bolus_u,
        "carb_input": rows.carbs_g / 10,
    }
    return [File("HUPA0001P.csv", pd.DataFrame(table).to_csv(index=False, sep=";").encode())]


PUMPS = (
    *(plain, replaybg, t1d_uom, glooko, nightscout, tidepool_json, tidepool_csv, tidepool_xlsx, carelink),
    *(tandem, tandem_one_file, apple_health, ohio, diatrend, hupa),
)
PENS = (clarity, libreview, xdrip, mysugr)


def zipped(members: dict[str, str] | dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def _tidepool(rows: pd.DataFrame) -> list[dict]:
    records = []
    for row, utc in zip(rows.itertuples(), _utc(rows), strict=True):
        kinds = [
            {"type": "cbg", "units": "mmol/L", "value": row.glucose_mgdl / 18.016},
            {"type": "basal", "deliveryType": "automated", "rate": row.basal_u_per_h, "duration": 300_000},
        ]
        if row.carbs_g:
            kinds += [
                {"type": "bolus", "normal": row.bolus_u, "expectedNormal": 9},
                {"type": "food", "nutrition": {"carbohydrate": {"net": row.carbs_g, "units": "grams"}}},
                {"type": "wizard", "units": "mmol/L", "insulinSensitivity": SENSITIVITY_MGDL / 18.016},
            ]
        common = {"time": utc, "deviceTime": str(row.time), "timezoneOffset": 540, "uploadId": "upid_1"}
        records += [kind | common | {"id": f"{row.Index:032x}", "deviceId": "Pump-1"} for kind in kinds]
    return records


def _utc(rows: pd.DataFrame) -> pd.Series:
    return (rows.time - LEAD).dt.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _lines(rows: pd.DataFrame, layout: str) -> str:
    return "".join(layout.format_map(row) + "\n" for row in rows.to_dict("records"))


def _csv(name: str, table: pd.DataFrame | dict | list) -> File:
    return File(name, pd.DataFrame(table).to_csv(index=False).encode())


def _json(name: str, records: list) -> File:
    return File(name, json.dumps(records).encode())
