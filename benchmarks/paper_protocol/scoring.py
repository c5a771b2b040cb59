"""The engine's answers on a window, each scored by the protocol's own replay."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from otherwise.engine import Explanation, explain
from otherwise.engine.arrays import Array
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.explanation import Answer

from .diabetes import DiabetesWindow
from .setting import VARIANTS, Setting
from .window import Result, Window

IMPROVED = 0.1
ROLLOUTS = 10  # the paper makes ten a window; ours are points of the frontier
NARROWINGS = 3

Row = dict[str, Any]


def chosen(results: Sequence[Result]) -> Result:
    """The paper's choice: the positive rollout of least distance or, without any, the best."""
    positive = [result for result in results if result.gain > 0]
    if positive:
        return min(positive, key=lambda result: (result.distance, -result.gain))
    return max(results, key=lambda result: result.gain)


def scored(setting: Setting, window: Window, results: Sequence[Result]) -> Row:
    """`advantage` is NaN where rho_adv leaves the window out."""
    ours, baseline = chosen(results), setting.baseline.get(window.name, Result(0, 0))
    compared = all(result.gain > 0 and result.distance > 0 for result in (ours, baseline))
    ahead = ours.gain / ours.distance > baseline.gain / baseline.distance if compared else np.nan
    best = max(result.gain for result in results)
    return {"positive": best > 0, "improved": best >= IMPROVED, "advantage": float(ahead), "best_gain": best}


class Examiner:
    def __init__(self, setting: Setting, window: Window, policy: Policy) -> None:
        self.setting, self.window = setting, window
        self.ask = partial(
            explain,
            window.world,
            window.bounds,
            policy=policy,
            agent=setting.agent,
            after="recorded",
            **window.settings,
        )

    def rows(self) -> dict[str, Row]:
        rows = {variant: self._row(variant) for variant in VARIANTS}
        rows["P1, policy alone"] = self._row("P1", policy_only=True)
        if isinstance(self.window, DiabetesWindow):
            rows["P1, guarded"] = self._row("P1", guard=True)
        # Nothing may change within a distance of 0, so this takes unchanged actions through the engine.
        rows["control"] = self._row("P1", max_distance=0, policy_only=True)
        return rows

    def _row(self, variant: str, **question: Any) -> Row:
        window, explanation = self.window, self.ask(self.setting.rules(variant), **question)
        others = [answer for answer in explanation.frontier if answer is not explanation.answer]
        answers = [explanation.answer, *others[-1:], *others[:-1]][:ROLLOUTS]
        plans = [self._actions(answer) for answer in answers]
        results = [window.replay(plan) for plan in plans]
        row = scored(self.setting, window, results) | {
            "default_improved": results[0].gain >= IMPROVED,
            "default_gain": results[0].gain,
            "default_distance": results[0].distance,
            "default_actions": plans[0],
            "seconds": explanation.seconds,
            "replay_error": max(abs(a.gain - r.gain) for a, r in zip(answers, results, strict=True)),
            "breaches": sum(not self._allowed(plan, variant, question.get("guard", False)) for plan in plans),
        }
        if isinstance(window, DiabetesWindow):
            row["new_low"] = explanation.found and window.deepens_a_low(plans[0])
        elif variant == "P1" and not question and window.name in self.setting.authors:
            row |= self._against(self.setting.authors[window.name], explanation)
        return row

    def _actions(self, answer: Answer) -> Array:
        return answer.tail["actions"][: len(self.window.actions)].reshape(-1, self.window.actions.shape[1])

    def _allowed(self, actions: Array, variant: str, guarded: bool) -> bool:
        window, (low, high) = self.window, self.window.span
        if actions.min() < low or actions.max() > high + 1e-9:
            return False
        if variant == "P2-base":
            return window.obeys(actions, self.setting.pilot)
        if variant == "P2-fixed":
            return window.obeys(actions, lambda _: np.array(window.fixed.split(","), float))
        return not (guarded and window.deepens_a_low(actions))

    def _against(self, theirs: Result, explanation: Explanation) -> Row:
        """Our gain within their distance, and our least distance to their gain; infinite if never reached."""
        if theirs.gain < IMPROVED:
            return {}
        within = self.ask(max_distance=theirs.distance)
        ours = self.window.replay(self._actions(within.answer))
        answers = [*explanation.frontier, *within.frontier]
        for _ in range(NARROWINGS):
            enough = [(a.gain, a.distance) for a in answers if a.gain >= theirs.gain]
            if enough:
                above = min(enough, key=lambda point: point[1])
                below = max([(0, 0), *((a.gain, a.distance) for a in answers if a.gain < theirs.gain)])
                budget = np.interp(theirs.gain, *zip(below, above, strict=True))
                answers += self.ask(max_distance=float(budget)).frontier
        replayed = (self.window.replay(self._actions(a)) for a in sorted(answers, key=lambda a: a.distance))
        return {
            "their_gain": theirs.gain,
            "their_distance": theirs.distance,
            "gain_within_theirs": ours.gain if ours.distance <= theirs.distance + 1e-6 else 0.0,
            "distance_to_theirs": next((r.distance for r in replayed if r.gain >= theirs.gain), np.inf),
        }
