"""Background jobs: a subprocess that reports to a folder, so that it outlives the page that started it.

The work is a function `(request: bytes, job: Job) -> None`. Its request comes through a pipe and never
touches the disk. It holds a lock while it lives, which is how a killed job is told from a running one.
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
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any, Literal

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically

State = Literal["running", "done", "cancelled", "failed", "killed"]

MOST_RUNNING = 2  # of one kind
KEPT = 20  # ended jobs of one kind
GRACE_SECONDS = 5  # for cancelled work to tidy up


def data_folder() -> Path:
    return user_data_path("otherwise", appauthor=False)


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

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
            with self._lock().acquire(blocking=False):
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


def start_job(kind: str, work: str, request: bytes, progress: Mapping[str, Any] | None = None) -> Job:
    """Run `work`, named as "package.module:function". `progress` holds until its first report."""
    earlier = jobs(kind)
    ended = [job for job in earlier if job.state != "running"]
    if len(earlier) - len(ended) >= MOST_RUNNING:
        raise InputError(f"{MOST_RUNNING} runs are under way already; wait for one to end, or cancel it.")
    for old in ended[KEPT:]:
        shutil.rmtree(old.folder, ignore_errors=True)
    job = Job(_folder(kind) / f"{time.time_ns():x}{secrets.token_hex(8)}")  # so that names sort by age
    job.report(progress or {})
    job.folder.chmod(0o700)
    command = [sys.executable, "-P", "-m", __name__, work, str(job.folder)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE)
    Thread(target=process.communicate, args=(request,), daemon=True).start()
    while job.pid is None and process.poll() is None:
        time.sleep(0.01)
    return job


def jobs(kind: str) -> list[Job]:
    """Newest first."""
    return [Job(folder) for folder in sorted(_folder(kind).glob("*/"), reverse=True)]


def _folder(kind: str) -> Path:
    return data_folder() / "jobs" / kind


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
