"""`report`: an explanation as HTML that needs nothing else, and prints on a page or two."""

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.svg import to_svg
from otherwise.engine.reports.templates import TEMPLATES
from otherwise.engine.worlds.glucose.clinic import notes, tables
from otherwise.engine.worlds.glucose.clinic.consensus import figures, spelled
from otherwise.engine.worlds.glucose.clinic.events import events, pattern
from otherwise.engine.worlds.glucose.clinic.habits import Trial
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode, has_what_if, sides
from otherwise.engine.worlds.glucose.clinic.windows import is_long
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.figures.days import profile_figure


def report(explanation: Explanation, unit: Unit = MGDL, habit: Trial | None = None) -> str:
    """A glucose report adds an overview where the recording spans days, and the habit if one is given."""
    if explanation.world == "lander":
        from otherwise.engine.worlds.lander.report import lander_report

        return lander_report(explanation)
    episode, question = glucose_episode(explanation), explanation.question
    before, after = sides(explanation, explanation.window[0])
    overview = None
    if is_long(episode) and (read := figures(episode.sensor_mgdl)):
        overview = {
            "period": " to ".join(spelled(time, "%d %b %Y") for time in episode.times[[0, -1]]),
            "pattern": pattern(episode, events(episode)),
            "profile": to_svg(profile_figure(episode, unit, height=230)),
            "figures": read,
            "table": tables.consensus_table(episode, unit),
        }
    return TEMPLATES.get_template("report.html").render(
        explanation=explanation,
        unit=unit,
        day=spelled(before.times[_first_change(explanation)], "%A %d %B %Y"),
        period=" to ".join(spelled(time, "%a %H:%M") for time in before.times[[0, -1]]),
        warning=notes.low_warning(explanation),
        chart=to_svg(comparison_figure(explanation, unit, height=360)),
        ranges={"Before": figures(before.glucose_mgdl), "After": figures(after.glucose_mgdl)},
        outcomes=has_what_if(explanation) and tables.before_and_after(explanation, unit),
        asked=[*question.rules, *notes.departures(question.settings).values()],
        notes=[*notes.caveats(explanation), *notes.assumptions(explanation)],
        no_advice=notes.NO_ADVICE,
        overview=overview,
        habit=habit,
        habit_chart=habit and to_svg(profile_figure(episode, unit, habit.after_mgdl, 210)),
    )


def _first_change(explanation: Explanation) -> int:
    """In steps from the window's start, which may lie on the evening before."""
    recorded = explanation.original["actions"][explanation.window[0] :]
    return int(np.argmax(np.abs(explanation.answer.tail["actions"] - recorded) > 0)) if len(recorded) else 0
