"""The printed report of a glucose explanation, and the parts of it that the page shows too."""

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures import svg
from otherwise.engine.templates import templates
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic import notes, tables
from otherwise.engine.worlds.glucose.clinic.consensus import RANGES, figures
from otherwise.engine.worlds.glucose.clinic.events import events, pattern
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode, sides
from otherwise.engine.worlds.glucose.clinic.windows import is_long
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.figures.days import profile_figure
from otherwise.engine.worlds.glucose.spelling import spelled

PARTS_CSS = Path(__file__).with_name("parts.css")
_TEMPLATES = templates(__name__)
_TEMPLATES.filters["percent"] = tables.percent
_TEMPLATES.globals |= {"RANGES": RANGES, "range_limits": tables.range_limits, "CHART_CSS": Markup(svg.CSS)}
parts: Any = _TEMPLATES.get_template("parts.html").module


def report(explanation: Explanation, unit: Unit = MGDL) -> str:
    """It adds an overview where the recording spans days."""
    episode, question = glucose_episode(explanation), explanation.question
    before, after = sides(explanation, explanation.window[0])
    overview = None
    if is_long(episode) and (read := figures(episode.sensor_mgdl)):
        overview = {
            "period": " to ".join(spelled(time, "%d %b %Y") for time in episode.times[[0, -1]]),
            "pattern": pattern(episode, events(episode)),
            "profile": svg.to_svg(profile_figure(episode, unit, height=230)),
            "figures": read,
            "table": tables.consensus_table(episode, unit),
        }
    return _TEMPLATES.get_template("report.html").render(
        explanation=explanation,
        unit=unit,
        day=spelled(before.times[_first_change(explanation)], "%A %d %B %Y"),
        period=" to ".join(spelled(time, "%a %H:%M") for time in before.times[[0, -1]]),
        lines=words.lines(explanation, unit),
        edits=words.edits(explanation),
        chart=svg.to_svg(comparison_figure(explanation, unit, height=360)),
        ranges={"Before": figures(before.glucose_mgdl), "After": figures(after.glucose_mgdl)},
        outcomes=explanation.examined and tables.before_and_after(explanation, unit),
        asked=[text for text, _ in words.in_force(question, unit)],
        notes=[*notes.caveats(explanation), *notes.assumptions(explanation, unit)],
        no_advice=notes.NO_ADVICE,
        overview=overview,
    )


def _first_change(explanation: Explanation) -> int:
    """In steps from the window's start, which may lie on the evening before."""
    recorded = explanation.original["actions"][explanation.window[0] :]
    return int(np.argmax(np.abs(explanation.answer.tail["actions"] - recorded) > 0)) if len(recorded) else 0
