"""Users' panels (`id,period,state,action,next_state`) and problem files (NumPy `.npz`)."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from otherwise.engine.episode import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.binning import panel_from_episodes
from otherwise.engine.preferences.panel import Choices, Indices, Panel, panel_without_problem
from otherwise.engine.preferences.problem import (
    MAX_ACTIONS,
    MAX_STATES,
    Problem,
    check_features,
    check_size,
    numbered,
    position,
)
from otherwise.engine.readers import UnknownTable, load, recordings_in
from otherwise.engine.readers.numbers import BLANK, to_numbers
from otherwise.engine.readers.sources import DAMAGE, Source, read_file
from otherwise.engine.readers.table import Table, open_table

COLUMNS = ("id", "period", "state", "action", "next_state")
MAX_CELL_VALUE = 1e100


class Arrays:
    """The arrays of an `.npz` file, checked as they are taken."""

    def __init__(self, source: Source) -> None:
        file = read_file(source)
        self.name = file.name
        if not file.is_numpy_archive:
            raise InputError(f"{self.name}: is not an .npz file, as numpy.savez writes them.")
        self._archive = np.load(io.BytesIO(file.content), allow_pickle=False)

    def __contains__(self, key: str) -> bool:
        return key in self._archive

    def numbers(self, key: str, **axes: int | None) -> Array:
        """`axes` names each axis with its length, or with None where any will do."""
        array = self._take(key, axes)
        if array.dtype.kind not in "biuf" or not np.all(
            np.abs(array := array.astype(float)) < MAX_CELL_VALUE
        ):
            raise InputError(f"{self.name}: {key} holds something other than finite numbers.")
        return array

    def names(self, key: str, count: int) -> tuple[str, ...]:
        if key not in self:
            return numbered(count)
        names = tuple(str(name).strip() for name in self._take(key, {"names": count}).astype(str))
        if len({name.casefold() for name in names}) < count:
            raise InputError(f"{self.name}: {key} holds the same name twice.")
        return names

    def _take(self, key: str, axes: dict[str, int | None]) -> NDArray:
        if key not in self:
            raise InputError(f"{self.name}: there is no array named {key}.")
        try:
            array = np.asarray(self._archive[key])
        except DAMAGE as error:
            raise InputError(
                f"{self.name}: {key} is damaged, or holds Python objects, not numbers."
            ) from error
        if not axes and array.size == 1:
            return array.reshape(())
        fits = all(
            length and wanted in (None, length)
            for length, wanted in zip(array.shape, axes.values(), strict=False)
        )
        if array.ndim != len(axes) or not fits:
            shape = (
                " x ".join(f"{length or ''} {axis}".strip() for axis, length in axes.items()) or "one number"
            )
            raise InputError(f"{self.name}: {key} has the shape {array.shape}; it must be {shape}.")
        return array


def read_problem(source: Source) -> Problem:
    """Only `transitions` is required."""
    arrays = Arrays(source)
    actions, states, _ = (transitions := read_transitions(arrays)).shape
    check_size(arrays.name, states, actions)
    state_names, action_names = arrays.names("state_names", states), arrays.names("action_names", actions)
    given: dict = {key: float(arrays.numbers(key)) for key in ("discount", "scale") if key in arrays}
    if "features" in arrays:
        given["features"] = arrays.numbers("features", states=states, actions=actions, features=None)
        check_features(arrays.name, given["features"].shape[2])
    for key, kind, count in (("exit_action", "action", actions), ("absorbing_state", "state", states)):
        if key in arrays:
            given[key] = position(f"{arrays.name}, {key}", kind, f"{arrays.numbers(key):g}", numbered(count))
    initial = arrays.numbers("initial", states=states) if "initial" in arrays else np.full(states, 1 / states)
    return Problem(arrays.name, transitions, initial, state_names, action_names, **given)


def read_transitions(arrays: Arrays) -> Array:
    transitions = arrays.numbers("transitions", actions=None, states=None, next_states=None)
    if transitions.shape[1] != transitions.shape[2]:
        raise InputError(
            f"{arrays.name}: transitions has the shape {transitions.shape}; "
            "it must be actions x states x states."
        )
    return transitions


def read_panel(source: Source, problem: Source | None = None) -> Panel:
    """Without a problem file, the transitions are estimated from the panel and every reward is free."""
    return _panel(open_table(source, COLUMNS), None if problem is None else read_problem(problem))


def read_recordings(recordings: Iterable[Sequence[Source]], day_first: bool | None = None) -> Panel:
    """Each item holds the files of one recording."""
    return panel_from_episodes(
        [each for files in recordings for each in load(*files, day_first=day_first).episodes]
    )


def read_choices(paths: Sequence[Path], problem: Path | None, day_first: bool | None) -> Panel:
    """A panel or recordings, whichever the files hold."""
    if problem is not None:
        if len(paths) > 1:
            raise InputError(f"{problem}: goes with one panel, not with {len(paths)} files.")
        return read_panel(paths[0], problem)
    if len(paths) > 1 or paths[0].is_dir():
        return read_recordings(recordings_in(*paths), day_first)
    try:
        table = open_table(paths[0], COLUMNS)
    except InputError as not_a_panel:
        try:
            return read_recordings([paths], day_first)
        except UnknownTable:
            raise not_a_panel from None
    return _panel(table, None)


def _panel(table: Table, problem: Problem | None) -> Panel:
    for column in ("id", "state", "action", "nextstate"):
        table.refuse(table.text(column) == "", column, "is not allowed")
    state_names = problem.state_names if problem else _names(table, ("state", "nextstate"), MAX_STATES)
    action_names = problem.action_names if problem else _names(table, ("action",), MAX_ACTIONS)
    individual, ids = pd.factorize(table.text("id"))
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
        words = spellings[~spellings.str.fullmatch(BLANK) | (spellings.str.lower() == "none")]
        return tuple(sorted(words[~words.str.casefold().duplicated()], key=str.casefold))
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
