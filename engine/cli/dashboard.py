"""`otherwise` with no command, and `otherwise compile`."""

import gc
import os
from importlib import import_module
from typing import Annotated

import typer

from otherwise.engine.cli.inspect import Env
from otherwise.engine.files import ROOT
from otherwise.engine.worlds import WORLDS


def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="The dashboard's port on this computer.")] = None,
    env: Env = None,
) -> None:
    """The smallest change of actions that would have gone better. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        from streamlit.web import cli

        from otherwise.engine.readers.environment import VARIABLE, Environment

        if env and Environment(env).factory:
            os.environ[VARIABLE] = env
        compile_kernels()
        for name in WORLDS:  # and what they need, before the first visit
            import_module(f"otherwise.engine.worlds.{name}.report")
        import_module("otherwise.engine.preferences.figures")
        gc.freeze()  # what is loaded by now stays, and need not be searched for garbage again
        # Streamlit reads the .streamlit folder beside the script, wherever it is started from.
        options = [f"--server.port={port}"] if port else []
        cli.main(["run", str(ROOT / "app.py"), *options], prog_name="streamlit")


def compile_kernels() -> None:
    """Compile the simulators ahead of their first use. It takes a minute, once."""
    from rich.console import Console

    from otherwise.engine.stopwatch import PREPARING
    from otherwise.engine.warm_up import warm_up

    with Console(stderr=True).status(PREPARING):
        warm_up()
