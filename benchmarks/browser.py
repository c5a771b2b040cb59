"""A dashboard, started as users start it, and Chromium to drive it: for benchmarks and tests alike."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

COMMAND = str(Path(sys.executable).with_name("otherwise"))
PATIENCE_MS = 90_000


@contextmanager
def dashboard() -> Iterator[str]:
    """Its address. It is started outside the checkout."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command, address = [COMMAND, "--port", str(port)], f"http://127.0.0.1:{port}"
    headless = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        command, cwd=tempfile.gettempdir(), env=headless, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{address}/_stcore/health"):
                    break
                time.sleep(0.1)
            yield address
        finally:
            server.terminate()


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def tab(browser: Browser, address: str, **options) -> Iterator[Page]:
    """Of 1280 x 720, with an empty cache. `page.goto("/glucose")` opens that page of the dashboard."""
    with browser.new_context(base_url=address, viewport={"width": 1280, "height": 720}, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()
