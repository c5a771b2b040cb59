"""Imports run one way, against the flow of data, and shared code names no world."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter

import pytest

from otherwise.engine.worlds import WORLDS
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
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if {name, f"{name}.__init__"} & MODULES.keys() else node.module


def test_the_engine_needs_no_page():
    wrong = [
        f"{module} imports {name}"
        for module, path in MODULES.items()
        for name in imports(path)
        if module.startswith("otherwise.engine") and ".cli." not in module
        if name.startswith(("otherwise.pages", "streamlit"))
    ]
    assert wrong == []


def test_no_imports_form_a_circle():
    def module(name):
        return name if name in MODULES else f"{name}.__init__"

    graph = {name: {module(other) for other in imports(path)} - {name} for name, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) > len(MODULES)


def test_shared_code_names_no_world():
    """In an import or a string of its own. Prose may, and so may the list of worlds and the home page."""

    def named(path):
        texts = [
            node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)
        ]
        return set(WORLDS) & {
            *texts,
            *(part for name in imports(path) if name.startswith("otherwise") for part in name.split(".")),
        }

    own = {module: set(module.split(".")) for module in MODULES}
    found = {module: named(path) - own[module] for module, path in MODULES.items()}
    assert {module for module, names in found.items() if names} == {
        "otherwise.engine.worlds.__init__",
        "otherwise.engine.worlds.glucose.stock",  # the old library `gym`, which simglucose imports
        "otherwise.pages.home",
    }


def test_only_plot_needs_plotly():
    users = [module for module, path in MODULES.items() if any("plotly" in name for name in imports(path))]
    assert users == ["otherwise.engine.showing"]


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
