"""Using every core: threads for kernels, and processes that never outlive the one that hired them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import ContextVar
from threading import Thread
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # beyond these, they only wait for the interpreter's lock
_may_spread = ContextVar("may_spread", default=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_to_one_core() -> None:
    """For a worker among others: from now on, `in_threads` starts none for this thread."""
    _may_spread.set(False)


def threads() -> int:
    """How many cores one question may keep busy."""
    return min(cores(), MOST_THREADS) if _may_spread.get() else 1


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, for work that is mostly in kernels."""
    size = min(threads(), len(items))
    if size <= 1:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(size) as pool:
            yield from pool.map(work, items)


def worker_pool(size: int, start_method: str | None = None) -> ProcessPoolExecutor:
    """Once this process has threads of its own, `start_method` has to be "spawn"."""
    return ProcessPoolExecutor(size, multiprocessing.get_context(start_method), _start)


def _start() -> None:
    threadpool_limits(1)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
