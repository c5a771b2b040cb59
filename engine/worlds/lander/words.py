"""What changed and what came of it, in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from otherwise.engine import wording
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.chance import Luck
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import FREE, LIMITED, Explanation
from otherwise.engine.question import Question
from otherwise.engine.wording import at_steps, figure
from otherwise.engine.worlds.lander.flight import RANKS, SAME_RETURN, Result, fuel_burnt
from otherwise.engine.worlds.lander.physics import throttles
from otherwise.engine.worlds.lander.settings import Settings

ENGINES = ("main", "left", "right")
MOST_NAMED = 2
SOURCES = {
    "position": ("being nearer the pad", "being farther from the pad"),
    "speed": ("lower speed", "higher speed"),
    "tilt": ("less tilt", "more tilt"),
    "fuel": ("less fuel", "more fuel"),
    "touchdown": ("the touchdown", "the touchdown"),
    "softness": ("the softer touchdown", "the harder touchdown"),
}
FATES = {
    "landed": "lands on the pad",
    "landed off the pad": "lands beside the pad",
    "crashed": "crashes",
    "flew out of bounds": "flies out of bounds",
    "unfinished": "is not yet at rest",
}
PILOTS = {
    "recorded": "the recorded actions",
    "agent": "the agent",
    "autopilot": "the autopilot",
    "follower": "a pilot that follows the recorded path",
}
SETTINGS = {
    "goal": "the paper's goal: the window's return alone",
    "fuel_price": "fuel at {:g} times its price",
    "touchdown_speed": "a touchdown at a speed of at most {:g}",
    "gravity": "gravity {:g}",
    "wind_power": "wind {:g}",
    "turbulence_power": "turbulence {:g}",
    "dead_engine": "dead side engine: {}",
    "thrust_limit": "main thrust at most {:.0%}",
}
ARMS = ("original", "counterfactual")


def in_force(question: Question, unit: Unit = MGDL) -> Iterator[tuple[str, Question]]:
    changed = Settings(**question.settings).model_dump(exclude_defaults=True)
    told = wording.in_force(question, {name: SETTINGS[name].format(value) for name, value in changed.items()})
    yield from (
        (text.replace("Your agent", "Agent", 1) if text.startswith("Your") else text, rest)
        for text, rest in told
    )
    if question.after == "recorded" and question.kind != "rescue" and not in_window(question):
        yield "After the window, the recorded actions", question.but(after=None)


def in_window(question: Question) -> bool:
    """Whether the gain covers the window alone."""
    return question.kind != "rescue" and question.settings.get("goal") == "paper"


def pilot(explanation: Explanation) -> str:
    """Who flew on, of the controllers."""
    return explanation.answer.details.get("after", "recorded")


def changed_steps(explanation: Explanation) -> Indices:
    """Those of the change itself, which the words count and the player marks; and none that react to it."""
    details, start = explanation.answer.details, explanation.window[0]
    if "holds" in details:
        steps = [step for hold in details["holds"] for step in range(*hold["window"])]
        return np.intersect1d(np.array(steps, int), np.arange(len(explanation.answer.tail["actions"])))
    return start + np.flatnonzero(_more(explanation).any(axis=1))


def luck_of(explanation: Explanation) -> Luck | None:
    found = explanation.answer.details.get("luck")
    return found and Luck(tuple(found["steps"]), tuple(found["chances"]))


def luck_sentence(luck: Luck) -> str:
    return luck.sentence("lands", "flights")


def summary(explanation: Explanation) -> str:
    return " ".join(text for text, _ in lines(explanation))


def lines(explanation: Explanation, unit: Unit = MGDL, luck: Luck | None = None) -> list[wording.Line]:
    """The answer, what it would hide, and how far it can be trusted."""
    if not explanation.examined:
        return [(explanation.reason or "", "plain")]
    rescuing, warning = explanation.question.kind == "rescue", _warning(explanation)
    tell = _corrected if luck_of(explanation) else _rescued if rescuing else _improved
    luck = luck_of(explanation) or luck
    first, *rest = filter(None, [explanation.reason, *tell(explanation)])
    before, after = _results(explanation)
    said: list[tuple[str | None, wording.Tone]] = [
        (first, "answer" if explanation.found and not warning else "plain"),
        (" ".join([luck_sentence(luck), *rest] if luck else rest), "quiet"),
        (warning, "error" if after.ends_worse_than(before) else "warning"),
        (" ".join(wording.conflicts(explanation, at_steps)), "warning"),
        (explanation.answer.details["caveat"], "warning"),
    ]
    return [(text, tone) for text, tone in said if text]


def footnotes(explanation: Explanation) -> list[str]:
    return []


def printed(explanation: Explanation) -> dict[str, Any]:
    """The world's own keys of the JSON. For the window's return, the arms stop with the window."""
    stop = explanation.window[1] if in_window(explanation.question) else None
    arms = {arm: {name: series[:stop] for name, series in getattr(explanation, arm).items()} for arm in ARMS}
    warning = _warning(explanation) if explanation.examined else None
    return (
        arms
        | {"warning": warning, "conflicts": wording.conflicts(explanation, at_steps)}
        | ({"better": False} if warning else {})
    )


def priced_split(explanation: Explanation) -> dict[str, float]:
    """The gain by its source, in the goal that was asked for."""
    split = dict(explanation.answer.details["gain_split"])
    settings = Settings(**explanation.question.settings)
    if explanation.question.kind != "rescue":
        split["fuel"] *= settings.fuel_price
        if settings.touchdown_speed is not None:
            split["softness"] = explanation.gain - sum(split.values())
    return split


def _more(explanation: Explanation) -> Array:
    """steps of the change x ENGINES: how much more each fires. Past the recorded steps, engines were off."""
    (start, stop), actions = explanation.window, explanation.answer.tail["actions"]
    actions = actions if explanation.question.kind == "rescue" else actions[: stop - start]
    before = np.concatenate([explanation.original["actions"][start:], np.zeros_like(actions)])
    more = _powers(actions) - _powers(before[: len(actions)])
    if explanation.question.kind == "whatif" and pilot(explanation) != "recorded":
        edited = {edit.part for edit in explanation.question.edits}  # the rest is the pilot's reaction
        ruled = np.array(explanation.answer.governed[: len(more)]) != FREE
        more *= ruled[:, None] | np.array(["main" in edited, "side" in edited, "side" in edited])
    return more


def _changes(explanation: Explanation) -> str:
    """The largest changes by engine, in the order of time."""
    more = _more(explanation)
    found = [
        (np.abs(more[steps, engine]).sum(), steps + explanation.window[0], f"{word} {name} engine")
        for engine, name in enumerate(ENGINES)
        for sign, word in ((1, "more"), (-1, "less"))
        if len(steps := np.flatnonzero(sign * more[:, engine] > 0))
    ]
    if not found:
        return "No engine fires differently"
    found.sort(key=lambda change: -change[0])
    named = sorted(found[:MOST_NAMED], key=lambda change: change[1][0])
    phrases = [f"{what} {at_steps(steps.tolist())}" for _, steps, what in named]
    others = [f"smaller changes, {more.any(axis=1).sum()} steps in all"] * (len(found) > MOST_NAMED)
    *earlier, last = phrases + others
    return (f"{', '.join(earlier)}, and {last}" if earlier else last).capitalize()


def _improved(explanation: Explanation) -> Iterator[str]:
    (start, stop), settings = explanation.window, Settings(**explanation.question.settings)
    what, details, whole = (
        _changes(explanation),
        explanation.answer.details,
        not in_window(explanation.question),
    )
    split, gain = priced_split(explanation), explanation.gain
    softer = ", and what a softer touchdown is worth," * ("softness" in split)
    reward = f"{'its return' if whole else 'the reward in the window'}{priced(settings.fuel_price)}{softer}"
    was, now = (details["ending"][arm] for arm in ARMS)
    if whole and RANKS[now] > RANKS[was]:
        reward = f"it {FATES[now]}, and {reward}"
    if abs(gain) < SAME_RETURN:
        yield f"{what}." if gain == 0 else f"{what}: {reward} is much the same."
    else:
        source = SOURCES[max(split, key=lambda part: split[part] * gain)][gain < 0]
        yield f"{what}: {reward} {'rises' if gain > 0 else 'falls'} by {abs(gain):.1f}, mostly from {source}."
    if whole and gain and len(explanation.counterfactual["actions"]) > stop:
        goes = "go" if pilot(explanation) == "recorded" else "flies"
        outlasts = len(explanation.counterfactual["actions"]) > len(explanation.original["actions"])
        then = ", and the autopilot where that ends" * (pilot(explanation) == "follower" and outlasts)
        yield f"From step {stop}, {PILOTS[pilot(explanation)]} {goes} on{then}."
        if (alone := details.get("gain_without_change")) is not None:
            yield f"It did not fly the recording, and with no change would gain {figure(alone)}."
    if settings.touchdown_speed is not None:
        yield from _touchdown(explanation)
    if later := [
        start + t for t, by in enumerate(explanation.answer.governed) if by == LIMITED and start + t >= stop
    ]:
        yield f"After the window, your limits hold it back {at_steps(later)}."


def _corrected(explanation: Explanation) -> Iterator[str]:
    details = explanation.answer.details
    if explanation.found:
        holds = ", then ".join(
            f"{_held(*hold['action'])} {at_steps(range(*hold['window']))}" for hold in details["holds"]
        )
        before, after, start = (
            details["chance_before"],
            details["chance_after"],
            details["holds"][0]["window"][0],
        )
        if after - before > 0.1:
            yield f"{holds.capitalize()}: the chance of landing rises from {before:.0%} to {after:.0%}."
        else:
            yield f"{holds.capitalize()}: it lands, with a chance of {after:.0%} against {before:.0%}."
        yield f"The hold's chances count from step {start}, and the agent flies all else."
    yield from _broken(explanation)
    if explanation.found and "touchdown_speed" in explanation.question.settings:
        yield from _touchdown(explanation)


def _held(main: float | None, side: float | None) -> str:
    power, turn = throttles(np.array([main or 0, side or 0])).tolist()
    engine = {0: "no", 50: "half", 100: "full"}.get(round(100 * power), f"{power:.0%}")
    sides = f"full {'left' if turn < 0 else 'right'} engine" if turn else "no side engine"
    return " and ".join([f"{engine} main engine"] * (main is not None) + [sides] * (side is not None))


def _broken(explanation: Explanation) -> Iterator[str]:
    details = explanation.answer.details
    if details["ending"]["original"] == "landed" and (held := details.get("ending_if_held")):
        yield f"The recorded landing breaks your rules or limits; merely held to them, it {FATES[held]}."


def _rescued(explanation: Explanation) -> Iterator[str]:
    details, actions = explanation.answer.details, explanation.answer.tail["actions"]
    if explanation.found:
        yield f"{_changes(explanation)}: it comes to rest on the pad at step {len(actions) - 1}."
    yield from _broken(explanation)
    if explanation.found:
        yield from _touchdown(explanation)
        if (no_return := details["point_of_no_return"]) is not None:
            ending = details.get("ending_if_held") or details["ending"]["original"]
            helps = "softens it enough" if ending == "landed" else "saves it"
            yield f"After step {no_return}, no change that was tried {helps}."
        yield (
            "This is a rescue in hindsight, fitted to this flight's engine noise with nobody steering: "
            f"it lands {details['success_under_other_noise']:.0%} of flights under other noise."
        )


def _touchdown(explanation: Explanation) -> Iterator[str]:
    was, now = (explanation.answer.details["touchdown_speed"][arm] for arm in ARMS)
    wanted = Settings(**explanation.question.settings).fastest_touchdown
    if was is not None and now is not None:
        missed = f"; {wanted:g} is not reached" * (now > wanted)
        yield f"It touches down at a speed of {now:.2f}, against {was:.2f}{missed}."


def _results(explanation: Explanation) -> list[Result]:
    """Of both whole flights, with fuel at its price."""
    details = explanation.answer.details
    price = Settings(**explanation.question.settings).fuel_price
    results = []
    for arm in ARMS:
        ending, actions = details["ending"][arm], getattr(explanation, arm)["actions"]
        results.append(Result(ending, details["return"][arm] - (price - 1) * fuel_burnt(actions, ending)))
    return results


def _warning(explanation: Explanation) -> str | None:
    """What a gain in the window would hide."""
    question, actions = explanation.question, explanation.counterfactual["actions"]
    if question.kind == "rescue" or np.array_equal(explanation.original["actions"], actions):
        return None
    (before, after), price = _results(explanation), Settings(**question.settings).fuel_price
    lost = not RANKS[after.ending]
    fate = FATES[after.ending] + f" at step {len(actions) - 1}" * lost
    flown = (
        f"flown on with {PILOTS[pilot(explanation)]}, it" if len(actions) > explanation.window[1] else "it"
    )
    falls = (
        f"the whole flight's return{priced(price)} falls from {figure(before.total)} to {figure(after.total)}"
    )
    if after.ends_worse_than(before):
        return f"Warning: {flown} {fate}, where the recording {FATES[before.ending]}."
    ends = f"{wording.capitalised(flown)} {'still ' * (before.ending == after.ending)}{fate}"
    if after.worse_than(before) and in_window(question):
        return f"{ends}, {'and' if lost else 'but'} {falls}."
    return f"{ends}." if lost else None


def priced(fuel_price: float) -> str:
    return "" if fuel_price == 1 else f" (fuel at {fuel_price:g}×)"


def comparison(explanation: Explanation) -> dict[str, list[str]]:
    """Both whole flights as a table, by column."""
    details, price = explanation.answer.details, Settings(**explanation.question.settings).fuel_price

    def column(arm: str, result: Result) -> dict[str, str]:
        speed, actions = details["touchdown_speed"][arm], getattr(explanation, arm)["actions"]
        return {
            "Outcome": result.ending,
            "Return": figure(details["return"][arm]),
            f"Return{priced(price)}": figure(result.total),
            "Touchdown speed": "no touchdown" if speed is None else f"{speed:.2f}",
            "Fuel (in reward)": figure(fuel_burnt(actions, result.ending)),
            "Steps": str(len(actions)),
        }

    before, after = map(column, ARMS, _results(explanation))
    return {" ": list(before), "Recorded": list(before.values()), "Otherwise": list(after.values())}


def _powers(actions: Array) -> Array:
    main, side = throttles(actions).T
    return np.column_stack([main, np.maximum(-side, 0), np.maximum(side, 0)])
