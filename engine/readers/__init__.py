"""From files to a `Recording`. A format is recognised from a file's content, never from its name.

The names in `__init__.pyi` load on first use, so that reading an agent does not import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
