"""A review and the next visit in words and tables, the same on the page, on paper and in a terminal."""

from collections.abc import Mapping

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.wording import Line, capitalised
from otherwise.engine.worlds.glucose.clinic.consensus import dates_read
from otherwise.engine.worlds.glucose.clinic.events import LOW_TARGET_PERCENT
from otherwise.engine.worlds.glucose.clinic.tables import Table, percent
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.review.causes import Causes, Count
from otherwise.engine.worlds.glucose.review.changes import MEALS, Change, Kind
from otherwise.engine.worlds.glucose.review.result import Estimate, Figure, Review
from otherwise.engine.worlds.glucose.review.search import Check
from otherwise.engine.worlds.glucose.review.slips import Cause
from otherwise.engine.worlds.glucose.review.therapy import Therapy, clock
from otherwise.engine.worlds.glucose.review.visits import Comparison, FollowUp
from otherwise.engine.worlds.glucose.spelling import duration, spelled

NAMES: dict[Kind, str] = {
    "basal": "Basal",
    "long_acting": "Long-acting dose",
    "meal_insulin": "Carb ratio",
    "correction_insulin": "Correction factor",
    "meal_timing": "Bolus timing",
}
SOURCES = {"read": "read from the export", "inferred": "inferred from the doses", "given": "as you gave it"}
PLAINLY = {
    Cause.MISSED_BOLUS: "A meal was eaten with no insulin logged for it.",
    Cause.LATE_BOLUS: "The insulin came well after the meal began.",
    Cause.UNDERDOSED: "The insulin came on time, but was too little for the meal.",
    Cause.OVERDOSED: "A low followed a meal's insulin.",
    Cause.STACKED: "A correction came while the last dose was still working, and a low followed.",
    Cause.OVERTREATED: "More was eaten for a low than it needed, and a high followed.",
    Cause.MISSED_LONG_ACTING: "No long-acting dose was logged, and a high followed.",
    Cause.NIGHT_DRIFT: "Glucose left the range at night, hours after the last meal.",
}
RANGE_TARGET_PERCENT, NOTABLE_POINTS = 70, 0.5


def period(episode: GlucoseEpisode) -> str:
    first, last = episode.times[[0, -1]]
    return f"{spelled(first, '%d %b')} to {spelled(last, '%d %b %Y')}"


def title(change: Change) -> str:
    name, (first, last) = NAMES[change.kind], change.span
    if not (last - first) % 24:
        return name + {"basal": ", all day", "meal_insulin": ", all meals", "meal_timing": ", all meals"}.get(
            change.kind, ""
        )
    meals = [meal for meal, span in MEALS.items() if (span[0] - first) % 24 < (last - first) % 24]
    whole = {first, last} <= {span[0] for span in MEALS.values()} and change.kind != "basal"
    return f"{name}, {' and '.join(meals) if whole else f'{clock(first)} to {clock(last)}'}"


def amount(change: Change) -> str:
    if change.kind == "meal_timing":
        return f"{change.minutes_earlier:g} min earlier"
    return f"{abs(change.scale - 1):.0%} {'more' if change.scale > 1 else 'less'} insulin"


def values(change: Change, therapy: Therapy, unit: Unit = MGDL) -> list[str]:
    """The new and the old, for each stretch of the change's hours. Empty where the old is not known."""
    stretches = therapy[change.kind].rewritten(change, unit) if change.kind in therapy else []

    def told(old: float, new: float) -> str:
        if change.kind == "correction_insulin":
            return f"1 U for {unit.text(new)}, in place of {unit.number(old)}"
        form = {"basal": "{:g} U/h", "long_acting": "{:g} U", "meal_insulin": "1 U for {:g} g"}[change.kind]
        return f"{form.format(new)}, {'as now' if new == old else f'in place of {old:g}'}"

    return [f"from {clock(hour)}: " * (len(stretches) > 1) + told(old, new) for hour, old, new in stretches]


def sentence(change: Change, therapy: Therapy, unit: Unit = MGDL) -> str:
    told = "; ".join(values(change, therapy, unit))
    return f"{title(change)}: {amount(change)}" + f" ({told})" * bool(told) + "."


def support(check: Check) -> str:
    days = f"{check.days_helped} of {check.days} days"
    return f"Helps on {days}, and in {check.bodies_helped:.0%} of the twin's plausible bodies."


def lines(review: Review, unit: Unit = MGDL) -> list[Line]:
    if review.reason:
        return [(review.reason, "plain")]
    in_range, low = review.figures["in_range_percent"], review.figures["low_percent"]
    days, rules = len(dates_read(review.episode)), review.question.rules
    stands = f"{percent(in_range.before)} in range and {percent(low.before)} low"
    if not review.changes and not rules:
        if review.question.changes is not None:
            return [(f"With no change, these {days} days stay {stands}.", "plain")]
        if in_range.before > RANGE_TARGET_PERCENT and low.before < LOW_TARGET_PERCENT:
            return [
                (
                    f"These settings are about right: {stands}, and no change holds up across the days.",
                    "answer",
                )
            ]
        return [
            (f"These {days} days were {stands}, but no change of settings holds up across them.", "plain")
        ]
    count = len(review.changes)
    means = [f"{count} change{'s' * (count > 1)}"] * bool(count) + ["your rules"] * bool(rules)
    said: list[Line] = [
        (
            f"With {' and '.join(means)}, these {days} days would have been "
            f"{percent(in_range.after)} in range and {percent(low.after)} low, "
            f"in place of {percent(in_range.before)} and {percent(low.before)}.",
            "answer",
        )
    ]
    if low.after > low.before + NOTABLE_POINTS or low.high > low.before + 4 * NOTABLE_POINTS:
        more = "adds" if low.after > low.before + NOTABLE_POINTS else "may add"
        worst = f"at worst {percent(low.high)} of the day in all"
        said.append((f"This {more} time under {unit.text(70)}: {worst}.", "warning"))
    if review.more_treated > NOTABLE_POINTS:
        said.append((f"It would take {review.more_treated:.1f} more treatments of a low a day.", "warning"))
    if (most_u := review.question.settings.max_added_u) is not None and review.more_insulin_u > most_u + 0.05:
        said.append((f"This adds {review.more_insulin_u:.1f} U a day, which is over your limit.", "warning"))
    return said


def notes(review: Review) -> list[str]:
    said = [
        f"The {NAMES[kind].lower()} is not offered: this closed loop does not use it."
        for kind in review.unoffered
    ]
    if (
        review.looping
        and not review.episode.device
        and any(change.kind == "basal" for change in review.changes)
    ):
        said.append(
            "The pump is a closed loop of unknown make. Some ignore the basal schedule in automatic mode."
        )
    if review.question.rules:
        said.append("Your rules hold in the replay, but each change had to earn its place without them.")
    if review.changes:
        said.append(
            "A twin fitted to these days replays them with the same meals, pump and person reacting. "
            "Ranges cover the twin's doubt and the luck of the days."
        )
    return said


def _names(unit: Unit) -> dict[Figure, str]:
    return {
        "in_range_percent": "In range",
        "low_percent": f"Under {unit.number(70)}",
        "very_low_percent": f"Under {unit.number(54)}",
        "high_percent": f"Over {unit.number(180)}",
        "mean_mgdl": f"Mean, {unit.name}",
    }


def _number(name: Figure, value: float, unit: Unit) -> str:
    return unit.number(value) if name == "mean_mgdl" else percent(value)


def _range(name: Figure, estimate: Estimate, unit: Unit) -> str:
    return f"{_number(name, estimate.low, unit).rstrip('%')}–{_number(name, estimate.high, unit)}"


def figures_table(review: Review, unit: Unit = MGDL) -> Table:
    def row(name: Figure, own: Estimate) -> dict[str, str]:
        changed = {"Changed": _number(name, own.after, unit), "Range": _range(name, own, unit)}
        return {"Recorded": _number(name, own.before, unit)} | (
            changed if review.changes or review.question.rules else {}
        )

    return {_names(unit)[name]: row(name, own) for name, own in review.figures.items()}


def difference_table(
    figures: Mapping[Figure, Estimate], columns: tuple[str, str], unit: Unit = MGDL
) -> Table:
    def row(name: Figure, own: Estimate) -> dict[str, str]:
        verdict = (
            "could be chance" if own.could_be_chance else "higher" if own.after > own.before else "lower"
        )
        numbers = (_number(name, value, unit) for value in (own.before, own.after))
        return dict(zip(columns, numbers, strict=True)) | {"The difference": verdict}

    return {_names(unit)[name]: row(name, own) for name, own in figures.items()}


def follow_up_table(follow_up: FollowUp, unit: Unit = MGDL) -> Table:
    table = difference_table(follow_up.figures, ("Then", "Since"), unit)
    return {
        text: {
            "Then": table[text]["Then"],
            "Predicted": f"{_number(name, own.after, unit)} ({_range(name, own, unit)})",
        }
        | dict(table[text])
        for name, text in _names(unit).items()
        for own in [follow_up.saved.figures[name]]
    }


def followed(follow_up: FollowUp) -> list[str]:
    def verdict(made: float) -> str:
        if np.isnan(made):
            return "The doses cannot show whether it was made"
        return (
            "The doses show it"
            if made >= 0.65
            else "The doses show part of it"
            if made >= 0.35
            else "The doses do not show it"
        )

    return [f"{title(change)}: {amount(change)}. {verdict(made)}." for change, made in follow_up.made.items()]


def outcome(figures: Mapping[Figure, Estimate]) -> str:
    def moved(name: str, own: Estimate) -> str:
        before, after = percent(own.before), percent(own.after)
        if before == after:
            return f"{name} stayed at {after}"
        return f"{name} went from {before} to {after}" + " (which could be chance)" * own.could_be_chance

    in_range, low = figures["in_range_percent"], figures["low_percent"]
    return f"{moved('Time in range', in_range)}, and {moved('time low', low)}."


def counted(count: Count) -> str:
    lows = sum(case.event.kind == "low" for case in count.cases)
    kinds = [
        f"{n} {kind}{'s' * (n > 1)}" for kind, n in (("low", lows), ("high", len(count.cases) - lows)) if n
    ]
    when = f"{'often around' if len(count.cases) > 2 else 'around'} {clock(round(count.usual_hour) % 24)}"
    return f"{' and '.join(kinds)}, {when}"


def saved(count: Count) -> str:
    return (
        f"{duration(60 * count.hours_saved)} out of range"
        if count.hours_saved < 2
        else f"{count.hours_saved:.0f} h out of range"
    )


def unexplained(causes: Causes) -> str:
    left = len(causes.unexplained)
    total = len(causes.unexplained) + sum(len(count.cases) for count in causes.counts)
    if not total:
        return "No low or high lasts 15 minutes."
    return f"For {left} of the {total} lows and highs the data shows no single cause." if left else ""


def causes_table(comparison: Comparison, columns: tuple[str, str]) -> Table:
    """Each count is for a week."""
    weekly = [
        {capitalised(count.cause): 7 * len(count.cases) / days for count in own.counts}
        | {"No single cause": 7 * len(own.unexplained) / days}
        if own
        else {}
        for own, days in zip(comparison.causes, map(len, map(dates_read, comparison.episodes)), strict=True)
    ]
    names = [
        name for name in (*map(capitalised, Cause), "No single cause") if any(name in own for own in weekly)
    ]
    return {
        name: {
            column: f"{own.get(name, 0):.1f}" if own else "unknown"
            for column, own in zip(columns, weekly, strict=True)
        }
        for name in names
    }
