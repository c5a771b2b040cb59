"""All that was learnt of pump and person, laid out for the kernel that plays it."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.actions import BASAL
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.lows import LOW_MGDL, stretches
from otherwise.engine.worlds.glucose.reactions import corrections
from otherwise.engine.worlds.glucose.reactions.pump import BOLUSES, MOVING, Pump, learn_pump
from otherwise.engine.worlds.glucose.reactions.signals import Signals

# How a body's owner eats for a low. `rise_mgdl` is what it would add if none of it were used up meanwhile.
SNACK = np.dtype(
    [
        (name, float)
        for name in ("under_mgdl", "softness_mgdl", "wait_min", "chance", "grams", "rise_mgdl", "peak_min")
    ]
)
# A row of the recording. `corrector` is the index of the rule that gave its bolus, or -1.
# Nobody eats for a low that was left `untreated`, however a change moves it.
_AMOUNTS = ("glucose", "basal_u_per_h", "bolus_u", "micro_u", "on_board_u", "boluses", "wanted", "most")
_FLAGS = ("sensing", "asleep", "untreated")
ROW = np.dtype(
    [*[(name, float) for name in _AMOUNTS], *[(name, bool) for name in _FLAGS], ("corrector", np.int8)],
    align=True,
)
LEAD_MIN = 240  # of rows before a window, as far as anyone looks back
_PUMP_SPREAD = 0.15
_UNTREATED_MIN = 80  # a low that lasts longer was not eaten for


@dataclass(frozen=True, eq=False)
class Reactions:
    """Arrays have one item a body, but for `rows`. Bodies 0 and 1 react by the expected amounts."""

    step_min: int
    lags: np.ndarray  # in rows, of the trends
    rows: np.ndarray  # of ROW
    pump: Pump | None
    slopes: Array  # the pump's
    suspensions: Array  # the glucose, its softness, and the minutes ahead
    rules: np.ndarray  # bodies x correctors, of corrections.RULE; the person is the last
    at_meals: np.ndarray  # of corrections.AT_MEALS
    snacks: np.ndarray  # of SNACK

    def during(self, start: int, sensor: Array, actions: Array) -> np.ndarray:
        """The rows of the lead, and those for these readings and the actions between them."""
        steps = np.arange(start - LEAD_MIN // self.step_min, start + len(sensor))
        rows, later = self.rows[steps.clip(0, len(self.rows) - 1)], steps >= len(self.rows)
        rows["glucose"][-len(sensor) :] = sensor
        for name in ("bolus_u", "micro_u", "on_board_u", "untreated"):
            rows[name][later] = 0
        rows["basal_u_per_h"][-len(sensor) : -1] = actions[:, BASAL]
        rows["wanted"][later] = rows["basal_u_per_h"][later]
        rows["sensing"][later], rows["corrector"][later] = True, -1
        return rows


def learn_reactions(episode: GlucoseEpisode, isf: float, snacks: np.ndarray) -> Reactions:
    """`isf` is the drop from a unit that they likely dose by, and `snacks` has one item a body."""
    signals, rng, bodies = Signals(episode), np.random.default_rng(0), len(snacks)
    pump, rows = learn_pump(signals), np.zeros(episode.steps, ROW)
    slopes, suspensions = np.zeros((bodies, MOVING)), np.tile([0.0, 1.0, 0.0], (bodies, 1))
    if pump:
        rows["wanted"], rows["most"] = pump.wanted, pump.most
        draws = rng.normal(size=(3, bodies)) * (np.arange(bodies) >= 2)
        spread = _PUMP_SPREAD + pump.missed / 2
        slopes = pump.slopes * np.exp(spread * draws[(np.arange(MOVING) >= BOLUSES) * 1].T)
        suspensions[:] = pump.suspend_mgdl, 2, pump.suspend_ahead_min
        suspensions[:, 0] += 3 * draws[2]

    alone = (signals.bolus_u > signals.micro_u) & (signals.covered_g == 0)
    rules: list[np.ndarray] = []
    rows["corrector"] = -1
    for who in [corrections.PUMP] * bool(pump and not signals.micro_u.any()) + [corrections.PERSON]:
        rule, own = corrections.learn_rule(signals, alone & (rows["corrector"] < 0), who, isf, bodies, rng)
        rows["corrector"][own] = len(rules)
        rules.append(rule)

    for name in ("glucose", "bolus_u", "micro_u", "on_board_u"):
        rows[name] = getattr(signals, name)
    rows["sensing"], step_min = signals.usable, episode.step_min
    for start, stop in stretches(episode.sensor_mgdl < LOW_MGDL, step_min):
        rows["untreated"][max(start - 15 // step_min, 0) : stop] |= (stop - start) * step_min > _UNTREATED_MIN
    rows["boluses"], rows["asleep"] = (
        np.cumsum(signals.bolus_u > signals.micro_u),
        corrections.asleep(signals.hours),
    )
    at_meals = corrections.learn_at_meals(signals, isf, bodies, rng)
    return Reactions(
        episode.step_min,
        signals.lags,
        rows,
        pump,
        slopes,
        suspensions,
        np.column_stack(rules),
        at_meals,
        snacks,
    )
