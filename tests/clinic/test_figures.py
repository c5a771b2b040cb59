import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otherwise.engine import explain, load, plot
from otherwise.engine.clinic.units import MMOL
from otherwise.engine.figures import parts, svg
from otherwise.engine.figures.frontier import frontier_figure
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.figures.calendar import calendar_figure
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.figures.days import profile_figure, readings_figure, strip_figure
from otherwise.engine.worlds.lander.figures import gain_split_figure, survey_figure


def test_every_drawn_figure_is_a_plotly_figure_too(twin_world):
    episode, answer = twin_world.episode, explain(twin_world)
    for figure in (
        comparison_figure(answer, MMOL, overlay=True, own=answer),
        profile_figure(episode, MMOL, episode.sensor_mgdl - 10),
        readings_figure(episode, (0, 288), MMOL, twin_world.patient.fitted_mgdl),
        strip_figure(episode, (0, episode.steps), answer.strip, answer.window),
        calendar_figure(episode),
        frontier_figure(answer),
        survey_figure(answer.strip, answer.window),
        gain_split_figure({"speed": 3.0, "fuel": -1.0}),
    ):
        assert len(go.Figure(figure).data) == len(figure["data"])
        assert "nan" not in svg.to_svg(figure).replace("</tspan>", "")


@pytest.mark.parametrize(
    ("sample", "series"), [("glucose/child", "glucose"), ("lander/crash", "observations")]
)
def test_plot_shows_the_counterfactual(sample, series):
    answer = explain(load(ASSETS / "samples" / f"{sample}.csv"))
    values = answer.counterfactual[series]
    (curve,) = plot(answer).select_traces({"name": "What would have happened"})
    np.testing.assert_allclose(curve.y, (values if values.ndim == 1 else values[:, 1])[-len(curve.y) :])


@pytest.mark.parametrize("width", [400, 1200])
def test_a_point_is_drawn_level_with_its_ticks_at_any_width(browser, width):
    figure = parts.figure(
        "<script>",
        [
            parts.marks([30], [2], "red", 10),
            parts.bars([10], 20, [2], "blue"),
            parts.line([0, 30], [0, 2], "green", 1),
        ],
        xaxis={"range": [0, 40], "domain": [0.5, 1]} | parts.ticks([30], ["<i>x</i>"]),
        yaxis={"range": [-1, 3]} | parts.ticks([2], ["y"]),
        height=200,
        margin=parts.margin(40, 10, 20, 30),
    )
    with browser.new_page(viewport={"width": width, "height": 300}) as page:
        page.set_content(f"<style>{svg.CSS}</style>{svg.to_svg(figure)}")
        mark, bar, line, across, up = (
            page.locator(selector).evaluate("element => element.getBoundingClientRect().toJSON()")
            for selector in ("[fill=red]", "[fill=blue]", "[stroke=green]", "text='<i>x</i>'", "text='y'")
        )
    x, y = (across["left"] + across["right"]) / 2, (up["top"] + up["bottom"]) / 2
    assert (mark["left"] + 5, bar["right"], line["right"]) == pytest.approx((x, x, x), abs=1.5)
    assert (mark["top"] + 5, bar["top"], line["top"]) == pytest.approx((y, y, y), abs=1.5)


@given(st.lists(st.floats(-1e6, 1e6).filter(lambda value: not 0 < abs(value) < 1e-9), max_size=4))
def test_a_round_axis_holds_its_values_with_a_few_ticks(values):
    axis = parts.round_axis(values)
    low, high = axis["range"]
    assert all(low <= value <= high for value in [0, *values, *axis["tickvals"]])
    assert 0 in axis["tickvals"] and len(axis["tickvals"]) <= 7
