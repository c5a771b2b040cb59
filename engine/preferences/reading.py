"""Panels from users' files: a table of `id,period,state,action,next_state`, or recordings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.preferences.binning import panel_from_episodes
from otherwise.engine.preferences.panel import Choices, Indices, Panel, panel_without_problem
from otherwise.engine.preferences.problem import (
    MAX_ACTIONS,
    MAX_STATES,
    Problem,
    numbered,
)
from otherwise.engine.preferences.problem_file import read_problem
from otherwise.engine.readers import UnknownTable, episodes_of, people_in
from otherwise.engine.readers.numbers import BLANK, to_numbers
from otherwise.engine.readers.sources import Source
from otherwise.engine.readers.table import Table, open_table

NEEDED = "is not allowed: every row needs a value there"
COLUMNS = ("id", "period", "state", "action", "next_state")


def read_panel(source: Source, problem: Source | None = None) -> Panel:
    """Without a problem file, the transitions are estimated from the panel and every reward is free."""
    return _panel(open_table(source, COLUMNS), None if problem is None else read_problem(problem))


def read_choices(
    paths: Sequence[Path],
    problem: Path | None,
    day_first: bool | None,
    left_out: Callable[[InputError], None],
) -> Panel:
    """A panel or recordings, whichever the files hold. A bad file among several goes to `left_out`."""
    if problem is not None:
        if len(paths) > 1:
            raise InputError(f"{problem}: goes with one panel, not with {len(paths)} files.")
        return read_panel(paths[0], problem)
    not_a_panel = None
    if len(paths) == 1 and not paths[0].is_dir():
        try:
            table = open_table(paths[0], COLUMNS)
        except InputError as error:
            not_a_panel = error
        else:
            return _panel(table, None)
    try:
        return panel_from_episodes(episodes_of(people_in(paths, day_first=day_first), left_out))
    except UnknownTable as error:
        raise not_a_panel or error from None


def _panel(table: Table, problem: Problem | None) -> Panel:
    table.refuse(table.text("id") == "", "id", NEEDED)
    for column in ("state", "action", "nextstate"):
        text = table.words(column)
        # "None" is a fine name for doing nothing.
        table.refuse(text.str.fullmatch(BLANK) & (text != "none"), column, NEEDED)
    state_names = problem.state_names if problem else _names(table, ("state", "nextstate"), MAX_STATES)
    action_names = problem.action_names if problem else _names(table, ("action",), MAX_ACTIONS)
    # A workbook holds every number as a float.
    individual, ids = pd.factorize(table.text("id").str.replace(r"^([0-9]+)\.0$", r"\1", regex=True))
    rows = Choices(
        individual,
        _indices(table, "state", "states", state_names),
        _indices(table, "action", "actions", action_names),
        _indices(table, "nextstate", "states", state_names),
    )
    period = table.numbers("period", required=True).to_numpy()
    twice = pd.DataFrame({"id": individual, "period": period}, table.text("id").index).duplicated()
    table.refuse(twice, "period", "stands twice for this id")
    if problem:
        impossible = problem.transitions[rows.action, rows.state, rows.next_state] == 0
        cause = f"cannot follow this state and action: {problem.name} gives it no chance"
        table.refuse(pd.Series(impossible, twice.index), "nextstate", cause)

    order = np.lexsort((period, individual))
    rows = Choices(rows.individual[order], rows.state[order], rows.action[order], rows.next_state[order])
    if problem:
        return Panel(table.name, tuple(ids), rows, problem)
    return panel_without_problem(table.name, tuple(ids), rows, state_names, action_names, rows.spell_starts)


def _names(table: Table, columns: tuple[str, ...], limit: int) -> tuple[str, ...]:
    """Numbers count from 0 to the largest. Where most cells hold words, the words are the names."""
    cells = pd.concat([table.text(column) for column in columns]).value_counts(sort=False)
    spellings = cells.index.to_series()
    numbers = to_numbers(spellings)
    if cells[numbers.notna()].sum() < cells.sum() / 2:
        return tuple(sorted(spellings[~spellings.str.casefold().duplicated()], key=str.casefold))
    for column in columns:
        too_large = table.text(column).isin(spellings[numbers >= limit])
        table.refuse(too_large, column, f"is too large: they are numbered from 0 to at most {limit - 1:,}")
    return numbered(int(max(numbers.max(), 0)) + 1)


def _indices(table: Table, column: str, kind: str, names: tuple[str, ...]) -> Indices:
    """A cell holds a name, in any letter case, or a number."""
    text = table.text(column)
    codes, spellings = pd.factorize(text)
    cells = pd.Series(spellings)
    by_name = cells.str.casefold().map({name.casefold(): index for index, name in enumerate(names)})
    numbers = to_numbers(cells)
    found = by_name.fillna(numbers.where(numbers.isin(range(len(names))))).to_numpy(float)[codes]
    cause = f"is not one of the {len(names):,} {kind}, {names[0]} to {names[-1]}"
    table.refuse(pd.Series(np.isnan(found), text.index), column, cause)
    return found.astype(np.int64)
