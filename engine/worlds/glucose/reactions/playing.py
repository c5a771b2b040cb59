"""Pump and person at the controls, as a difference to what they did.

Each does what it would at the changed glucose, less what it would at the recorded one, so that no change
gives the recording. A bolus that was given is taken back only as far as its reason is gone, and one is added
only as far as its chance has grown.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, ROUNDING_MGDL, advance
from otherwise.engine.worlds.glucose.reactions import pump
from otherwise.engine.worlds.glucose.reactions.corrections import USUAL_MGDL
from otherwise.engine.worlds.glucose.reactions.learnt import LEAD_MIN, Reactions
from otherwise.engine.worlds.glucose.reactions.signals import MEMORY_MIN, ON_BOARD, STAGE_MIN, STAGES

Record = Any  # an item of a structured array
_VOLUME = PARAMETERS.index("Vg")
# In a lane's memory, the pump's columns are followed by the sum of its reactions and two compartments.
_MORE_U, _GUT = pump.MOVING, pump.MOVING + 1
_inlined = njit(inline="always", error_model="numpy")
# What other settings do at a step, beyond its action. A loop's schedule is higher by a share and by a rate,
# it wants more for the same glucose, more long-acting insulin is released, and a meal's bolus is corrected.
_STANDING = ("more_share", "scheduled_u_per_h", "wanted_u_per_h", "background_u_per_min", "at_meals")
_LIMITS = ("most_u_per_h", "most_u")  # the user's, which no reaction exceeds; 0 is none
STANDING = np.dtype([(name, float) for name in _STANDING + _LIMITS])


class Cast(NamedTuple):
    """What was learnt, for some bodies and the rows of one window."""

    members: Indices
    rows: np.ndarray
    lead: int
    lags: Indices
    step_min: int
    slopes: Array
    suspensions: Array
    rules: np.ndarray
    at_meals: np.ndarray
    snacks: np.ndarray
    luck: Array  # steps x members: uniform, or -1
    wary: Mask  # the members that stand for the guard: they only hold insulin back, and eat as recorded
    modelled: Array  # members x rows: glucose in the model under the recorded doses


class Lanes(NamedTuple):
    """One item for each copy of each body. Histories have a column for each row, the lead's included."""

    changes: Array  # of glucose
    boluses: Array  # how many more have been given
    snacked: Array  # 2 x rows: how many snacks have been eaten, as recorded and now
    memory: Array
    done: Array  # steps x (basal, bolus, meal): the reactions themselves
    standing: np.ndarray  # of STANDING, for each copy and step


def cast_of(reactions: Reactions, rows: np.ndarray, members: Indices, modelled: Array) -> Cast:
    r, lead = reactions, LEAD_MIN // reactions.step_min
    luck = np.random.default_rng(0).random((len(rows) - lead, len(r.snacks))).take(members, axis=1)
    wary = (members == 1) | (members > 0) & (len(members) < len(r.snacks))
    luck[:, wary | (members == 0)] = -1
    own = r.slopes[members], r.suspensions[members], r.rules[members], r.at_meals[members], r.snacks[members]
    return Cast(members, rows, lead, r.lags, r.step_min, *own, luck, wary, np.ascontiguousarray(modelled))


def fresh_lanes(cast: Cast, copies: int, steps: int) -> Lanes:
    rows = cast.lead + steps + 1
    shapes = [(rows,), (rows,), (2, rows), (_GUT + 2,), (steps, 3)]
    kinds = [np.float32] * 3 + [np.float64] * 2  # a year's histories are large
    own = [
        np.zeros((copies * len(cast.members), *shape), kind)
        for shape, kind in zip(shapes, kinds, strict=True)
    ]
    return Lanes._make([*own, np.zeros((copies, steps), STANDING)])


@_inlined
def _ramp(excess: float, softness: float) -> float:
    return min(max(0.5 + excess / (3.5 * softness), 0.0), 1.0)


@_inlined
def _happens(chance: float, luck: float) -> float:
    """With no luck of its own, a body gets the expected share."""
    return chance if luck < 0 else 1.0 * (luck < chance)


@_inlined
def _basal(
    row: Record, standing: Record, slopes: Array, suspension: Array, memory: Array, seen: tuple, moved: tuple
) -> float:
    """The rate's change. `seen` is glucose and its trend as recorded, and `moved` is their change."""
    before, more = seen[0] + pump.AHEAD_MIN * seen[1], standing.scheduled_u_per_h + standing.wanted_u_per_h
    after = before + moved[0] + pump.AHEAD_MIN * moved[1]
    for span in range(pump.GLUCOSE):
        low, high = pump.KNOTS_MGDL[span], pump.KNOTS_MGDL[span + 1]
        more += slopes[span] * (min(max(after, low), high) - min(max(before, low), high))
    for column in range(pump.GLUCOSE, pump.MOVING):
        more += slopes[column] * memory[column] * (1 if column < pump.BOLUSES else -1)
    clear = seen[0] + suspension[2] * seen[1] - suspension[0]
    was = _ramp(clear, suspension[1]) * min(max(row.wanted, 0.0), row.most)
    clear += moved[0] + suspension[2] * moved[1]
    most = row.most * (1 + standing.more_share)
    return _ramp(clear, suspension[1]) * min(max(row.wanted + more, 0.0), most) - was


@_inlined
def _correction(
    rule: Record, asleep: bool, glucose: float, trend: float, on_board_u: float, lately: float
) -> tuple:
    """Its chance and its dose, given how many boluses there have been `lately`."""
    dose_u = rule.dose_u + rule.per_mgdl * (glucose - USUAL_MGDL) + rule.per_trend * trend
    dose_u += rule.per_on_board * on_board_u
    high = _ramp(glucose + rule.ahead_min * trend - rule.over_mgdl, rule.softness_mgdl)
    chance = (rule.chance_asleep if asleep else rule.chance) * max(high - max(lately, 0.0), 0.0)
    return chance * _ramp(dose_u - rule.doubt_u / 2, rule.doubt_u / 2), dose_u


@_inlined
def at_meal(rule: Record, glucose: float, on_board_u: float) -> float:
    needed = (glucose - rule.target_mgdl) * rule.per_mgdl
    return max(needed - rule.on_board * on_board_u, rule.downwards * min(needed, 0.0))


@njit(cache=True, nogil=True, error_model="numpy")
def play(cast: Cast, lanes: Lanes, bodies: tuple, actions: Array, held: Mask, first: int) -> Array:
    """Advances the lanes through copies x steps x parts `actions`, and returns their glucose after each step.

    `bodies` are the kernel's states, parameters and appearance, and the insulin that is no action.
    Where a step is `held`, nobody touches its insulin.
    """
    states, parameters, appearance, background = bodies
    rows, lead, lags, step_min = cast.rows, cast.lead, cast.lags, cast.step_min
    changes, boluses, snacked, memories, done, standings = lanes
    count, size = len(states), len(cast.members)
    glucose, doses = np.empty((count, actions.shape[1])), np.empty((count, 1))
    flux, passing = np.empty((count, 2 * step_min + 1)), -np.expm1(-step_min / STAGE_MIN)
    remembered = np.exp(-step_min / MEMORY_MIN)
    for step in range(first, first + actions.shape[1]):
        now = lead + step
        row = rows[now]
        trend = (row.glucose - rows[now - lags[1]].glucose) / (lags[1] * step_min)
        for lane in range(count):
            copy, body = divmod(lane, size)
            memory, change = memories[lane], changes[lane, now]
            luck = cast.luck[step, body]
            basal, bolus = actions[copy, step - first, 0], actions[copy, step - first, 1]
            memory[pump.GLUCOSE], extra_u, standing = change, 0.0, standings[copy, step]
            for k in range(len(lags)):
                memory[pump.TRENDS + k] = (change - changes[lane, now - lags[k]]) / (lags[k] * step_min)
            for k in range(STAGES):
                extra_u += ON_BOARD[k] * memory[pump.BOLUSES + k]
            turned, micro_u = memory[pump.TRENDS + 1], min(row.micro_u, bolus)
            own_u, more_rate, more_micro_u, more_u = bolus - micro_u, 0.0, 0.0, 0.0
            more_boluses = 1.0 * (own_u > 0) - (row.bolus_u > row.micro_u)

            if row.sensing and not held[copy, step - first]:
                if row.most > 0 and basal == row.basal_u_per_h:
                    more_rate = _basal(
                        row,
                        standing,
                        cast.slopes[body],
                        cast.suspensions[body],
                        memory,
                        (row.glucose, trend),
                        (change, turned),
                    )
                    if micro_u > 0:
                        more_micro_u = max(more_rate * step_min / 60, -micro_u)
                        more_rate = min(more_rate - more_micro_u * 60 / step_min, 0.0)
                    more_rate = max(more_rate, -basal)
                share = standing.at_meals or 1.0 * (row.corrector < 0 and bolus == row.bolus_u)
                if own_u > 0 and share > 0:
                    more_u = at_meal(cast.at_meals[body], row.glucose + change, row.on_board_u + extra_u)
                    more_u -= at_meal(cast.at_meals[body], row.glucose, row.on_board_u)
                    more_u = max(share * more_u, -own_u)
                for number in range(cast.rules.shape[1]):
                    if (own_u > 0 and number != row.corrector) or (own_u == 0 and bolus != row.bolus_u):
                        continue
                    rule = cast.rules[body, number]
                    since = now - max(int(np.ceil(rule.wait_min / step_min)), 1)
                    lately = rows[now - 1].boluses - rows[since].boluses
                    was, was_u = _correction(rule, row.asleep, row.glucose, trend, row.on_board_u, lately)
                    lately += boluses[lane, now - 1] - boluses[lane, since]
                    chance, dose_u = _correction(
                        rule,
                        row.asleep,
                        row.glucose + change,
                        trend + turned,
                        row.on_board_u + extra_u,
                        lately,
                    )
                    if own_u > 0:
                        gone = _happens(max(was - chance, 0.0) / (was + rule.anyway), luck)
                        more_u = (1 - gone) * max(dose_u - was_u, -own_u) - gone * own_u
                        more_boluses -= gone
                    elif not cast.wary[body]:
                        new = _happens(max(chance - was, 0.0) / (1 - was), luck) * (1 - more_boluses)
                        more_u += new * max(dose_u, 0.0)
                        more_boluses += new
            if standing.most_u_per_h:
                more_rate = min(more_rate, max(standing.most_u_per_h - basal, 0.0))
            if standing.most_u:
                more_u = min(more_u, max(standing.most_u - bolus, 0.0) - more_micro_u)
            boluses[lane, now] = boluses[lane, now - 1] + more_boluses

            snack, eaten = cast.snacks[body], 0.0
            since = now - max(int(np.ceil(snack.wait_min / step_min)), 1)
            for arm in range(2):
                lately = snacked[lane, arm, now - 1] - snacked[lane, arm, since]
                low = _ramp(snack.under_mgdl - row.glucose - arm * change, snack.softness_mgdl)
                now_eaten = _happens(snack.chance * max(low - lately, 0.0), luck) * (not row.untreated)
                snacked[lane, arm, now] = snacked[lane, arm, now - 1] + now_eaten
                eaten = now_eaten - eaten
            if cast.wary[body]:
                memory[_MORE_U] += more_rate * step_min / 60 + more_micro_u
                more_u = min(more_u, 0.0) - max(memory[_MORE_U], 0.0)
                memory[_MORE_U], eaten = min(memory[_MORE_U], 0.0), 0.0
            done[lane, step, 0], done[lane, step, 1] = more_rate, more_u + more_micro_u
            done[lane, step, 2] = eaten * snack.grams

            digested = step_min / (snack.peak_min + step_min / 2)
            memory[_GUT] += eaten * snack.rise_mgdl * parameters[body, _VOLUME]
            emptied = digested * memory[_GUT]
            taken = digested * (memory[_GUT + 1] + emptied / 2)
            memory[_GUT] -= emptied
            memory[_GUT + 1] += emptied - taken
            source = lane % len(appearance)
            for half in range(2 * step_min + 1):
                flux[lane, half] = appearance[source, 2 * step * step_min + half] + taken / step_min
            doses[lane, 0] = (
                (basal + more_rate) / 60 + (bolus + more_u + more_micro_u) / step_min + background[step]
            )
            doses[lane, 0] += standing.background_u_per_min

            memory[pump.MEMORY] = remembered * memory[pump.MEMORY] + change * step_min / MEMORY_MIN
            basal_u = (
                (basal + more_rate - row.basal_u_per_h) * step_min / 60 + micro_u + more_micro_u - row.micro_u
            )
            basal_u -= standing.scheduled_u_per_h * step_min / 60  # a loop counts only what is over it
            for chain, inflow in (
                (pump.BOLUSES, own_u + more_u - (row.bolus_u - row.micro_u)),
                (pump.BASAL, basal_u),
            ):
                for k in range(chain, chain + STAGES):
                    outflow = passing * memory[k]
                    memory[k] += inflow - outflow
                    inflow = outflow
        _, ends = advance(states, parameters, flux, doses, step_min, 0)
        for lane in range(count):
            change = ends[lane, 0] - cast.modelled[lane % size, step + 1]
            glucose[lane, step - first], changes[lane, now + 1] = (
                ends[lane, 0],
                change * (abs(change) >= ROUNDING_MGDL),
            )
    return glucose
