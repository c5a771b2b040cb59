"""Gymnasium's continuous LunarLander: exact in Box2D, and fast on a flight model.

Start at `world`. A `Launch` and some actions give a `Flight`, by way of a `Lander` in Box2D; `rebuild` finds
a recording's launch. `solvers` holds the searches, and `model` is what they steer by.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
