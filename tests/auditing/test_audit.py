import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from socket import socket
from subprocess import PIPE

import numpy as np
import pandas as pd
import psutil
import pytest

from benchmarks import exports
from benchmarks.browser import COMMAND
from otherwise.engine import InputError, audit, fly, load, open_world, override, people_in
from otherwise.engine.auditing.cases import cases_in, examine, explain_row
from otherwise.engine.auditing.figures import overview_html
from otherwise.engine.auditing.findings import episode_names
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.lander.audit import row as flight_row
from otherwise.engine.worlds.lander.flight import outcome

SAMPLES = ASSETS / "samples"
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


@pytest.fixture(scope="module")
def rows(fleet, tmp_path_factory):
    return audit(fleet, out=tmp_path_factory.mktemp("out"), workers=1).to_pylist()


def journalled(out):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{out}/journal.sqlite?mode=ro", uri=True)) as journal,
    ):
        return journal.execute("SELECT count(*) FROM rows").fetchone()[0]
    return 0


def half_way(fleet, out, *options, **streams):
    """A running audit that has finished two more episodes."""
    wanted = journalled(out) + 2
    process = psutil.Popen(
        [COMMAND, "audit", fleet, "--out", out, "--json", *options], stdout=PIPE, **streams
    )
    while journalled(out) < wanted:
        assert process.poll() is None
        time.sleep(0.02)
    return process


def named(process, word):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * (word in " ".join(child.cmdline()))
    return found


def test_each_episode_gets_a_row_and_a_bad_file_its_reason(rows):
    bad, good = ([row for row in rows if bool(row["error"]) is failed] for failed in (True, False))
    assert len(good) == 13 and all(row["found"] and row["gain"] > 0 for row in good)
    assert len(bad) == 1 and "![x](notes).csv" in bad[0]["error"] and not bad[0]["found"]


def test_a_flights_row_is_of_the_whole_flight(rows):
    (row,) = (row for row in rows if row["world"] == "lander")
    explanation = explain_row(row)
    episode, changed = explanation.episode, explanation.counterfactual["actions"]
    flight = fly(lambda step, seen: changed[step], episode.seed, episode.gravity)
    assert row["ending_before"] == row["ending_after"] == outcome(flight) == "landed"
    assert row["return_after"] == pytest.approx(flight.rewards.sum())
    assert row["return_after"] - row["return_before"] == pytest.approx(row["gain"])
    assert row["better"] and row["better_with"] == "follower"
    assert "1 of 1 flights could have gone better." in overview_html(pd.DataFrame(rows))


def test_a_wreck_that_earns_more_is_not_counted_as_better():
    world = open_world(load(SAMPLES / "lander" / "crash.csv"))
    row = flight_row(override(world, (5, 6), main=0, after="recorded"), world)
    assert row["ending_after"] == "crashed" and not row["better"] and row["better_with"] is None


def test_a_day_without_insulin_is_not_counted_as_examined(rows, tmp_path):
    times = pd.date_range("2026-01-01", periods=288, freq="5min")
    pd.DataFrame({"time": times, "glucose_mgdl": 150 + np.arange(288) % 9}).to_csv(
        tmp_path / "cgm.csv", index=False
    )
    (row,) = map(examine, cases_in(*people_in(tmp_path / "cgm.csv"), (), None))
    assert not (row["examined"] or row["found"] or row["better"] or row["error"])
    overview = overview_html(pd.DataFrame([*rows, row]))
    assert "12 of 12 days could have gone better; 1 more could not be examined." in overview
    assert overview.count("<td>not examined</td>") == 1


def test_a_row_opens_the_answer_that_it_stands_for(rows):
    for row in {row["world"]: row for row in rows if row["found"]}.values():
        explanation = explain_row(row)
        assert (explanation.gain, explanation.summary) == (row["gain"], row["summary"])


@pytest.mark.parametrize(
    ("steps", "days"), [(100, [(0, 100)]), (959, [(0, 959)]), (961, [(0, 480), (480, 961)])]
)
def test_a_shorter_remainder_joins_the_last_day(steps, days):
    episode = load(SAMPLES / "glucose" / "child.csv").episode()
    assert replace(episode, times=np.resize(episode.times, steps)).days == days


def test_a_killed_audit_resumes_and_outlives_a_killed_worker_without_repeating_or_losing_work(
    fleet, rows, tmp_path
):
    process = half_way(fleet, tmp_path, "--workers", "2")
    workers = named(process, "spawn_main")
    process.kill()
    process.wait()
    psutil.wait_procs(workers, timeout=10)
    assert workers and all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers)

    done = journalled(tmp_path)
    process = half_way(fleet, tmp_path, "--workers", "2")
    named(process, "spawn_main")[0].kill()
    assert journalled(tmp_path) < 13
    result = json.loads(process.communicate()[0])
    assert done > 0 and (result["resumed"], result["explained"]) == (done, 13 - done)
    assert result["results"] == rows
    assert len(pd.read_parquet(tmp_path / "results.parquet")) == 14
    assert "recurring changes" in (tmp_path / "overview.html").read_text()


def test_ray_stays_on_loopback_and_gives_the_same_answers_with_a_worker_killed(fleet, rows, tmp_path):
    process = half_way(fleet, tmp_path, "--ray", "local", "--workers", "2")
    links = [link for child in process.children(recursive=True) for link in child.net_connections()]
    assert named(process, "raylet") and not named(process, "dashboard.py")
    while not (busy := named(process, "ray::examine")):
        time.sleep(0.05)
        assert process.poll() is None
    busy[0].kill()
    assert journalled(tmp_path) < 13
    assert json.loads(process.communicate()[0])["results"] == rows
    assert {link.laddr.ip for link in links} <= LOOPBACK and links


@pytest.fixture
def cluster():
    """The address of a Ray of two nodes on loopback, and the second node's process.

    Stock `ray start --head` would ask cloud metadata services where it is.
    """
    program = """
import sys
from otherwise.engine.auditing.executors import ray_executor
with ray_executor("local", 1):
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    address = ray.get_runtime_context().gcs_address
    own = RayParams(gcs_address=address, node_ip_address="127.0.0.1", num_cpus=1, object_store_memory=2**27)
    own.update(node_manager_port=0, include_log_monitor=False, dashboard_agent_listen_port=None)
    print(address, Node(own, head=False).all_processes["raylet"][0].process.pid, flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=PIPE, stdout=PIPE, text=True) as head:
        address, second = head.stdout.readline().split()
        yield address, psutil.Process(int(second))


def test_a_cluster_that_loses_a_busy_node_gives_the_same_answers(cluster, fleet, rows, tmp_path):
    address, node = cluster
    process = half_way(fleet, tmp_path, "--ray", address, stderr=PIPE, text=True)
    while not named(node, "ray::examine"):
        time.sleep(0.05)
        assert process.poll() is None
    peers = {link.raddr for link in process.net_connections() if link.raddr}
    for part in (node, *node.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            part.kill()
    assert journalled(tmp_path) < 13
    printed, told = process.communicate()
    assert f"The data leaves this computer: episodes go to the Ray cluster at {address}." in told
    assert json.loads(printed)["results"] == rows
    assert int(address.rpartition(":")[2]) in {peer.port for peer in peers}
    assert {peer.ip for peer in peers} <= LOOPBACK


def test_an_address_where_no_cluster_answers_is_refused(fleet, tmp_path):
    with socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unheard.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(InputError, match="no Ray cluster answers there"):
                audit(fleet, out=tmp_path, ray=address)


def test_a_changed_file_or_rule_is_explained_again(tmp_path):
    path, tallies = tmp_path / "day.csv", []

    def run(sample, **options):
        path.write_bytes((SAMPLES / "glucose" / sample).read_bytes())
        assert audit(tmp_path, out=tmp_path, workers=1, progress=tallies.append, **options).num_rows == 1
        return tallies[-1].explained

    assert [run("child.csv"), run("child.csv"), run("night-low.csv")] == [1, 0, 1]
    assert run("child.csv", rules=["glucose < 90 -> 0"]) == 1


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file or folder"):
        audit(tmp_path / "absent", out=tmp_path)


def test_another_source_never_replaces_a_folders_results(tmp_path):
    audit(SAMPLES / "lander" / "crash.csv", out=tmp_path, workers=1)
    kept = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=r"holds the audit of other files, such as .*crash\.csv"):
        audit(SAMPLES / "lander" / "near-miss.csv", out=tmp_path, workers=1)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == kept


@pytest.mark.parametrize("name", ["results.parquet", "overview.html"])
def test_a_file_that_no_audit_wrote_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="that no audit here wrote"):
        audit(SAMPLES / "lander" / "crash.csv", out=tmp_path, workers=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_folder_takes_one_audit_at_a_time(tmp_path):
    def second(tally):
        with pytest.raises(InputError, match="another audit is running"):
            audit(SAMPLES / "lander" / "crash.csv", out=tmp_path, workers=1)

    assert audit(SAMPLES / "lander" / "crash.csv", out=tmp_path, workers=1, progress=second).num_rows == 1


@pytest.mark.parametrize(
    ("rule", "signal"), [("height < 1 -> 0, 0", "height"), ("glucose < 90 -> 0", "glucose")]
)
def test_a_rule_with_a_signal_that_the_files_lack_is_refused(rule, signal, command, tmp_path):
    arguments = SAMPLES / "lander" / "crash.csv", "--out", tmp_path, "--workers", 1, "--rule", rule
    assert f'"{signal}" is not a signal' in command("audit", *arguments, fails=True)
    assert not (tmp_path / "results.parquet").exists()


def test_rows_keep_their_persons_label_and_date(tmp_path):
    day = exports.diary(1)[["time", "glucose_mgdl"]]
    for folder in "ab":
        (tmp_path / "in" / folder).mkdir(parents=True)
        day.to_csv(tmp_path / "in" / folder / "export.csv")
    pd.concat([day.assign(subject=7), day.assign(subject=8, glucose_mgdl=99)]).to_csv(
        tmp_path / "in" / "study.csv"
    )
    table = audit(tmp_path / "in", out=tmp_path / "out", workers=1, labels={"b/export.csv": "Bo"})
    assert episode_names(table.to_pandas()) == [f"{label}, 2025-05-12" for label in ("a", "Bo", "7", "8")]
    episode = explain_row(table.to_pylist()[-1]).episode
    assert (episode.name, episode.mean_mgdl) == ("8", 99)
