"""The report's templates, whose parts the glucose page shows too. Every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from otherwise.engine.figures import svg
from otherwise.engine.worlds.glucose.clinic.consensus import RANGES
from otherwise.engine.worlds.glucose.clinic.tables import percent, range_limits

FOLDER = Path(__file__).parent

TEMPLATES = Environment(
    loader=FileSystemLoader(FOLDER), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters["percent"] = percent
TEMPLATES.globals |= {"RANGES": RANGES, "range_limits": range_limits, "CHART_CSS": Markup(svg.CSS)}

parts: Any = TEMPLATES.get_template("parts.html").module
