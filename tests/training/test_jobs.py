import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from otherwise.engine import InputError
from otherwise.engine.jobs import Order, jobs, start_job


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))


def test_a_large_request_arrives_whole_and_never_touches_the_disk(tmp_path, until):
    job = start_job("test", "works:measure", b"private" * 1_000_000, Order())
    until(lambda: job.state != "running")
    assert (job.state, job.progress) == ("done", {"bytes": 7_000_000})
    assert not any(b"private" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_killed_cancelled_and_running_jobs_are_told_apart(until):
    killed, cancelled = (start_job("test", "works:wait", b"", Order()) for _ in range(2))
    assert [job.state for job in jobs("test")] == ["running", "running"]
    with pytest.raises(InputError, match="under way"):
        start_job("test", "works:wait", b"", Order())

    os.kill(killed.pid, signal.SIGKILL)
    until(lambda: killed.state != "running" and cancelled.progress)
    assert (killed.state, cancelled.state) == ("killed", "running")

    jobs("test")[0].cancel()
    until(lambda: cancelled.progress == {"tidied": True})
    assert cancelled.state == "cancelled"


@pytest.mark.parametrize(("work", "message"), [("refuse", "That will not do."), ("crash", "KeyError")])
def test_a_failure_leaves_its_message(work, message, until):
    job = start_job("test", f"works:{work}", b"private", Order())
    until(lambda: job.state != "running")
    assert job.state == "failed"
    assert message in job.error
    assert "private" not in job.error


def test_of_jobs_started_at_once_into_one_folder_only_one_runs(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    orders = [Order("Mine", "here", "No rules", str(tmp_path / name)) for name in ("out", "link", "out")]
    with ThreadPoolExecutor() as tabs:
        tries = [
            tabs.submit(start_job, kind, "works:wait", b"", order)
            for kind, order in zip("abc", orders, strict=True)
        ]
    (job,) = jobs()
    job.cancel()
    assert job.order in orders
    assert sum("is writing there" in str(each.exception()) for each in tries) == 2
