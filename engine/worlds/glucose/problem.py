"""One window of a glucose recording: its goal, and what an answer has to meet."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import FREE, Arm
from otherwise.engine.problem import Problem, Score
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.simulator import Controller
from otherwise.engine.worlds.glucose import long_acting, lows, practical
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, MEAL, dose
from otherwise.engine.worlds.glucose.band import band
from otherwise.engine.worlds.glucose.edits import edits_between, shares
from otherwise.engine.worlds.glucose.factual import Factual
from otherwise.engine.worlds.glucose.guard import Guard
from otherwise.engine.worlds.glucose.limits import Limits, Space
from otherwise.engine.worlds.glucose.loop import closed_loop
from otherwise.engine.worlds.glucose.settings import PAPER_TARGET, Settings, deviation, paper_reward
from otherwise.engine.worlds.glucose.simulator import GlucoseSimulator, Trace

HANDED_TO = ("agent", "loop")
ADDED_SHARE_OF_DAY = 0.2
G_PER_U = 10  # in the distance, so many grams count as a unit
LOW_AHEAD_MIN = 255  # a low that starts this soon after the window is what the question is about
NO_MORE_BEFORE_MIN = 90  # before a low


class GlucoseProblem(Problem):
    least_gain = 0.01
    farsighted = False

    def __init__(
        self, question: Question, window: Window, rulebook: Rulebook, agent: Agent, factual: Factual
    ) -> None:
        super().__init__(question, window, rulebook, self._following(agent))
        self.factual, self.imputed, self.settings = factual, factual.imputed, factual.settings
        self.step_min, self.horizon = self.imputed.step_min, factual.horizon
        self.recorded = self.imputed.actions[factual.start : factual.stop]
        self.weights = 1 / (np.abs(factual.doses) + 0.5)
        self.recorded_worth = float(self._worth(Trace(factual.glucose[None, None], factual.sensor[None]))[0])
        self.limits = Limits(self.imputed, self.settings, self.start, self.steps)
        self.limited = self.limits.any
        self.practical = self.settings.practical or question.max_edits is not None
        self.after, self.reacting = self._who_goes_on(), None
        if self.after in HANDED_TO:
            self.controller = self._handing_to(
                self.agent if self.after == "agent" else closed_loop(self.imputed)
            )
        if factual.patient.reactions and self.after != "recorded":
            # An answer says what to give in its window; the user's own change leaves the rest to them.
            own = 0 if question.kind == "whatif" and not self.limited else self.steps
            self.reacting = len(self.recorded) if self.controller else own  # the step from which they dose

    def _who_goes_on(self) -> str:
        question, name = self.question, self.imputed.episode.name
        if question.after == "reactions" and not self.factual.patient.reactions:
            raise InputError(f'{name}: nobody reacts in a simulator\'s table; choose "agent" or "loop".')
        if question.after == "loop" and not self.imputed.usual_basal_u_per_h:
            raise InputError(f"{name}: has no pump's basal for a closed loop to set.")
        if question.agent and self.settings.goal == "risk":
            return question.after or "agent"
        return question.after or ("reactions" if self.factual.patient.reactions else "recorded")

    def _handing_to(self, doser: Controller) -> Controller:
        def act(step: int, seen: Array) -> Array:
            recorded = np.tile(self.imputed.actions[step], (len(seen), 1))
            actions = recorded if step < self.start + self.steps else doser(step, seen)
            return np.where(np.isnan(actions), recorded, actions)

        return act

    def _decided(self, actions: Array) -> Array:
        """Without what is done by whoever was handed the controls, which is a reaction."""
        if not self.controller:
            return actions
        steps = np.arange(actions.shape[-2])
        return np.where(steps[:, None] < self.steps, actions, self.recorded[steps])

    def _following(self, agent: Agent) -> Controller:
        """An agent sets a rate, in place of basal and bolus together."""
        return lambda step, seen: np.hstack([60 * agent(seen), np.tile([0, np.nan], (len(seen), 1))])

    def simulator(self, exact: bool) -> GlucoseSimulator:
        factual = self.factual
        if exact:
            return GlucoseSimulator(factual, factual.everyone, len(self.recorded), self.reacting)
        steps = len(self.recorded) if self.farsighted else self.horizon
        return GlucoseSimulator(factual, factual.sentinels, steps, self.reacting)

    def limit(self, actions: Array, first: int, stop: int) -> None:
        self.limits.apply(actions, first, stop)

    def project(self, plans: Array) -> Array:
        return self.space.project(plans)

    @cached_property
    def space(self) -> Space:
        may_add = np.ones(self.steps, bool)
        if self.practical:
            seen = self.imputed.sensor[None, self.start : self.start + self.steps]
            may_add = practical.calls_for_insulin(self.imputed, self.start, seen)[0]
        for first, stop in self._lows if self._minds_lows else ():
            may_add[max(first - NO_MORE_BEFORE_MIN // self.step_min, 0) : stop] = False
        return Space(
            self.limits, may_add, practical.largest_bolus_u(self.imputed) if self.practical else np.inf
        )

    @cached_property
    def max_added_u(self) -> float:
        """Net, over all steps."""
        most = self.settings.max_added_u
        most = ADDED_SHARE_OF_DAY * self.factual.patient.daily_insulin_u if most is None else most
        if self.practical:
            hourly = practical.largest_bolus_u(self.imputed) * np.ceil(self.steps * self.step_min / 60)
            most = min(most, max(hourly - self.recorded[: self.steps, BOLUS].sum(), 0))
        return 0 if self.settings.only == "timing" else most

    @property
    def _minds_lows(self) -> bool:
        return self.settings.guard and self.settings.goal == "risk"

    @cached_property
    def _lows(self) -> list[Window]:
        """The rows of the recorded lows that reach into the horizon, counted from the window's start."""
        lead, rows = min(self.start, 60 // self.step_min), slice(self.start, self.start + self.horizon + 1)
        shown = np.where(
            np.isnan(self.imputed.glucose[rows]), np.nan, self.factual.glucose[: self.horizon + 1]
        )
        glucose = np.concatenate([self.imputed.glucose[self.start - lead : self.start], shown])
        found = lows.stretches(glucose < lows.LOW_MGDL, self.step_min)
        return [(max(first - lead, 0), stop - lead) for first, stop in found if stop > lead]

    @cached_property
    def low(self) -> Window | None:
        """The low that an answer has to ease: the one that is named, or else the first that it leads into."""
        if named := self.settings.low:
            first, stop = max(named[0] - self.start, 0), min(named[1] - self.start, self.horizon + 1)
            if first < stop:
                return first, stop
        reach = self.steps + LOW_AHEAD_MIN // self.step_min
        ahead = (low for low in self._lows if low[0] <= reach and (low[0] > 0 or low[1] >= self.steps))
        return next(ahead, None) if self._minds_lows else None

    def _eases(self, trace: Trace, low: Window) -> Mask:
        return lows.eases(self.factual.glucose[slice(*low)], trace.glucose[:, slice(*low)])

    def score(self, trace: Trace, actions: Array) -> Score:
        change = dose(self._decided(actions), self.step_min) - self.factual.doses[: actions.shape[1]]
        margin = self.max_added_u + 1e-3 - change.sum(axis=1) * self.step_min
        if self.settings.guard:
            margin = np.minimum(margin, self.guard.headroom(trace.bodies).min(axis=(1, 2)))
        gain = self._worth(trace) - self.recorded_worth
        gain[np.abs(gain) < 1e-12] = 0
        eaten_g = np.abs(actions[..., MEAL] - self.recorded[: actions.shape[1], MEAL])
        distance = (np.abs(change) + eaten_g / G_PER_U / self.step_min) @ self.weights[: change.shape[1]]
        return Score(gain, distance, margin, self._faults(trace, actions))

    def _worth(self, trace: Trace) -> Array:
        if self.settings.goal == "paper":
            return paper_reward(trace.sensor[:, 1 : self.steps + 1]).sum(axis=1)
        return -np.mean(deviation(trace.glucose[:, 1 : self.horizon + 1], self.settings) ** 2, axis=1)

    def steering(self, trace: Trace) -> tuple[Array, Settings, float]:
        """A smooth goal to steer by: a series, the settings for its `deviation`, and each square's weight."""
        if self.settings.goal == "paper":
            return trace.sensor[:, 1 : self.steps + 1], PAPER_TARGET, 0.1
        return trace.glucose[:, 1 : self.horizon + 1], self.settings, 1 / self.horizon

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.factual, easing=self.reacting is not None and self.low is not None)

    def to_the_end(self) -> Self:
        """With a search that plays all the hours of the guard, which takes three times as long."""
        other = copy(self)
        other.farsighted = True
        return other

    def _faults(self, trace: Trace, actions: Array) -> dict[str, Mask]:
        imputed, boluses, faults = self.imputed, actions[:, : self.steps, BOLUS], {}
        if self.question.kind == "whatif":
            return {}
        if self.low:
            faults["low"] = ~self._eases(trace, self.low)
        if imputed.pen_step_u:
            faults["injections"] = practical.crowded(
                imputed, self.start, boluses, practical.INJECTIONS_AN_HOUR, True
            )
        if self.practical:
            moved = np.abs(trace.glucose - self.factual.glucose[: trace.glucose.shape[1]])[
                :, : self.horizon + 1
            ]
            eased = np.any([self._eases(trace, low) for low in filter(None, [self.low, *self._lows])], axis=0)
            faults["slight"] = (moved.max(axis=1) < practical.NOTICED_MGDL) & ~eased
            called_for = practical.calls_for_insulin(imputed, self.start, trace.sensor[:, : self.steps])
            uncalled = ((boluses > self.recorded[: self.steps, BOLUS]) & ~called_for).any(axis=1)
            stacked = practical.crowded(imputed, self.start, boluses, practical.largest_bolus_u(imputed))
            faults["hindsight"] = uncalled | stacked
        return faults

    def probes(self) -> Array:
        """Boluses added, resized or moved to the start, and basal held back, in a few sizes."""
        space, doses = self.space, self.space.doses
        boluses = space.base[:, BOLUS] / self.step_min
        first = np.eye(1, self.steps, int((space.high > doses).argmax()))[0]
        parts = np.array([[0.15], [0.35], [0.65], [1.0]])
        drops_mgdl = np.array([[3], [8], [16], [28], [45], [70], [110], [170], [260]])
        more = drops_mgdl / max(self.factual.responses[0].max(), 1.0) / self.step_min * first
        more = np.minimum(more, self.max_added_u / self.step_min)
        basal = doses - boluses
        changes = [more, more[1:6] + basal.sum() * first - basal, -parts * basal, -doses[None]]
        if boluses.any():
            changes += [-parts * boluses, parts[1:] * (boluses.sum() * first - boluses)]
            changes += [np.array([[0.7], [0.85]]) * boluses.sum() * first - boluses]
            changes += [more[2:5] + boluses.sum() * first - boluses]
        moves = np.vstack(changes)
        if step_u := self.imputed.pen_step_u:  # a window where only a fraction is safe has no answer
            moves = np.round(moves * self.step_min / step_u) * step_u / self.step_min
        return space.plans(doses + moves)

    def lengthened(self, plans: Array) -> Array:
        """With the recorded actions after the window, for as long as the guard lasts."""
        return np.hstack([plans, np.tile(self.recorded[self.steps :], (len(plans), 1, 1))])

    def smaller_long_acting(self) -> Array:
        """Lengthened plans. There are none unless a low is to be eased."""
        window, steps = (self.start, self.start + self.steps), len(self.recorded)
        cuts = long_acting.cuts_u_per_h(self.imputed.episode, window, steps)
        plans = np.tile(self.recorded, (len(cuts), 1, 1))
        plans[..., BASAL] -= cuts
        return plans if self.low and not self.controller else plans[:0]

    def arms(self, trace: Trace, actions: Array, chosen: Sequence[int]) -> tuple[Arm, list[Arm]]:
        """They end at the horizon, or an hour after a later low that a change brings."""
        factual = self.factual
        unsafe = np.flatnonzero((self.guard.headroom(trace.bodies)[list(chosen)] < 0).any(axis=(0, 1)))
        steps = self.horizon
        if unsafe.max(initial=0) > steps:
            steps = min(unsafe[-1] + 60 // self.step_min, len(self.recorded))
        unchanged = np.broadcast_to(factual.glucose, trace.bodies.shape[1:])
        if self.controller:
            snacks, decided = 0 if trace.reactions is None else trace.reactions, self._decided(actions)
            trace, actions = replace(trace, reactions=actions - decided + snacks), decided
        reactions = None if trace.reactions is None else 0 * trace.reactions[:1]
        tail = self._tail(steps, self.recorded, Trace(unchanged[None], factual.sensor[None], reactions), 0)
        before = self.imputed.arm(self.start, banded="glucose_low" in tail)
        before = {**before, "reactions": 0 * before["parts"]}
        original = {name: np.concatenate([before[name][: self.start], tail[name]]) for name in tail}
        return original, [self._tail(steps, actions[i], trace, i) for i in chosen]

    def _tail(self, steps: int, actions: Array, trace: Trace, index: int) -> Arm:
        """Its `parts` are what was decided. Its `actions`, which were delivered, include the `reactions`."""
        bodies, sensor, parts = trace.bodies[index], trace.sensor[index], actions[:steps]
        series = {"glucose": bodies[0, : steps + 1], "sensor": sensor[: steps + 1]}
        if len(bodies) > 2:
            low, high = band(bodies, self.factual.glucose, self.step_min)
            series |= {"glucose_low": low[: steps + 1], "glucose_high": high[: steps + 1]}
        rows = self.start + np.arange(steps + 1)
        gaps = np.isnan(self.imputed.glucose[rows]) & (rows < self.imputed.episode.steps)
        shown = {name: np.where(gaps, np.nan, row) for name, row in series.items()}
        added = {} if trace.reactions is None else {"reactions": trace.reactions[index, :steps]}
        delivered = dose(parts + added.get("reactions", 0), self.step_min)
        return {"actions": delivered, **shown, "parts": parts, **added}

    def details(self, trace: Trace, actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        patient, own = self.factual.patient, Trace(trace.bodies[[index]], trace.sensor[[index]])
        decided = self._decided(actions[index])
        details = {
            "after": self.after,
            "safe": bool(self.guard.headroom(own.bodies).min() >= 0),
            "patient": {"name": patient.label, **patient.summary()},
            "drop_mgdl_per_u": float(self.factual.responses[0].max()),
            "added_u": float((dose(decided, self.step_min) - self.factual.doses).sum() * self.step_min),
        }
        if self.question.kind == "explain" and (self.question.max_edits or self.imputed.pen_step_u):
            edits = edits_between(self.recorded, decided, governed == FREE)
            edits = [edit for edit in edits if edit.part != BASAL or not self.imputed.episode.on_pens]
            details["shares"] = shares(
                edits, self.recorded[: self.horizon], actions[index, : self.horizon], self._gains
            )
        return details

    def _gains(self, actions: Array) -> Array:
        """Of actions as they stand, with no rule."""
        simulator = GlucoseSimulator(self.factual, self.factual.everyone[:1], self.horizon, self.reacting)
        simulator.reset(len(actions))
        simulator.step(actions)
        return self._worth(simulator.trace())

    def reason(self, refused: Collection[str]) -> str | None:
        if self.low:
            could = self._eases(rollout(self, self.project(0 * self.unchanged())).trace, self.low)[0]
            safely = " without more risk afterwards" * bool(could)
            within = " within your rules and limits" * bool(self.limited or self.question.rules)
            return (
                f"Nothing worth changing: insulin in this window could not have eased the low at "
                f"{self.imputed.clock(self.start + self.low[0])}{within}{safely}."
            )
        if "guard" in refused:
            cap = f", or add more than {self.max_added_u:.1f} U" if np.isfinite(self.max_added_u) else ""
            lead = "Nothing worth changing" if "slight" in refused else "Nothing better within your rules"
            lowest = self.imputed.clock(self.start + int(self.factual.glucose.argmin()))
            late = f" Glucose is lowest at {lowest}, after the hours shown."
            late *= bool(self.factual.glucose.argmin() > self.horizon)
            return f"{lead}: the changes that help would cause a new or deeper low{cap}.{late}"
        if "slight" in refused:
            return "Nothing worth changing: the changes that safely help would barely move glucose."
        if self.practical and not np.any(self.space.high > self.space.doses):
            return (
                "Nothing worth changing: less insulin does not help, and nothing called for more at the time."
            )
        return None
