"""Who does an audit's work: this process, a process a core, or Ray."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from otherwise.engine.auditing.cases import Case, Row, examine
from otherwise.engine.errors import InputError
from otherwise.engine.workers import worker_pool

ANSWER_SECONDS = 10


@dataclass(frozen=True)
class Executor:
    size: int
    submit: Callable[[Case], Future[Row]]


@contextmanager
def local_executor(size: int) -> Iterator[Executor]:
    pool = worker_pool(size, "spawn") if size > 1 else ThreadPoolExecutor(1)

    def submit(case: Case) -> Future[Row]:
        nonlocal pool
        try:
            return pool.submit(examine, case)
        except BrokenProcessPool:  # a worker was killed, which ends its whole pool
            pool = worker_pool(size, "spawn")
            return pool.submit(examine, case)

    try:
        yield Executor(size, submit)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def ray_executor(address: str, size: int) -> Iterator[Executor]:
    """On a Ray that is started here, for "local", or on the cluster at the address."""
    if find_spec("ray") is None:
        raise InputError('--ray needs Ray. In the checkout, run: pip install ".[ray]"')
    local = address == "local"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if local or (address != "auto" and ip_address(_answering(address)).is_loopback):
        # On every system this keeps Ray on loopback. It would swap 127.0.0.1 for the outer address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray
    import ray._private.node

    # Even with no dashboard and no statistics, Ray's API server asks cloud metadata services where it is
    # running. Tasks do not need that server, so a local Ray starts without it.
    if local:
        ray._private.node.Node.start_api_server = lambda *arguments, **keywords: None  # type: ignore[method-assign]
    here: dict[str, Any] = {"num_cpus": size, "include_dashboard": False, "object_store_memory": 2**28}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **(here if local else {}))
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"--ray {address}: no Ray cluster answers there ({error}).") from None
    try:
        remote, cpus = ray.remote(examine), int(ray.cluster_resources().get("CPU", 0))
        yield Executor(max(cpus, 1), lambda case: remote.remote(case).future())
    finally:
        ray.shutdown()


def _answering(address: str) -> str:
    """The IP address that answers there. Ray itself would wait a quarter of an hour for one that does not."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("write HOST:PORT")
        with socket.create_connection((parts.hostname, parts.port), ANSWER_SECONDS) as connection:
            return connection.getpeername()[0]
    except (OSError, ValueError) as error:
        raise InputError(f"--ray {address}: no Ray cluster answers there ({error}).") from None
