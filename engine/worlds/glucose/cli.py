"""`otherwise review` and `compare`."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from otherwise import engine
from otherwise.engine.cli.explain import Rules, Settings, Weight, parse_settings, spare
from otherwise.engine.cli.inspect import DayFirst, Files
from otherwise.engine.cli.output import AsJson, show
from otherwise.engine.cli.reading import read_episode
from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically

UnitName = Annotated[str, typer.Option("--unit", metavar="UNIT", help="mg/dL or mmol/L, for the words.")]


def _day(name: str, text: str) -> Any:
    return typer.Option(name, metavar="YYYY-MM-DD", formats=["%Y-%m-%d"], help=text)


def review(
    files: Files,
    first_day: Annotated[
        datetime | None, _day("--from", "By default, four weeks before the last day.")
    ] = None,
    last_day: Annotated[
        datetime | None, _day("--to", "By default, the last with glucose and insulin.")
    ] = None,
    locked: Annotated[
        list[str] | None, typer.Option("--lock", metavar="KIND", help="Leave it as it is.")
    ] = None,
    now: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting in force, such as carb_ratio=12."),
    ] = None,
    rules: Rules = None,
    settings: Settings = None,
    weight: Weight = None,
    unit_name: UnitName = "mg/dL",
    save: Annotated[Path | None, typer.Option(metavar="OUT.json", help="Save it for the next visit.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write the page to hand over.")
    ] = None,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Find up to five changes of settings that would have helped over weeks, and count the causes."""
    spare(files, {"review": save, "report": report})
    recording, _ = read_episode(files, day_first, weight)
    from otherwise.engine.clinic.units import unit_named
    from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
    from otherwise.engine.worlds.glucose.review import words

    unit, days = unit_named(unit_name), [day and day.date() for day in (first_day, last_day)]
    asked: dict[str, Any] = {
        "locked": locked or (),
        "now": parse_settings(now, "--now"),
        "settings": parse_settings(settings),
    }
    result = engine.review(recording, days[0], days[1], rules=rules or (), **asked)
    if save:
        write_atomically(save, json.dumps(result.to_json(), indent=1).encode())
    if report:
        write_atomically(report, engine.handout(result, unit).encode())
    lines = [f"{words.period(result.episode)}.", *(text for text, _ in words.lines(result, unit))]
    lines += [
        f"- {words.sentence(c, result.therapy, unit)} {words.support(result.checks[c])}"
        for c in result.changes
    ]
    if not result.reason:
        lines += ["", *_table(words.figures_table(result, unit)), ""]
        lines += [
            f"- {c.cause.capitalize()}: {words.counted(c)}; avoiding it saves {words.saved(c)}."
            for c in result.causes.counts
        ]
        lines += filter(None, [words.unexplained(result.causes), *words.notes(result)])
    show(result.to_json(), "\n".join([*lines, NO_ADVICE]), as_json)


def compare(
    files: Files,
    day: Annotated[datetime | None, _day("--at", "The weeks before this day, and those from it on.")] = None,
    saved: Annotated[
        Path | None, typer.Option("--review", metavar="SAVED.json", help="What came of a saved review.")
    ] = None,
    unit_name: UnitName = "mg/dL",
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """The next visit: compare the weeks around a change of settings, or follow up a saved review."""
    if (day is None) == (saved is None):
        raise InputError("Give either --at with a day, or --review with a saved review.")
    recording, _ = read_episode(files, day_first, None)
    from otherwise.engine.clinic.units import unit_named
    from otherwise.engine.worlds.glucose.review import visits, words

    unit = unit_named(unit_name)
    if day:
        both = engine.compare(recording, *visits.around(day.date(), visits.glucose_of(recording)))
        names = words.period(both.episodes[0]), words.period(both.episodes[1])
        lines = [words.outcome(both.figures), "", *_table(words.difference_table(both.figures, names, unit))]
        lines += ["", *_table(words.causes_table(both, names), "A week")]
        show(both.to_json(), "\n".join(lines), as_json)
    else:
        since = engine.follow_up(recording, saved)
        lines = [words.outcome(since.figures), *(f"- {text}" for text in words.followed(since))]
        show(since.to_json(), "\n".join([*lines, "", *_table(words.follow_up_table(since, unit))]), as_json)


def _table(table: Mapping[str, Mapping[str, str]], corner: str = "") -> list[str]:
    rows = (
        [[corner, *next(iter(table.values()))], *([name, *row.values()] for name, row in table.items())]
        if table
        else []
    )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


COMMANDS = review, compare
