"""Imports run one way, against the flow of data."""

import ast
import subprocess
import sys
import tomllib

import pytest

from tests.conftest import ROOT

# A part of the engine may import its own layer and those before it.
LAYERS = [
    {"errors", "files", "jobs", "workers"},
    {"episode", "rules", "question", "agent"},
    {"readers", "explanation", "stopwatch", "changes"},
    {"worlds", "saved"},
    {"counterfactual", "preferences"},
    {"clinic"},
    {"figures"},
    {"report", "fleet"},
    {"rehearsal", "cli"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
MODULES = sorted(path for path in (ROOT / "engine").rglob("*.py") if path != ROOT / "engine" / "__init__.py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for path in MODULES:
        part = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for name in imports(path):
            words = name.split(".")
            if words[0] == "otherwise":
                # The API as a whole, and anything outside the engine, stand above every layer.
                level = (
                    LEVEL.get(words[2] if words[2:] else "", len(LAYERS) - 1) if words[1] == "engine" else 99
                )
                allowed = level <= LEVEL[part]
            else:
                allowed = words[0] != "streamlit" or part == "cli"
            if part == "counterfactual" and words[2:4] in (["worlds", "glucose"], ["worlds", "lander"]):
                allowed = False
            wrong += [f"{path.relative_to(ROOT)} imports {name}"] * (not allowed)
    assert wrong == []


def test_every_package_is_in_the_distribution():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        path.parent.relative_to(ROOT) for top in ("engine", "pages") for path in (ROOT / top).rglob("*.py")
    }
    assert {".".join(["otherwise", *folder.parts]) for folder in folders} | {"otherwise"} == set(listed)


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {"numpy", "pandas", "numba", "streamlit"}),
        (["explain", "assets/samples/glucose/child.csv"], {"torch", "plotly", "pandas", "gymnasium"}),
        (["explain", "assets/samples/lander/crash.csv"], {"torch", "plotly", "pandas"}),
    ],
)
def test_commands_leave_slow_imports_alone(arguments, unneeded):
    program = f"from otherwise.engine.cli import app; app({arguments}, standalone_mode=False)"
    program += "; import sys; print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert not unneeded & set(printed.stdout.splitlines()[-1].split())
