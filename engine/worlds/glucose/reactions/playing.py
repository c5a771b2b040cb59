"""Pump and person at the controls, as a difference to what they did.

Each does what it would at the changed glucose, less what it would at the recorded one, so that no change
gives the recording. A bolus that was given is taken back only as far as its reason is gone, and one is added
only as far as its chance has grown.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, ROUNDING_MGDL, STATES, advance
from otherwise.engine.worlds.glucose.reactions import pump
from otherwise.engine.worlds.glucose.reactions.corrections import USUAL_MGDL
from otherwise.engine.worlds.glucose.reactions.learnt import LEAD_MIN, Reactions
from otherwise.engine.worlds.glucose.reactions.signals import MEMORY_MIN, ON_BOARD, STAGE_MIN, STAGES

Record = Any  # an item of a structured array
_VOLUME, _PLASMA, _TISSUE = PARAMETERS.index("Vg"), STATES.index("Gp"), STATES.index("Gt")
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
    """The rate's change. `seen` starts with glucose and its trend as recorded, and `moved` with those now."""
    before, more = seen[0] + pump.AHEAD_MIN * seen[1], standing.scheduled_u_per_h + standing.wanted_u_per_h
    after = moved[0] + pump.AHEAD_MIN * moved[1]
    for span in range(pump.GLUCOSE):
        low, high = pump.KNOTS_MGDL[span], pump.KNOTS_MGDL[span + 1]
        more += slopes[span] * (min(max(after, low), high) - min(max(before, low), high))
    for column in range(pump.GLUCOSE, pump.MOVING):
        more += slopes[column] * memory[column] * (1 if column < pump.BOLUSES else -1)
    clear = seen[0] + suspension[2] * seen[1] - suspension[0]
    was = _ramp(clear, suspension[1]) * min(max(row.wanted, 0.0), row.most)
    clear = moved[0] + suspension[2] * moved[1] - suspension[0]
    most = row.most * (1 + standing.more_share)
    return _ramp(clear, suspension[1]) * min(max(row.wanted + more, 0.0), most) - was


@_inlined
def _correction(rule: Record, asleep: bool, seen: tuple, lately: float) -> tuple:
    """Its chance and its dose, given how many boluses there have been `lately`."""
    glucose, trend, on_board_u = seen
    dose_u = rule.dose_u + rule.per_mgdl * (glucose - USUAL_MGDL) + rule.per_trend * trend
    dose_u += rule.per_on_board * on_board_u
    high = _ramp(glucose + rule.ahead_min * trend - rule.over_mgdl, rule.softness_mgdl)
    chance = (rule.chance_asleep if asleep else rule.chance) * max(high - max(lately, 0.0), 0.0)
    return chance * _ramp(dose_u - rule.doubt_u / 2, rule.doubt_u / 2), dose_u


@_inlined
def at_meal(rule: Record, glucose: float, on_board_u: float) -> float:
    needed = (glucose - rule.target_mgdl) * rule.per_mgdl
    return max(needed - rule.on_board * on_board_u, rule.downwards * min(needed, 0.0))


@_inlined
def _notice(memory: Array, changes: Array, now: int, lags: Indices, step_min: int) -> float:
    """Notes the change of glucose and of its trends, and returns how much more bolus insulin is on board."""
    memory[pump.GLUCOSE], extra_u = changes[now], 0.0
    for k in range(len(lags)):
        memory[pump.TRENDS + k] = (changes[now] - changes[now - lags[k]]) / (lags[k] * step_min)
    for k in range(STAGES):
        extra_u += ON_BOARD[k] * memory[pump.BOLUSES + k]
    return extra_u


@_inlined
def _shared(more_rate: float, basal: float, micro_u: float, step_min: int) -> tuple[float, float]:
    """A loop's change, as one of its rate and one of its microbolus, which comes first."""
    more_micro_u = 0.0
    if micro_u > 0:
        more_micro_u = max(more_rate * step_min / 60, -micro_u)
        more_rate = min(more_rate - more_micro_u * 60 / step_min, 0.0)
    return max(more_rate, -basal), more_micro_u


@_inlined
def _since(now: int, wait_min: float, step_min: int) -> int:
    return now - max(int(np.ceil(wait_min / step_min)), 1)


@_inlined
def _more_snacks(
    snack: Record, row: Record, change: float, snacked: Array, rows: tuple, luck: float
) -> float:
    """How many more are eaten than on the recorded course. `rows` are now, and where the last wait began."""
    (now, since), more = rows, 0.0
    for arm in range(2):
        lately = snacked[arm, now - 1] - snacked[arm, since]
        low = _ramp(snack.under_mgdl - row.glucose - arm * change, snack.softness_mgdl)
        eaten = _happens(snack.chance * max(low - lately, 0.0), luck) * (not row.untreated)
        snacked[arm, now] = snacked[arm, now - 1] + eaten
        more = eaten - more
    return more


@_inlined
def _digested(memory: Array, eaten: float, share: float) -> float:
    """What reaches the blood in a step, in which each compartment passes on this `share`."""
    memory[_GUT] += eaten
    emptied = share * memory[_GUT]
    taken = share * (memory[_GUT + 1] + emptied / 2)
    memory[_GUT] -= emptied
    memory[_GUT + 1] += emptied - taken
    return taken


@_inlined
def _pass_on(memory: Array, chain: int, inflow: float, passing: float) -> None:
    for k in range(chain, chain + STAGES):
        outflow = passing * memory[k]
        memory[k] += inflow - outflow
        inflow = outflow


@_inlined
def _bolus_reaction(
    cast: Cast, body: int, now: int, boluses: Array, given: tuple, seen: tuple, moved: tuple
) -> tuple[float, float]:
    """The units, and the number of boluses, that the correctors add.

    `given` is the step's bolus, its part that is no microbolus, and the share of a meal's correction that
    counts. `seen` is glucose, its trend and insulin on board as recorded, and `moved` is the same now.
    """
    rows, (bolus, own_u, share) = cast.rows, given
    row, luck, more_u = rows[now], cast.luck[now - cast.lead, body], 0.0
    more_boluses = _own_boluses(row, own_u)
    if own_u > 0 and share > 0:
        more_u = at_meal(cast.at_meals[body], moved[0], moved[2]) - at_meal(
            cast.at_meals[body], seen[0], seen[2]
        )
        more_u = max(share * more_u, -own_u)
    for number in range(cast.rules.shape[1]):
        if (own_u > 0 and number != row.corrector) or (own_u == 0 and bolus != row.bolus_u):
            continue
        rule = cast.rules[body, number]
        since = _since(now, rule.wait_min, cast.step_min)
        lately = rows[now - 1].boluses - rows[since].boluses
        was, was_u = _correction(rule, row.asleep, seen, lately)
        chance, dose_u = _correction(rule, row.asleep, moved, lately + (boluses[now - 1] - boluses[since]))
        if own_u > 0:
            gone = _happens(max(was - chance, 0.0) / (was + rule.anyway), luck)
            more_u = (1 - gone) * max(dose_u - was_u, -own_u) - gone * own_u
            more_boluses -= gone
        elif not cast.wary[body]:
            new = _happens(max(chance - was, 0.0) / (1 - was), luck) * (1 - more_boluses)
            more_u += new * max(dose_u, 0.0)
            more_boluses += new
    return more_u, more_boluses


@_inlined
def _own_boluses(row: Record, own_u: float) -> float:
    """How many more the action itself gives than the recording did."""
    return 1.0 * (own_u > 0) - (row.bolus_u > row.micro_u)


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
        seen = row.glucose, trend, row.on_board_u
        for lane in range(count):
            copy, body = divmod(lane, size)
            memory, change, standing = memories[lane], changes[lane, now], standings[copy, step]
            basal, bolus = actions[copy, step - first, 0], actions[copy, step - first, 1]
            micro_u = min(row.micro_u, bolus)
            own_u, more_rate, more_micro_u, more_u = bolus - micro_u, 0.0, 0.0, 0.0
            more_boluses = _own_boluses(row, own_u)

            # Pump and person dose.
            extra_u = _notice(memory, changes[lane], now, lags, step_min)
            moved = row.glucose + change, trend + memory[pump.TRENDS + 1], row.on_board_u + extra_u
            if row.sensing and not held[copy, step - first]:
                if row.most > 0 and basal == row.basal_u_per_h:
                    more_rate = _basal(
                        row, standing, cast.slopes[body], cast.suspensions[body], memory, seen, moved
                    )
                    more_rate, more_micro_u = _shared(more_rate, basal, micro_u, step_min)
                given = bolus, own_u, standing.at_meals or 1.0 * (row.corrector < 0 and bolus == row.bolus_u)
                more_u, more_boluses = _bolus_reaction(cast, body, now, boluses[lane], given, seen, moved)
            if standing.most_u_per_h:
                more_rate = min(more_rate, max(standing.most_u_per_h - basal, 0.0))
            if standing.most_u:
                more_u = min(more_u, max(standing.most_u - bolus, 0.0) - more_micro_u)
            boluses[lane, now] = boluses[lane, now - 1] + more_boluses

            # The person eats for a low.
            snack = cast.snacks[body]
            waiting = now, _since(now, snack.wait_min, step_min)
            eaten = _more_snacks(snack, row, change, snacked[lane], waiting, cast.luck[step, body])
            if cast.wary[body]:
                memory[_MORE_U] += more_rate * step_min / 60 + more_micro_u
                more_u = min(more_u, 0.0) - max(memory[_MORE_U], 0.0)
                memory[_MORE_U], eaten = min(memory[_MORE_U], 0.0), 0.0
            done[lane, step, 0], done[lane, step, 1] = more_rate, more_u + more_micro_u
            done[lane, step, 2] = eaten * snack.grams

            # The body gets it all.
            eaten *= snack.rise_mgdl * parameters[body, _VOLUME]
            taken = _digested(memory, eaten, step_min / (snack.peak_min + step_min / 2))
            source = lane % len(appearance)
            for half in range(2 * step_min + 1):
                flux[lane, half] = appearance[source, 2 * step * step_min + half] + taken / step_min
            doses[lane, 0] = (basal + more_rate) / 60 + (bolus + more_u + more_micro_u) / step_min
            doses[lane, 0] = doses[lane, 0] + background[step] + standing.background_u_per_min

            # The pump remembers. It counts only the basal that is over its schedule.
            memory[pump.MEMORY] = remembered * memory[pump.MEMORY] + change * step_min / MEMORY_MIN
            basal_u = (basal + more_rate - row.basal_u_per_h - standing.scheduled_u_per_h) * step_min / 60
            _pass_on(memory, pump.BASAL, basal_u + micro_u + more_micro_u - row.micro_u, passing)
            _pass_on(memory, pump.BOLUSES, own_u + more_u - (row.bolus_u - row.micro_u), passing)
        _, ends = advance(states, parameters, flux, doses, step_min, 0)
        for lane in range(count):
            for state in (_PLASMA, _TISSUE):  # in the kernel, glucose that falls below zero stays there
                states[lane, state] = max(states[lane, state], 0.0)
            change = ends[lane, 0] - cast.modelled[lane % size, step + 1]
            glucose[lane, step - first] = ends[lane, 0]
            changes[lane, now + 1] = change * (abs(change) >= ROUNDING_MGDL)
    return glucose
