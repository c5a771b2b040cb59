"""From files to a `Recording`. A format is recognised from a file's content, never from its name."""

from otherwise.engine.readers.loading import load
from otherwise.engine.readers.sources import File, Source

__all__ = ["File", "Source", "load"]
