"""What all figures share. The colours hold on light and dark pages, and without colour vision."""

from typing import Any

ORIGINAL = "#8a8f98"  # dashed, where it shares a chart with the counterfactual
COUNTERFACTUAL = "#1f83e0"
OWN = "#b45fd1"  # the user's own what-if
RULED = "#e69f00"  # steps that a rule governs
WINDOW = "rgba(31, 131, 224, 0.10)"
DANGER = "#d1343c"

LAYOUT: dict[str, Any] = {
    "template": "none",  # a template is most of the cost of a figure; pages add their own theme
    "paper_bgcolor": "rgba(0, 0, 0, 0)",
    "plot_bgcolor": "rgba(0, 0, 0, 0)",
}
