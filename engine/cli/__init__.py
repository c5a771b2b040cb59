"""The `otherwise` command. Each command imports the engine when it runs, so that `--help` is instant."""

import atexit
import gc
import sys

import typer

from otherwise.engine.cli import audit, dashboard, explain, inspect, people, preferences, repair, train
from otherwise.engine.errors import InputError
from otherwise.engine.worlds import WORLDS, world_named

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(dashboard.dashboard)
app.command()(inspect.inspect)
app.command()(people.people)
app.command()(explain.explain)
app.command()(explain.whatif)
app.command()(explain.verify)
for name in WORLDS:
    for command in getattr(world_named(name), "COMMANDS", ()):
        app.command()(command)
app.command()(train.train)
app.command()(audit.audit)
app.command()(repair.repair)
app.command("compile")(dashboard.compile_kernels)
app.command()(preferences.preferences)


def main() -> None:
    # Importing pandas and Numba makes many lasting objects: searching them for garbage slows a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        typer.echo(f"otherwise: {error}", err=True)
        sys.exit(2)
