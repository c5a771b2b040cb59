"""The templates of reports, which extend `base.html`. Every value is escaped."""

from functools import cache
from types import ModuleType
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from otherwise.engine.explanation import Explanation


@cache
def templates(package: str) -> Environment:
    """Those that lie in a package's folder."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader(__package__, ".")])
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def player_report(package: str, explanation: Explanation, words: ModuleType, **values: Any) -> str:
    """A world's `report.html`, given the answer in that world's words and what is in force."""
    in_force = [text for text, _ in words.in_force(explanation.question)]
    template = templates(package).get_template("report.html")
    return template.render(
        explanation=explanation, lines=words.lines(explanation), in_force=in_force, **values
    )
