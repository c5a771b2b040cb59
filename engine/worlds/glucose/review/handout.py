"""One page to hand over: the profile, the three main causes and the changes."""

from markupsafe import Markup

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.figures import svg
from otherwise.engine.templates import templates
from otherwise.engine.worlds.glucose import report
from otherwise.engine.worlds.glucose.clinic.consensus import figures
from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
from otherwise.engine.worlds.glucose.figures.days import profile_figure
from otherwise.engine.worlds.glucose.review import words
from otherwise.engine.worlds.glucose.review.result import Review

MAIN_CAUSES = 3


def handout(review: Review, unit: Unit = MGDL) -> str:
    episode, changed = review.episode, review.changes or (review.question.rules and not review.reason)
    arms = {"Now": episode.sensor_mgdl} | ({"After": review.after_mgdl} if changed else {})
    ranges = {name: read for name, glucose in arms.items() if (read := figures(glucose))}
    return (
        templates(__package__)
        .get_template("handout.html")
        .render(
            review=review,
            unit=unit,
            words=words,
            parts=report.parts,
            css=Markup(
                "".join(
                    report.PARTS_CSS.with_name(name).read_text("utf-8") for name in ("paper.css", "parts.css")
                )
                + svg.CSS
            ),
            profile=ranges and svg.to_svg(profile_figure(episode, unit, arms.get("After"), 215)),
            ranges=ranges,
            causes=review.causes.counts[:MAIN_CAUSES],
            no_advice=NO_ADVICE,
        )
    )
