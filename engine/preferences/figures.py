"""Rewards and policies as heat maps, and shares of choices as bars."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.figures.parts import (
    Spec,
    bars,
    figure,
    heat_map,
    line,
    margin,
    row_labels,
    tint,
    words,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL
from otherwise.engine.preferences.outcomes import Outcome
from otherwise.engine.preferences.problem import titles
from otherwise.engine.preferences.recovery import FEWEST_CHOICES, Preferences
from otherwise.engine.preferences.styles import Situation
from otherwise.engine.preferences.summary import spelled_rate

MOST_STATES, MOST_ACTIONS = 40, 12  # of more, the commonest are drawn


def policy_map(found: Preferences, segment: int) -> Spec:
    policy = found.policy[segment]
    texts = _spelled(policy, ".0%")
    return _map("How often each action is chosen", found, segment, policy, texts, texts)


def reward_map(found: Preferences, segment: int) -> Spec:
    """All segments share a colour scale."""
    reward, interval = found.reward[segment], found.reward_interval
    limit = max(np.percentile(abs(found.reward[found.visits > 0]), 98), 1e-9)
    tips = texts = _spelled(reward, "z.2f")
    if interval is not None:
        low, high = _spelled(interval[:, segment], "z.2f")
        tips = texts + " (95%: " + low + " to " + high + ")"
    return _map("What each action is worth", found, segment, reward / limit, texts, tips)


def response_map(found: Preferences, outcome: Outcome, segment: int) -> Spec:
    before, after = outcome.before.policy[segment], outcome.after.policy[segment]
    texts = _spelled(after, ".0%")
    tips = _spelled(before, ".0%") + " before, " + texts + " after"
    return _map(
        "How often each action is chosen after the change", found, segment, 3 * (after - before), texts, tips
    )


def shares_figure(found: Preferences, outcome: Outcome, segment: int) -> Spec:
    """How often each action is taken, with 95% intervals where there was a bootstrap."""
    before, after = outcome.before.action_shares[segment], outcome.after.action_shares[segment]
    drawn, traces = _commonest(before + after, MOST_ACTIONS), []
    for name, shares, colour, rise in (
        ("before", before, ORIGINAL, 0.2),
        ("after", after, COUNTERFACTUAL, -0.2),
    ):
        interval = outcome.intervals[f"action_shares_{name}"]
        ends = np.stack([shares, shares]) if interval is None else interval[:, segment]
        labels = [f"{share:.1%} {name}" for share in shares[drawn]]
        traces += _share_bars(shares[drawn], ends[:, drawn], labels, colour, rise, 0.36)
    names = np.array(titles("Action", found.panel.problem.action_names))[drawn].tolist()
    return _share_figure("The share of each action, before and after", names, traces, 36, 90)


def situation_figure(situation: Situation, names: Sequence[str]) -> Spec:
    """A bar for each segment, with its interval and its counts."""
    rates = situation.rates
    shares, *ends = np.array([(rate.share, rate.low, rate.high) if rate else (0, 0, 0) for rate in rates]).T
    labels = [spelled_rate(rate) for rate in rates]
    traces = _share_bars(shares, np.array(ends), labels, COUNTERFACTUAL, 0, 0.7)
    return _share_figure("How often each segment chooses this", names, traces, 22, 240)


def _share_bars(
    shares: Array, ends: Array, labels: Sequence[str], colour: str, rise: float, thick: float
) -> list[Spec]:
    y = rise - np.arange(len(shares))
    whiskers = np.vstack([ends, np.full(len(y), np.nan)]).T.ravel()
    return [
        bars(0, shares, thick, tint(colour, 0.55), y - thick / 2),
        line(whiskers, y.repeat(3), "currentColor", 1.5),
        words(np.fmax(shares, ends[1]), y, labels, "middle right"),
    ]


def _share_figure(description: str, rows: Sequence[str], traces: list[Spec], row_px: int, right: int) -> Spec:
    yaxis, left = row_labels(rows)
    return figure(
        description,
        traces,
        xaxis={"range": [0, 1]},
        yaxis=yaxis,
        height=row_px * len(rows),
        margin=margin(left, right, 0, 0),
        minreducedwidth=60,
    )


def _map(
    description: str, found: Preferences, segment: int, shades: Array, texts: NDArray, tips: NDArray
) -> Spec:
    """A row is blank where this segment chose too seldom for the data to outweigh the prior."""
    problem, visits = found.panel.problem, found.visits[segment]
    taken = found.panel.counts.sum(0).reshape(shades.shape)
    states = [state for state in _commonest(taken.sum(1), MOST_STATES) if problem.live[state]]
    actions = _commonest(taken.sum(0), MOST_ACTIONS)
    if len(states) < problem.live.sum() or len(actions) < problem.actions:
        description += f", for the {len(states)} commonest states and {len(actions)} actions"
    rows = np.array(titles("State", problem.state_names))[states].tolist()
    columns = np.array(titles("Action", problem.action_names))[actions].tolist()
    cells = np.ix_(states, actions)
    shades = np.where(visits[:, None] < FEWEST_CHOICES, np.nan, shades)
    tips = tips + ", from " + _spelled(visits[:, None], ",") + " choices"
    drawn = heat_map(description, rows, columns, shades[cells], texts[cells], tips[cells])
    blank = np.flatnonzero(visits[states] < FEWEST_CHOICES)
    why = [f"too few choices: {count}" if count else "never visited" for count in visits[states][blank]]
    drawn["data"].append(
        words(np.full(len(blank), -0.5), -blank, why, "middle right") | {"showlegend": False}
    )
    return drawn


def _commonest(counts: NDArray, most: int) -> Indices:
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _spelled(values: NDArray, form: str) -> NDArray:
    return np.vectorize(lambda value: format(value, form).replace("-", "−"), [object])(values)
