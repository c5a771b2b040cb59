"""`otherwise inspect`, and the arguments of every command that reads a recording."""

from pathlib import Path
from typing import Annotated

import typer

from otherwise.engine.cli.output import AsJson, show

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", readable=False, help="The files or the folder of one recording."),
]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read 03/04/2025 where the file does not tell."),
]
Env = Annotated[
    str | None, typer.Option(metavar="FILE.py:NAME", help="The function that makes your own environment.")
]
Signals = Annotated[str, typer.Option(metavar="A,B,...", help="Names for an environment's signals.")]
Actions = Annotated[str, typer.Option(metavar="A,B,...", help="Names for the parts of its action.")]

ROWS_SHOWN = 20


def inspect(files: Files, day_first: DayFirst = None, as_json: AsJson = False) -> None:
    """Show what was read from the files, and what was left out."""
    from otherwise.engine.readers import load

    recording = load(*files, day_first=day_first)
    receipt = recording.receipt
    lines = [
        f"{label}: {text}"
        for label, text in {"Format": receipt.format, **receipt.labelled_totals, **receipt.facts}.items()
    ]
    lines += [f"Left out: {place}: {reason}" for place, reason in receipt.left_out[:ROWS_SHOWN]]
    if len(receipt.left_out) > ROWS_SHOWN:
        lines.append(f"Left out: {len(receipt.left_out) - ROWS_SHOWN:,} more, which --json lists")
    result = {
        "world": recording.world,
        **receipt.totals,
        "source": receipt.format,
        "facts": dict(receipt.facts),
        "left_out": [{"place": place, "reason": reason} for place, reason in receipt.left_out],
    }
    show(result, "\n".join(lines), as_json)
