import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks import browser as driver
from benchmarks.browser import COMMAND

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def outside_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not beside this checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_data_folder(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def command():
    """Runs `otherwise ... --json`. Returns the object printed or, with `fails=True`, the message."""

    def run(*arguments, fails=False):
        done = subprocess.run([COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == (2 if fails else 0), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if fails else json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def dashboard(own_data_folder):
    with driver.dashboard() as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with driver.chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, dashboard):
    with driver.tab(browser, dashboard) as opened:
        yield opened
