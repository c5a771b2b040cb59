"""How many virtual people of known habits the suggested segments place right.

python benchmarks/preferences_styles.py [--panels 20]
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import typer
from scipy.optimize import linear_sum_assignment

from otherwise.engine import File, load, panel_from_episodes, recover_preferences
from otherwise.engine.arrays import Indices
from otherwise.engine.preferences.examples import Simulation, known_styles

FIRST_SEED = 1000  # lower ones were seen while the method was made


def placed_right(truth: Indices, segment: Indices) -> float:
    """With each style paired to one segment, so that a merged style and a split one both count as wrong."""
    table = pd.crosstab(truth, segment).to_numpy()
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def virtual_clinic(seed: int) -> Simulation:
    """The example's three habits in other bodies, on top of late boluses, unlogged meals and treated lows."""
    from clinic.people import Device, Model, draw_person

    rng, episodes, styles = np.random.default_rng(seed), [], np.arange(18) % 3
    for number, style in enumerate(styles):
        model = (Model.HOVORKA, Model.KANDERIAN)[number % 2]
        person = draw_person(rng, model, Device.PID if style == 2 else Device.PUMP)
        person = replace(
            person,
            habits=person.habits._replace(unbolused=0.55 if style == 0 else 0.05),
            responses=person.responses._replace(correct_mgdl=180.0, correct_chance=0.3 * (style == 1)),
        )
        log = person.live(14, 100 * seed + number).table()
        episodes.append(load(File(f"{number}.csv", log.encode())).episode())
    return Simulation(panel_from_episodes(episodes), None, styles)


def main(panels: int = 20) -> None:
    sources = {
        "The dosing example": (lambda seed: known_styles("glucose", seed), panels),
        "The piloting example": (lambda seed: known_styles("lander", seed), panels // 2),
        "The virtual clinic": (virtual_clinic, panels // 2),
    }
    for name, (make, count) in sources.items():
        shares, segments = [], []
        for simulation in map(make, range(FIRST_SEED, FIRST_SEED + count)):
            found = recover_preferences(simulation.panel)
            shares.append(placed_right(simulation.true_segment, found.segment))
            segments.append(len(found.shares))
        print(f"{name}: {np.mean(shares):.0%} placed right, {min(shares):.0%} at worst; segments {segments}")


if __name__ == "__main__":
    typer.run(main)
