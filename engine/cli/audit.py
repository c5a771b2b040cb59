"""`otherwise audit`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from otherwise import engine
from otherwise.engine.cli.explain import AgentFile, Rules, Statistics
from otherwise.engine.cli.inspect import Actions, DayFirst, Env, Signals
from otherwise.engine.cli.output import AsJson, show
from otherwise.engine.cli.people import Labels, parse_labels


def audit(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or datasets.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results. Give it again to resume.")],
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help='"local", or a Ray cluster.')] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="By default, one a core.")] = None,
    rules: Rules = None,
    agent: AgentFile = None,
    normalisation: Statistics = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another agent, to try on the same seeds.")
    ] = None,
    people_only: Annotated[
        bool | None,
        typer.Option("--people-only/--every-day", help="By default, over 25 people are only ranked."),
    ] = None,
    env: Env = None,
    signals: Signals = "",
    actions: Actions = "",
    labels: Labels = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Explain every flight or patient-day of a folder or dataset. With --agent, diagnose how it fails."""
    from rich.console import Console
    from rich.progress import Progress

    from otherwise.engine.auditing import findings
    from otherwise.engine.auditing.auditing import Tally
    from otherwise.engine.auditing.journal import read_diagnosis, read_people

    if ray not in (None, "local"):
        typer.echo(f"The data leaves this computer: episodes go to the Ray cluster at {ray}.", err=True)
    last = Tally()
    # Ray tells of a lost worker on standard output, which is kept for the result.
    with redirect_stdout(sys.stderr), Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Auditing", total=1)

        def progress(tally: Tally) -> None:
            nonlocal last
            last = tally
            done = (
                "Trying the agent on new seeds"
                if tally.diagnosing
                else f"Audited {tally.explained + tally.resumed:,}"
            )
            bar.update(task, completed=tally.share, description=done)

        table = engine.audit(
            *paths,
            out=out,
            rules=rules or (),
            workers=workers,
            ray=ray,
            day_first=day_first,
            agent=agent,
            normalisation=normalisation,
            against=against,
            people_only=people_only,
            env=engine.Environment(env, signals, actions),
            labels=parse_labels(labels),
            progress=progress,
        )
    rows = table.to_pylist()
    lines = [row["error"] for row in rows if row["error"]]
    if len(people := read_people(out)):
        said, tables, note = findings.ranked(people)
        lines += [
            said,
            note + " --every-day also explains their single days." * (not rows),
            *(
                f"{title}\n{own.head(5).to_string(index=False, max_colwidth=40)}"
                for title, own in tables.items()
            ),
        ]
    for world, episodes in findings.by_world(table.to_pandas()).items():
        lines.append(findings.headline(episodes, world))
        lines += [f"  {line}" for line in findings.transitions(episodes)]
    if diagnosis := read_diagnosis(out):
        lines += diagnosis.lines()
    lines.append(
        f"{last.failed:,} left out. " * bool(last.failed) + f"The table and the picture are in {out}."
    )
    printed = {"results": rows, "explained": last.explained, "resumed": last.resumed}
    printed["people"] = json.loads(people.to_json(orient="records"))
    show(printed | {"diagnosis": diagnosis and diagnosis.model_dump(mode="json")}, "\n".join(lines), as_json)
