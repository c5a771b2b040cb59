"""Work for the tests of jobs."""

import time

from otherwise.engine.errors import InputError


def measure(request, job):
    job.report({"bytes": len(request)})


def wait(request, job):
    try:
        job.report({"waiting": True})
        for _ in range(1200):
            time.sleep(0.05)
    finally:
        job.report({"tidied": True})


def refuse(request, job):
    raise InputError("That will not do.")


def crash(request, job):
    raise KeyError(request)
