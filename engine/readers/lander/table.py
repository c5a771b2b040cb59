"""The plain lander table: a row a step, with the observation before the action."""

from itertools import pairwise

import numpy as np
import pandas as pd

from otherwise.engine.episode import LanderEpisode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers.lander import flights
from otherwise.engine.readers.sheet import Sheet, key
from otherwise.engine.readers.table import Table, find_table

OBSERVATION = ("x", "y", "vx", "vy", "angle", "angular_velocity", "left_leg", "right_leg")
ACTION = ("main", "side")


def read(sheet: Sheet, day_first: bool | None) -> Recording | None:
    if find_table(sheet, "r", "l", "t") is not None:
        raise flights.no_trajectory(
            sheet.name, "is a Monitor log, with only each episode's return and length"
        )
    table = find_table(sheet, "vx|vy", "angle|angularvelocity", "main|side|action|reward")
    if table is None:
        return None
    if table.has("action") and not table.has("main"):
        raise flights.discrete(sheet.name)
    table.require(["step", *OBSERVATION, *ACTION, "reward"])
    observations, actions = (
        np.column_stack([table.numbers(key(column), required=True) for column in columns]).astype(np.float32)
        for columns in (OBSERVATION, ACTION)
    )
    rewards = table.numbers("reward", required=True).to_numpy()
    starts = _starts(table)
    settings = _settings(table, starts)
    episodes = []
    for (start, end), (line, setting) in zip(pairwise([*starts, len(table)]), settings.items(), strict=True):
        rows = slice(start, end)
        episode = LanderEpisode(
            sheet.name,
            observations=observations[rows],
            actions=actions[rows],
            rewards=rewards[rows],
            **setting,
        )
        episodes.append(flights.checked(episode, f"{sheet.name}, episode from line {line}"))
    return flights.recording("Lander table", episodes)


def _starts(table: Table) -> list[int]:
    step = table.numbers("step", required=True)
    follows = step == step.shift(fill_value=-1) + 1
    table.refuse((step != 0) & ~follows, "step", "neither starts an episode at 0 nor follows the row before")
    return np.flatnonzero(step == 0).tolist()


def _settings(table: Table, starts: list[int]) -> dict[int, dict]:
    """Each episode's seed and world, by its first line. Later rows may repeat them or leave them blank."""
    wind = table.words("enablewind").replace({"true": "1", "false": "0", "1.0": "1", "0.0": "0", "": None})
    table.refuse(wind.notna() & ~wind.isin(["0", "1"]), "enablewind", "is neither true nor false")
    seeds = table.whole_numbers("seed")
    columns = {"seed": seeds.mask(seeds == ""), "enable_wind": wind}
    columns |= {name: table.numbers(key(name)) for name in ("gravity", "wind_power", "turbulence_power")}
    first_row = np.repeat(starts, np.diff([*starts, len(table)]))
    for name, values in columns.items():
        at_start = pd.Series(values.array[first_row], values.index)
        table.refuse(values.notna() & (values != at_start), key(name), "differs from the episode's first row")
    if table.has("gravity") and (blank := columns["gravity"].iloc[starts].isna()).any():
        raise InputError(f"{table.name}, line {blank.idxmax()}: the gravity is missing.")
    kinds = {"seed": int, "enable_wind": lambda flag: flag == "1"}
    given = pd.DataFrame({name: values.iloc[starts] for name, values in columns.items()}).to_dict("index")
    return {
        line: {"seed": None, "gravity": flights.USUAL_GRAVITY}
        | {name: kinds.get(name, float)(value) for name, value in row.items() if pd.notna(value)}
        for line, row in given.items()
    }
