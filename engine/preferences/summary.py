"""Preferences and the outcomes of interventions, as JSON and as text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.adequacy import misfit
from otherwise.engine.preferences.interventions import Intervention
from otherwise.engine.preferences.outcomes import Outcome, Undetermined
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.problem import Problem, position
from otherwise.engine.preferences.recovery import AMPLE_INDIVIDUALS, Preferences, most_segments
from otherwise.engine.preferences.styles import Rate, Style, situations, styles

Outcomes = Sequence[tuple[Intervention, Outcome | Undetermined]]

MOST_NAMED = 8  # of a segment's members
BINNED = (
    "This is the binned model's answer, and no forecast. Tried on virtual people who really adapt, it was "
    "mostly further off than assuming that they keep their habits, and it understated changes in welfare."
)
ASSOCIATIONS = "Results go with a style; they need not come from it."


def as_object(preferences: Preferences, outcomes: Outcomes = ()) -> dict[str, Any]:
    panel = preferences.panel
    return _plain(
        {
            "method": preferences.method,
            "styles": [asdict(style) for style in styles(preferences)],
            "situations": [asdict(situation) for situation in situations(preferences)],
            "why_so_many": why_so_many(preferences),
            "misfit": misfit(preferences),
            "reward": preferences.reward,
            "shares": preferences.shares,
            "seconds": preferences.seconds,
            "converged": preferences.converged,
            "policy": preferences.policy,
            "states": panel.problem.state_names,
            "actions": panel.problem.action_names,
            "unvisited_states": np.flatnonzero(panel.visits == 0),
            "visits": preferences.visits,
            "transitions_estimated": panel.transitions_estimated,
            "left_out": panel.left_out,
            "ids": panel.ids,
            "membership": preferences.membership,
            "log_likelihood": preferences.mixture.log_likelihoods.sum(),
            "held_out_log_likelihood": {str(k): score for k, score in preferences.held_out.items()},
            "intervals": {"reward": preferences.reward_interval, "shares": preferences.shares_interval},
            "warning": BINNED if outcomes and panel.bins else None,
            "interventions": [
                _plain(_asked(change, panel.problem) | _outcome(outcome)) for change, outcome in outcomes
            ],
        }
    )


def as_text(preferences: Preferences, outcomes: Outcomes = ()) -> str:
    problem = preferences.panel.problem
    lines = [f"{preferences.method}, {preferences.seconds:.2f} s. {describe(preferences)}"]
    if preferences.panel.left_out:
        lines.append(omissions(preferences.panel))
    lines.append(why_so_many(preferences))
    found = styles(preferences)
    for k, style in enumerate(found):
        lines += ["", title(found, k), f"  {style.sentence}", f"  {membership(preferences, style, k)}"]
        lines += [f"  {name}: {share:.0%}" for name, share in style.results.items()]
    if preferences.panel.results and len(found) > 1:
        lines.append(ASSOCIATIONS)
    for situation in situations(preferences):
        lines += ["", situation.question]
        lines += [f"  {title(found, k)}: {spelled_rate(rate)}" for k, rate in enumerate(situation.rates)]
    if not outcomes and (reason := misfit(preferences)):
        lines += ["", reason]
    if outcomes and preferences.panel.bins:
        lines += ["", BINNED]
    for change, outcome in outcomes:
        lines += ["", f"Type {change.kind}:"]
        if isinstance(outcome, Undetermined):
            lines.append(f"  {outcome.reason}")
            continue
        for k, (before, after) in enumerate(
            zip(outcome.before.action_shares, outcome.after.action_shares, strict=True)
        ):
            figures = "; ".join(f"{label.lower()} {text}" for label, text in headline(outcome, k).items())
            moves = zip(problem.action_names, before, after, strict=True)
            lines.append(f"  {title(found, k)}: {figures}")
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
    if not preferences.converged:
        sentences.append("The fit was still moving when it stopped; the data may hold fewer segments.")
    return " ".join(sentences)


def why_so_many(preferences: Preferences) -> str:
    segments, individuals = len(preferences.shares), len(preferences.panel.ids)
    count = f"{segments} segment{'s' * (segments > 1)}"
    if most_segments(individuals) == 1:
        return f"{count}: it takes at least 4 individuals to tell two apart, and the data has {individuals}."
    if not preferences.held_out:
        return f"{count}, as you asked."
    tried = "the choices of individuals left out of the fit"
    if segments == 1:
        why = f"{count}: a second did not predict {tried} clearly better."
    else:
        more = (
            f"{segments + 1} add nothing clear"
            if segments + 1 in preferences.held_out
            else "are the most allowed"
        )
        why = f"{count} predict {tried} clearly better than {segments - 1}, and {more}."
    return why + f" Among {individuals} individuals, only large differences show." * (
        individuals < AMPLE_INDIVIDUALS
    )


def title(found: Sequence[Style], segment: int) -> str:
    return f"{segment + 1}. " * (len(found) > 1) + found[segment].name


def membership(preferences: Preferences, style: Style, segment: int) -> str:
    members, everyone = style.members, len(preferences.panel.ids)
    counted = f"{len(members):,} of {everyone:,} individuals"
    if preferences.draws and len(preferences.shares) > 1:
        counted += (
            f", a share of {with_interval(preferences.shares, preferences.shares_interval, segment, '.0%')}"
        )
    others = f" and {len(members) - MOST_NAMED:,} more" * (len(members) > MOST_NAMED)
    return f"{counted}: {'; '.join(members[:MOST_NAMED]) or 'none'}{others}."


def spelled_rate(rate: Rate | None) -> str:
    return (
        f"{rate.share:.0%} ({rate.low:.0%} to {rate.high:.0%}), {rate.counted}"
        if rate
        else "too seldom there"
    )


def omissions(panel: Panel) -> str:
    return f"Left out, since {panel.bins and panel.bins.UNUSABLE}: {'; '.join(panel.left_out)}."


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


def _asked(change: Intervention, problem: Problem) -> dict[str, Any]:
    """Its type, and its numbers and actions. Whole tables are left out."""
    fields = {name: value for name, value in vars(change).items() if np.ndim(value) == 0}
    for name in ("action", "instead"):
        if fields.get(name) is not None:
            fields[name] = problem.action_names[
                position(problem.name, "action", fields[name], problem.action_names)
            ]
    return {"type": change.kind, "change": fields}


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
