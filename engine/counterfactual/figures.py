"""A policy's scores on held-out windows, as it learns."""

from otherwise.engine.counterfactual.training_job import Run
from otherwise.engine.figures.parts import (
    GRIDDED,
    Spec,
    figure,
    line,
    margin,
    marks,
    round_axis,
    shown,
    ticks,
    tipped,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL

SHARES = {"range": [0, 1]} | ticks([0, 0.5, 1], ["0%", "50%", "100%"])


def learning_figure(run: Run, measure: str, form: str) -> Spec:
    """`measure` is a field of `Score`, and `form` its format."""
    rounds, scores = list(run.curve), [getattr(score, measure) for score in run.curve.values()]
    shipped = [getattr(run.shipped, measure)] * 2 if run.shipped else []
    beside = f"<br>The shipped one: {shipped[0]:{form}}" if shipped else ""
    tips = [f"Round {at:,}: {score:{form}}{beside}" for at, score in zip(rounds, scores, strict=True)]
    return figure(
        f"The policy's {measure.replace('_', ' ')} as it learns",
        [
            shown(line(rounds, scores, COUNTERFACTUAL, 2.5), "This policy"),
            *[shown(line([0, run.recipe.rounds], shipped, ORIGINAL, 2, "dot"), "The shipped one")]
            * bool(shipped),
            tipped(marks(rounds, scores, COUNTERFACTUAL, 6), tips),
        ],
        xaxis=round_axis([run.recipe.rounds], room=0) | {"title": "Round"},
        yaxis=GRIDDED | (SHARES if form.endswith("%") else round_axis(scores + shipped)),
        height=190,
        margin=margin(40, 18, 10, 44),
    )
