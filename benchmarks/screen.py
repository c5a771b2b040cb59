"""The glucose page as a test or a benchmark drives it."""

import pandas as pd
from playwright.sync_api import expect


class Screen:
    def __init__(self, page):
        self.page = page
        self.sidebar = page.get_by_test_id("stSidebar")
        self.sentence = page.locator(".say.answer, .say.plain").filter(visible=True).first
        self.chart = page.locator(".st-key-comparison .drawing")

    def open(self, query=""):
        self.page.goto(f"/glucose{query}")
        self.settle()

    def settle(self):
        expect(self.chart).to_contain_text("What happened")
        self.idle()

    def idle(self):
        self.page.locator("[data-test-script-state=notRunning]").wait_for()

    def upload(self, files):
        self.idle()
        self.page.locator("input[type=file]").set_input_files(files)

    def answers(self, act):
        """Acts, and waits for the chart of another answer."""
        before = self.chart.locator(".chart").element_handle()
        act()
        self.page.wait_for_function("before => !before.isConnected", arg=before)
        self.settle()

    def curve(self, name):
        """The values that the pointer shows along it."""
        texts = self.chart.evaluate("(chart, name) => chart.tips.find(t => t.name == name).texts", name)
        return [float(text.split()[-2]) for text in texts]

    def point_at(self, key, index):
        """Moves the pointer to a point of a chart's first trace that has texts for it."""
        chart = self.page.locator(f".st-key-{key} .drawing")
        chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
        x, y = chart.evaluate("({tips: [{x, y}]}, index) => [x.at(index), y.at(index)]", index)
        area = chart.locator(".plot").evaluate("plot => plot.getBoundingClientRect().toJSON()")
        self.page.mouse.move(area["x"] + x * area["width"] / 100, area["y"] + y * area["height"] / 100)

    def pick(self, key, first, last=None):
        self.idle()
        self.point_at(key, first)
        self.page.mouse.down()
        self.point_at(key, first if last is None else last)
        self.page.mouse.up()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def download(self, button, folder):
        self.idle()
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=button).click()
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path


def as_upload(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def carelink_export(log):
    """A plain log in the layout of a Medtronic CareLink export: a pump's section and a sensor's."""
    when = pd.DataFrame(
        {"Date": log["time"].dt.strftime("%Y/%m/%d"), "Time": log["time"].dt.strftime("%H:%M:%S")}
    )
    pump = when.assign(
        **{
            "Basal Rate (U/h)": log["basal_u_per_h"].where(log["time"].dt.minute == 0),
            "Bolus Volume Delivered (U)": log["bolus_u"].where(log["bolus_u"] > 0),
            "BWZ Carb Input (grams)": log["carbs_g"].where(log["carbs_g"] > 0),
            "Sensor Glucose (mg/dL)": None,
        }
    )
    sensor = when.reindex(columns=pump.columns).assign(**{"Sensor Glucose (mg/dL)": log["glucose_mgdl"]})
    sections = {"Pump": pump.dropna(thresh=3), "Sensor": sensor}
    return "Last Name,First Name,Patient ID\nDoe,Jane,\n\n" + "\n".join(
        f"-------,MiniMed 640G,{name},NG0000000H,-------\n{rows[::-1].to_csv(index_label='Index')}"
        for name, rows in sections.items()
    )
