import numpy as np
import pytest
from PIL import ImageColor

from otherwise.engine.figures.style import CELL_TEXT
from otherwise.engine.preferences.figures import CHANCES, PAYOFFS


def luminance(colour):
    shares = np.array(ImageColor.getrgb(colour)) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("scale", [CHANCES["colorscale"], PAYOFFS])
def test_a_cells_number_has_the_contrast_that_wcag_asks(scale):
    assert min((luminance(colour) + 0.05) / (luminance(CELL_TEXT) + 0.05) for _, colour in scale) > 4.5
