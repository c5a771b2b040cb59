"""Sharing a time limit among the stages of a repair."""

import time
from collections.abc import Callable, Iterator

Progress = Callable[[float, str], None]  # the share done, and what is being done; it may raise


class Clock:
    def __init__(self, seconds: float, progress: Progress) -> None:
        self.seconds, self._progress, self._start, self._share = seconds, progress, time.monotonic(), 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def tell(self, share: float, doing: str) -> None:
        self._share = share
        self._progress(share, doing)

    def rounds(self, count: int, until: float, doing: str) -> Iterator[float]:
        """Each round's share of the stage. The stage is hurried so as to end by that share of the time."""
        first, began, end = self._share, self.elapsed, until * self.seconds
        for number in range(count):
            done = max(number / count, (self.elapsed - began) / max(end - began, 1e-9))
            if done >= 1 and number:
                break
            self.tell(first + min(done, 1) * (until - first), doing)
            yield min(done, 1)
        self._share = until
