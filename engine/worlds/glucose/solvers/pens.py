"""Answers that are a smaller long-acting dose, for a pen user's low."""

from otherwise.engine.archive import Archive
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.problem import GlucoseProblem


def lessen_long_acting(archive: Archive[GlucoseProblem]) -> None:
    """The dose acts long past the window, so from here on the archive's plans reach as far as its own."""
    problem = archive.problem
    if len(plans := problem.smaller_long_acting()):
        archive.plans, archive.reserve = map(problem.lengthened, (archive.plans, archive.reserve))
        archive.add(rollout(problem, plans))
