"""`plot`: an explanation as a Plotly figure, for a notebook or a page of your own."""

import plotly.graph_objects as go

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.lander.figures import path_figure


def plot(explanation: Explanation) -> go.Figure:
    """What happened and what would have: glucose with doses and meals, or the lander's path."""
    return go.Figure((path_figure if explanation.world == "lander" else comparison_figure)(explanation))
