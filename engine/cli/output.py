"""What the commands share: the `--json` switch and how a result is printed."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def show(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    typer.echo(json.dumps(result, allow_nan=False) if as_json else text)


def say_left_out(error: Exception) -> None:
    typer.echo(f"otherwise: left out {error}", err=True)
