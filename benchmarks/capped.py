"""Runs a command under a cap on memory and time, and prints what it did and took as JSON.

A process starts with its parent's peak memory, so a benchmark measures through this small one.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

MEMORY_BYTES = 4 * 2**30  # of address space, of which the libraries reserve much that they never touch
SECONDS = 120


def measure(*arguments: str, folder: Path) -> dict:
    """Of `otherwise ARGUMENTS --json`, run in `folder`."""
    command = [sys.executable, __file__, Path(sys.executable).with_name("otherwise"), *arguments, "--json"]
    return json.loads(subprocess.check_output(command, cwd=folder))


def main(command: list[str]) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = {
        "exit_code": done.returncode,
        "seconds": round(time.perf_counter() - began, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss / 1024),
        "output": done.stdout,
        "message": done.stderr.strip(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1:])
