"""The wheel, installed outside the checkout, and the dashboard's safe settings."""

import http.client
import json
import os
import shutil
import subprocess
import sysconfig
import venv
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.conftest import ROOT

PAGES = ["", "glucose", "lander", "train", "audit", "preferences"]


def test_the_wheel_holds_all_that_it_needs(tmp_path):
    ignored = shutil.ignore_patterns(".git", ".venv", ".*cache", "__pycache__", "build", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    # A new environment that borrows our dependencies, but not the checkout's own installation.
    venv.create(home := tmp_path / "home")
    site = next(home.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = [
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--ignore-installed",
    ]
    subprocess.run([home / "bin" / "python", *install, source], check=True, capture_output=True)

    shipped = [
        path for top in ("engine", "pages", "assets", ".streamlit") for path in (source / top).rglob("*")
    ]
    wanted = {path.relative_to(source) for path in [source / "app.py", *shipped] if path.is_file()}
    assert {path for path in wanted if not (site / "otherwise" / path).exists()} == set()
    shutil.rmtree(source)
    sample = site / "otherwise" / "assets" / "samples" / "glucose" / "child.csv"
    command = [home / "bin" / "otherwise", "explain", sample, "--json"]
    first, second = (subprocess.run(command, cwd=tmp_path, check=True, capture_output=True) for _ in range(2))
    assert json.loads(first.stdout)["found"]
    assert b"Preparing the simulators" in first.stderr and not second.stderr
    assert list(site.glob("otherwise/engine/worlds/glucose/__pycache__/kernel.*.nbi"))


def test_the_dashboard_listens_on_loopback_alone(dashboard):
    sockets = [
        socket for child in psutil.Process(os.getpid()).children() for socket in child.net_connections()
    ]
    listening = {socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN}
    assert ("127.0.0.1", urlsplit(dashboard).port) in listening
    assert {address.ip for address in listening} == {"127.0.0.1"}


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("elsewhere.example", 403)])
def test_the_dashboard_talks_only_under_its_own_names(dashboard, host, status):
    port = urlsplit(dashboard).port
    headers = {"Host": f"{host}:{port}", "Origin": f"http://{host}:{port}", "Connection": "Upgrade"}
    headers |= {"Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/_stcore/stream", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_every_page_opens_and_asks_no_other_host(page, dashboard):
    foreign = []
    page.route(
        lambda url: not url.startswith(dashboard), lambda r: (foreign.append(r.request.url), r.abort())
    )
    for name in PAGES:
        page.goto(f"/{name}")
        expect(page.get_by_test_id("stMainBlockContainer").locator("h1, h2, h3, .say").first).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        expect(page.get_by_test_id("stException")).to_have_count(0)
    assert foreign == []
