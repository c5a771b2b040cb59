"""What all figures share. The colours hold on light and dark pages, and without colour vision."""

from html import escape
from typing import Any

ORIGINAL = "#8a8f98"  # dashed, where it shares a chart with the counterfactual
COUNTERFACTUAL = "#1f83e0"
OWN = "#b45fd1"  # the user's own what-if
RULED = "#e69f00"  # steps that a rule governs
WINDOW = "rgba(31, 131, 224, 0.10)"
DANGER = "#d1343c"
CELL_TEXT = "#10151c"  # on the cells of a heat map, which are all light enough for it

LAYOUT: dict[str, Any] = {
    "template": "none",  # a template is most of the cost of a figure; pages add their own theme
    "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
    "paper_bgcolor": "rgba(0, 0, 0, 0)",
    "plot_bgcolor": "rgba(0, 0, 0, 0)",
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
}


def literal(text: str) -> str:
    """Users' text in a figure: Plotly would follow its tags."""
    return escape(text, quote=False)
