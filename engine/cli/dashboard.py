"""`otherwise` with no command."""

import os
import sys
from typing import Annotated

import typer

from otherwise.engine.files import ROOT


def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="The dashboard's port on this computer.")] = None,
) -> None:
    """The smallest change of actions that would have gone better. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        # Streamlit reads the .streamlit folder beside the script, wherever it is started from.
        command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
        os.execv(sys.executable, command + ([f"--server.port={port}"] if port else []))
