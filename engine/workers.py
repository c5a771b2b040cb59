"""Worker processes that use one thread each, and never outlive the process that hired them."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from threading import Thread

from threadpoolctl import threadpool_limits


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
