"""`otherwise sweep`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from otherwise import engine
from otherwise.engine.cli.explain import AgentFile, Statistics
from otherwise.engine.cli.output import AsJson, show


def sweep(
    agent: AgentFile,
    gravity: Annotated[list[float] | None, typer.Option(metavar="G", help="Repeatable.")] = None,
    wind: Annotated[list[float] | None, typer.Option(metavar="POWER", help="Repeatable.")] = None,
    flights: Annotated[int, typer.Option(metavar="N", help="In each world.")] = 20,
    normalisation: Statistics = None,
    as_json: AsJson = False,
) -> None:
    """Show how often an agent lands, over gravities and winds."""
    grid: dict[str, Any] = {name: own for name, own in (("gravities", gravity), ("winds", wind)) if own}
    swept = engine.sweep(engine.load_agent(agent, normalisation=normalisation), flights=flights, **grid)
    rows = ["Gravity  " + "".join(f"{gravity:>7g}" for gravity in swept.gravities)]
    for power, shares in zip(swept.winds, swept.landed, strict=True):
        rows.append(f"Wind {power:<4g}" + "".join(f"{share:>7.0%}" for share in shares))
    show(asdict(swept) | {"summary": swept.summary}, "\n".join([swept.summary, *rows]), as_json)


COMMANDS = (sweep,)
