"""Preferences and the outcomes of interventions, as JSON and as text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.outcomes import Outcome, Undetermined
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.recovery import Preferences
from otherwise.engine.preferences.solving import action_shares

Outcomes = Sequence[tuple[str, Outcome | Undetermined]]  # each with its intervention's type


def as_object(preferences: Preferences, outcomes: Outcomes = ()) -> dict[str, Any]:
    panel = preferences.panel
    return _plain(
        {
            "method": preferences.method,
            "reward": preferences.reward,
            "shares": preferences.shares,
            "seconds": preferences.seconds,
            "converged": preferences.converged,
            "policy": preferences.policy,
            "states": panel.problem.state_names,
            "actions": panel.problem.action_names,
            "unvisited_states": np.flatnonzero(panel.visits == 0),
            "transitions_estimated": panel.transitions_estimated,
            "left_out": panel.left_out,
            "ids": panel.ids,
            "membership": preferences.membership,
            "log_likelihood": preferences.mixture.log_likelihoods.sum(),
            "held_out_log_likelihood": {str(k): score for k, score in preferences.held_out.items()},
            "intervals": {"reward": preferences.reward_interval, "shares": preferences.shares_interval},
            "interventions": [_plain({"type": kind, **_outcome(outcome)}) for kind, outcome in outcomes],
        }
    )


def as_text(preferences: Preferences, outcomes: Outcomes = ()) -> str:
    problem = preferences.panel.problem
    lines = [f"{preferences.method}, {preferences.seconds:.2f} s. {describe(preferences)}"]
    if preferences.panel.left_out:
        lines.append(omissions(preferences.panel))
    for k, policy in enumerate(preferences.policy):
        habits = zip(problem.action_names, action_shares(problem, policy), strict=True)
        size = with_interval(preferences.shares, preferences.shares_interval, k, ".0%")
        lines.append(
            f"Segment {k + 1}: {size} of individuals. Actions: "
            + ", ".join(f"{a}: {s:.0%}" for a, s in habits)
        )
    for kind, outcome in outcomes:
        lines.append(f"Type {kind}:")
        if isinstance(outcome, Undetermined):
            lines.append(f"  {outcome.reason}")
            continue
        for k, (before, after) in enumerate(
            zip(outcome.before.action_shares, outcome.after.action_shares, strict=True)
        ):
            figures = "; ".join(f"{label.lower()} {text}" for label, text in headline(outcome, k).items())
            moves = zip(problem.action_names, before, after, strict=True)
            lines.append(f"  Segment {k + 1}: {figures}")
            lines.append("    " + ", ".join(f"{name}: {old:.0%} -> {new:.0%}" for name, old, new in moves))
    return "\n".join(lines)


def describe(preferences: Preferences) -> str:
    """What was fitted, in words that quote nothing from the user's files."""
    panel = preferences.panel
    unvisited = np.count_nonzero(panel.unvisited)
    sentences = [
        f"Individuals: {len(panel.ids):,}. Choices: {len(panel.choices.state):,}.",
        f"States: {panel.problem.states:,}"
        + (f", of which never visited: {unvisited:,}." if unvisited else "."),
    ]
    if panel.transitions_estimated:
        sentences.append("The transitions are estimated from these choices.")
    if preferences.held_out:
        sentences.append(f"Segments suggested by held-out likelihood: {len(preferences.shares)}.")
    if not preferences.converged:
        sentences.append("The fit was still moving when it stopped; the data may hold fewer segments.")
    return " ".join(sentences)


def omissions(panel: Panel) -> str:
    return f"Left out, since no hour has glucose, basal and boluses all known: {'; '.join(panel.left_out)}."


def headline(outcome: Outcome, segment: int) -> dict[str, str]:
    """One segment's figures, by their labels."""
    intervals = outcome.intervals
    figures = {
        "Change in welfare": with_interval(
            outcome.welfare_change, intervals["welfare_change"], segment, "+z.2f"
        ),
        "Policy distance": with_interval(
            outcome.policy_distance, intervals["policy_distance"], segment, ".3f"
        ),
    }
    if outcome.regret:
        figures["Regret, re-solved"] = f"{outcome.regret.resolved[segment]:z,.4f}"
        figures["Regret, old policy frozen"] = f"{outcome.regret.frozen[segment]:z,.4f}"
    return figures


def with_interval(values: Array, interval: Array | None, segment: int, style: str) -> str:
    text = format(values[segment], style)
    return (
        text
        if interval is None
        else f"{text} ({interval[0, segment]:{style}} to {interval[1, segment]:{style}})"
    )


def _outcome(outcome: Outcome | Undetermined) -> dict[str, Any]:
    if isinstance(outcome, Undetermined):
        return {"determined": False, "reason": outcome.reason}
    return {
        "determined": True,
        "policy": outcome.after.policy,
        "value": outcome.after.value,
        "welfare_change": outcome.welfare_change,
        "policy_distance": outcome.policy_distance,
        "action_shares_before": outcome.before.action_shares,
        "action_shares_after": outcome.after.action_shares,
        "intervals": outcome.intervals,
        "regret": outcome.regret and asdict(outcome.regret),
    }


def _plain(value: Any) -> Any:
    """With lists for arrays, as JSON needs them."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
