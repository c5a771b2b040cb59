"""Imports run one way, against the flow of data."""

import ast
import subprocess
import sys
import tomllib

import pytest

from tests.conftest import ROOT

MODULES = {
    ".".join(["otherwise", *path.relative_to(ROOT).with_suffix("").parts]): path
    for top in ("engine", "pages")
    for path in (ROOT / top).rglob("*.py")
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_engine_needs_no_page():
    wrong = [
        f"{module} imports {name}"
        for module, path in MODULES.items()
        for name in imports(path)
        if module.startswith("otherwise.engine") and ".cli." not in module
        if name.startswith(("otherwise.pages", "streamlit"))
    ]
    assert wrong == []


def test_only_plot_needs_plotly():
    users = [module for module, path in MODULES.items() if any("plotly" in name for name in imports(path))]
    assert users == ["otherwise.engine.figures.plot"]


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
