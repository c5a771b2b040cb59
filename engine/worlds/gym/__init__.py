"""Any Gymnasium environment, as its own simulator.

Start at `world`. `making` builds the environment, `replay` proves that it reproduces the recording, and
`copies` branches it at any step.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
