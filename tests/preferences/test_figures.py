from itertools import combinations

import numpy as np
import pytest
from PIL import ImageColor

from otherwise.engine.figures import parts, svg
from otherwise.engine.figures.style import COUNTERFACTUAL, RULED


def luminance(shares):
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("colour", [COUNTERFACTUAL, RULED])
@pytest.mark.parametrize("theme", [("#ffffff", "#31333f"), ("#0e1117", "#fafafa")])
def test_a_cells_number_has_the_contrast_that_wcag_asks(colour, theme):
    tint, page, text = (np.array(ImageColor.getrgb(each)) / 255 for each in (colour, *theme))
    darker, lighter = sorted([luminance(page + parts.DEEPEST * (tint - page)), luminance(text)])
    assert (lighter + 0.05) / (darker + 0.05) > 4.5


def test_a_heat_map_keeps_names_as_text_and_apart_on_a_narrow_page(browser):
    rows, columns = ["<b>x</b> &lt; <br>", "w" * 80], ["<i>", "Main + right", "y" * 50, *"abcdef"]
    texts = np.full((2, 9), "−10.25")
    figure = parts.heat_map("", rows, columns, np.zeros((2, 9)), texts, texts)
    assert next(svg.tips(figure))["texts"][0] == f"{rows[0]}\n<i>: −10.25"
    with browser.new_page(viewport={"width": 400, "height": 300}) as page:
        page.set_content(f"<style>{svg.CSS}</style>{svg.to_svg(figure)}")
        labels = page.locator("text")
        assert {rows[0], "<i>"} < set(labels.all_text_contents())
        boxes = labels.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
        font_px = labels.first.evaluate("text => parseFloat(getComputedStyle(text).fontSize)")
    for one, other in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        assert across < 0 or abs(one["top"] - other["top"]) >= font_px


def test_a_cloud_of_ten_thousand_points_is_a_few_elements():
    x, y = np.random.default_rng(0).random((2, 10_000))
    cloud = parts.marks(x, y, np.where(x > 0.5, "red", "blue"), 5, np.where(x > 0.5, "circle", "square"))
    axis = {"range": [0, 1]}
    drawn = svg.to_svg(
        parts.figure("", [cloud], xaxis=axis, yaxis=axis, height=99, margin=parts.margin(0, 0, 0, 0))
    )
    assert drawn.count("<path") == 2 and drawn.count("h.001") == 10_000
