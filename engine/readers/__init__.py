"""From files to a `Recording`. A format is recognised from a file's content, never from its name."""

from otherwise.engine.readers.dates import AmbiguousDates
from otherwise.engine.readers.glucose.plain import Columns, UnknownTable
from otherwise.engine.readers.grouping import recordings_in
from otherwise.engine.readers.loading import load
from otherwise.engine.readers.sources import File, Source

__all__ = ["AmbiguousDates", "Columns", "File", "Source", "UnknownTable", "load", "recordings_in"]
