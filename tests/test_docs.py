"""The docs' snippets run, in order, in an empty folder; and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-ec"]}


def snippets(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(p, tongue, id=f"{p.stem}-{tongue}")
        for p in PAGES
        for tongue in RUNNERS
        if snippets(p, tongue)
    ],
)
def test_snippets_run(page, language, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SAMPLES": str(ROOT / "assets" / "samples")}
    command = [*RUNNERS[language], snippets(page, language)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert (
        links and [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
    )
