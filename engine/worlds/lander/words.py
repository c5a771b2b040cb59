"""What changed and what came of it, in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from otherwise.engine import wording
from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import LIMITED, Explanation
from otherwise.engine.question import Question
from otherwise.engine.worlds.lander.episode import LanderEpisode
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
SETTINGS = {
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
    return wording.in_force(question, {name: SETTINGS[name].format(value) for name, value in changed.items()})


def summary(explanation: Explanation) -> str:
    return " ".join(text for text, _ in lines(explanation))


def lines(explanation: Explanation, unit: Unit = MGDL) -> list[wording.Line]:
    """The answer, what it would hide, and how far it can be trusted."""
    if not explanation.examined:
        return [(explanation.reason or "", "plain")]
    rescuing, warning = explanation.question.kind == "rescue", _warning(explanation)
    first, *rest = filter(None, [explanation.reason, *(_rescued if rescuing else _improved)(explanation)])
    before, after = _results(explanation)
    said: list[tuple[str | None, wording.Tone]] = [
        (first, "answer" if explanation.found and not warning else "plain"),
        (" ".join(rest), "quiet"),
        (warning, "error" if after.ends_worse_than(before) else "warning"),
        (" ".join(wording.conflicts(explanation, _when)), "warning"),
        (explanation.answer.details["caveat"], "warning"),
    ]
    return [(text, tone) for text, tone in said if text]


def footnotes(explanation: Explanation) -> list[str]:
    return []


def printed(explanation: Explanation) -> dict[str, Any]:
    """The world's own keys of the JSON. For the window's return, the arms stop with the window."""
    stop = None if explanation.question.kind == "rescue" else explanation.window[1]
    arms = {arm: {name: series[:stop] for name, series in getattr(explanation, arm).items()} for arm in ARMS}
    warning = _warning(explanation) if explanation.examined else None
    return (
        arms
        | {"warning": warning, "conflicts": wording.conflicts(explanation, _when)}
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


def _changes(recorded: Array, actions: Array, first: int) -> str:
    """The largest changes by engine, in the order of time. Past the recorded steps, engines were off."""
    before = np.concatenate([recorded, np.zeros_like(actions)])[: len(actions)]
    more = _powers(actions) - _powers(before)
    found = [
        (np.abs(more[steps, engine]).sum(), steps + first, f"{word} {name} engine")
        for engine, name in enumerate(ENGINES)
        for sign, word in ((1, "more"), (-1, "less"))
        if len(steps := np.flatnonzero(sign * more[:, engine] > 0))
    ]
    if not found:
        return "No engine fires differently"
    found.sort(key=lambda change: -change[0])
    named = sorted(found[:MOST_NAMED], key=lambda change: change[1][0])
    phrases = [f"{what} {_when(steps.tolist())}" for _, steps, what in named]
    *earlier, last = phrases + ["smaller changes"] * (len(found) > MOST_NAMED)
    return (f"{', '.join(earlier)}, and {last}" if earlier else last).capitalize()


def _improved(explanation: Explanation) -> Iterator[str]:
    (start, stop), settings = explanation.window, Settings(**explanation.question.settings)
    what = _changes(
        explanation.original["actions"][start:], explanation.answer.tail["actions"][: stop - start], start
    )
    split, gain = priced_split(explanation), explanation.gain
    softer = ", and what a softer touchdown is worth," * ("softness" in split)
    reward = f"the reward in the window{priced(settings.fuel_price)}{softer}"
    if abs(gain) < SAME_RETURN:
        yield f"{what}." if gain == 0 else f"{what}: {reward} is much the same."
    else:
        source = SOURCES[max(split, key=lambda part: split[part] * gain)][gain < 0]
        yield f"{what}: {reward} {'rises' if gain > 0 else 'falls'} by {abs(gain):.1f}, mostly from {source}."
    if settings.touchdown_speed is not None:
        yield from _touchdown(explanation)
    if later := [
        start + t for t, by in enumerate(explanation.answer.governed) if by == LIMITED and start + t >= stop
    ]:
        yield f"After the window, your limits hold it back {_when(later)}."


def _rescued(explanation: Explanation) -> Iterator[str]:
    details, actions = explanation.answer.details, explanation.answer.tail["actions"]
    if explanation.found:
        assert isinstance(explanation.episode, LanderEpisode)
        what = _changes(explanation.episode.actions.astype(float), actions, 0)
        yield f"{what}: it comes to rest on the pad at step {len(actions) - 1}."
    recorded, held = details["ending"]["original"], details.get("ending_if_held")
    if recorded == "landed" and held:
        yield f"The recorded landing breaks your rules or limits; merely held to them, it {FATES[held]}."
    if explanation.found:
        yield from _touchdown(explanation)
        if (no_return := details["point_of_no_return"]) is not None:
            helps = "softens it enough" if (held or recorded) == "landed" else "saves it"
            yield f"After step {no_return}, no change that was tried {helps}."
        share = details["success_under_other_noise"]
        lead = "The change is fitted to this flight's engine noise, and nobody steers: it lands"
        yield f"{lead if share < 0.5 else 'The same commands land'} {share:.0%} of flights under other noise."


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
    pilot = "recorded actions" if question.after in (None, "recorded") else question.after
    fate = FATES[after.ending] + f" at step {len(actions) - 1}" * lost
    flown = f"flown on with the {pilot}, it" if len(actions) > explanation.window[1] else "it"
    falls = (
        f"the whole flight's return{priced(price)} falls from {figure(before.total)} to {figure(after.total)}"
    )
    if after.ends_worse_than(before):
        return f"Warning: {flown} {fate}, where the recording {FATES[before.ending]}."
    ends = f"{flown.capitalize()} {'still ' * (before.ending == after.ending)}{fate}"
    if after.worse_than(before):
        return f"{ends}, {'and' if lost else 'but'} {falls}."
    return f"{ends}." if lost else None


def priced(fuel_price: float) -> str:
    return "" if fuel_price == 1 else f" (fuel at {fuel_price:g}×)"


def figure(reward: float) -> str:
    return f"{reward:.1f}".replace("-", "−")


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


def _when(steps: Sequence[int]) -> str:
    if len(steps) <= 2:
        return f"at step {steps[0]}" if len(steps) == 1 else f"at steps {steps[0]} and {steps[1]}"
    if len(steps) > steps[-1] - steps[0]:
        return f"from step {steps[0]} to {steps[-1]}"
    return f"for {len(steps)} steps between {steps[0]} and {steps[-1]}"
