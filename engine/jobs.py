"""Background jobs: a subprocess that reports to a folder, so that it outlives the page that started it.

The work is a function `(request: bytes, job: Job) -> None`. Its request comes through a pipe and never
touches the disk. It reports how far it has come as "share", from 0 to 1. It holds a lock while it lives,
which is how a killed job is told from a running one.
"""

import _thread
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock, Thread
from typing import Any, Literal

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically

State = Literal["running", "done", "cancelled", "failed", "killed"]

MOST_RUNNING = 2  # of one kind
KEPT = 20  # ended jobs of one kind
GRACE_SECONDS = 5  # for cancelled work to tidy up
# Each tab is a thread. Two that tried a job's lock at once would take each other for the job.
_STARTING, _ASKING = Lock(), Lock()


def data_folder() -> Path:
    return user_data_path("otherwise", appauthor=False)


def rules_in_words(rules: Sequence[str]) -> str:
    return f"Rules: {'; '.join(rules)}" if rules else "No rules"


@dataclass(frozen=True)
class Order:
    """What a job was asked to do, in words. Every tab sees it, so it holds nothing of an upload."""

    title: str = "A run"
    source: str = "Source unknown"
    rules: str = "Rules unknown"
    out: str | None = None  # the folder that it writes, and that no other job may write meanwhile


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def kind(self) -> str:
        return self.folder.parent.name

    @property
    def order(self) -> Order:
        return Order(**self._read("order"))

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(int(self.id[:16], 16) / 1e9)

    @property
    def last_report(self) -> float:
        """When it last reported or ended, as a file's time."""
        return max((path.stat().st_mtime for path in self.folder.glob("*.json")), default=0)

    @property
    def state(self) -> State:
        alive = self._alive()  # asked first: a job that ends in between has left its outcome
        if outcome := self._read("outcome"):
            return outcome["state"]
        if (self.folder / "cancel").exists():
            return "cancelled"
        return "running" if alive else "killed"

    @property
    def error(self) -> str | None:
        """Why it failed, as plain text."""
        return self._read("outcome").get("error")

    @property
    def pid(self) -> int | None:
        return self._read("process").get("pid")

    @property
    def progress(self) -> dict[str, Any]:
        """What was last reported."""
        return self._read("progress")

    def report(self, progress: Mapping[str, Any]) -> None:
        self._write("progress", progress)

    def cancel(self) -> None:
        """The work gets a KeyboardInterrupt."""
        write_atomically(self.folder / "cancel", b"")

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock")

    def _alive(self) -> bool:
        try:
            with _ASKING, self._lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return {}

    def _write(self, name: str, content: Mapping[str, Any]) -> None:
        write_atomically(self.folder / f"{name}.json", json.dumps(content).encode())


def start_job(
    kind: str, work: str, request: bytes, order: Order, progress: Mapping[str, Any] | None = None
) -> Job:
    """Run `work`, named as "package.module:function". `progress` holds until its first report."""
    with _STARTING:
        _make_room(kind, order)
        return _launch(kind, work, request, order, progress or {})


def _make_room(kind: str, order: Order) -> None:
    running = [job for job in jobs() if job.state == "running"]
    taken = [os.path.realpath(out) for job in running if (out := job.order.out)]
    if order.out and os.path.realpath(order.out) in taken:
        raise InputError(f"{order.out}: another run is writing there; wait for it, or cancel it.")
    if sum(job.kind == kind for job in running) >= MOST_RUNNING:
        raise InputError(
            f"{MOST_RUNNING} such runs are under way already; wait for one to end, or cancel it."
        )
    for old in [job for job in jobs(kind) if job not in running][KEPT:]:
        shutil.rmtree(old.folder, ignore_errors=True)


def _launch(kind: str, work: str, request: bytes, order: Order, progress: Mapping[str, Any]) -> Job:
    job = Job(_folder() / kind / f"{time.time_ns():016x}{secrets.token_hex(8)}")  # so that names sort by age
    job._write("order", asdict(order))
    job.report(progress)
    job.folder.chmod(0o700)
    command = [sys.executable, "-P", "-m", __name__, work, str(job.folder)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE)
    Thread(target=process.communicate, args=(request,), daemon=True).start()
    while job.pid is None and process.poll() is None:
        time.sleep(0.01)
    job._write("process", {"pid": process.pid})  # so that one which died at once is listed too
    return job


def jobs(kind: str = "*") -> list[Job]:
    """Newest first. One that is only just starting is not yet among them."""
    found = _folder().glob(f"{kind}/{'[0-9a-f]' * 32}/process.json")
    return sorted((Job(path.parent) for path in found), key=lambda job: job.id, reverse=True)


def _folder() -> Path:
    return data_folder() / "jobs"


def _run(work: str, job: Job) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    with job._lock():
        job._write("process", {"pid": os.getpid()})
        Thread(target=_obey_cancel, args=(job,), daemon=True).start()
        try:
            resolve_name(work)(sys.stdin.buffer.read(), job)
        except KeyboardInterrupt:
            return
        except InputError as error:
            job._write("outcome", {"state": "failed", "error": str(error)})
        except Exception as error:
            message = f"A fault in Otherwise ({type(error).__name__}); the terminal has the details."
            job._write("outcome", {"state": "failed", "error": message})
            raise
        else:
            job._write("outcome", {"state": "done"})


def _obey_cancel(job: Job) -> None:
    while job.folder.exists() and not (job.folder / "cancel").exists():
        time.sleep(0.1)
    _thread.interrupt_main()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    _run(sys.argv[1], Job(Path(sys.argv[2])))
