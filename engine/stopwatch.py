"""The engine's time for an answer, apart from Numba's for starting."""

import time
from collections.abc import Callable
from dataclasses import replace

from numba import njit
from numba.core.event import install_timer

from otherwise.engine.explanation import Explanation

PREPARING = "Preparing the simulators; the first time, this takes a minute"


@njit(cache=True)
def start_numba() -> None:
    """The first kernel that is called, even this one, makes Numba import the rest of itself."""


def timed(answer: Callable[[], Explanation]) -> Explanation:
    """The explanation with its `seconds`, which leave out the compiling and loading of kernels."""
    compiling: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        explanation = answer()
    return replace(explanation, seconds=max(time.perf_counter() - start - sum(compiling), 0.0))
