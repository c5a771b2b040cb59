"""`otherwise people`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from otherwise.engine.cli.inspect import DayFirst
from otherwise.engine.cli.output import AsJson, show
from otherwise.engine.errors import InputError

Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="FILE=LABEL", help="Say whose a file is, as `people` names it. Repeatable."
    ),
]

PARTS_SHOWN = 6


def parse_labels(pairs: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--label {wrong[0]}: write it as FILE=LABEL.")
    return {part: label for part, _, label in (pair.rpartition("=") for pair in pairs or ())}


def people(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False, help="Files or folders.")],
    labels: Labels = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Show which files are whose, as train, audit and preferences sort them."""
    from otherwise.engine.readers import people_in

    rows, lines = [], []
    for person in people_in(files, day_first=day_first, labels=parse_labels(labels)):
        row: dict[str, Any] = {"label": person.label, "files": list(person.parts), "error": None}
        try:
            receipt = person.load().receipt
            row |= {"source": receipt.format, "period": receipt.facts.get("Period"), **receipt.totals}
        except InputError as error:
            row["error"] = str(error)
        rows.append(row)
        lines.append(
            f"{person.label}: {row['error'] or ', '.join(filter(None, [row['source'], row['period']]))}"
        )
        more = len(person.parts) - PARTS_SHOWN
        lines += [f"  {part}" for part in person.parts[:PARTS_SHOWN]] + [f"  and {more:,} more"] * (more > 0)
    show({"people": rows}, "\n".join(lines), as_json)
