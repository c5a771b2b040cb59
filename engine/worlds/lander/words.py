"""What changed and what came of it, in words."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.flight import SAME_RETURN, Flight, gain_split
from otherwise.engine.worlds.lander.physics import throttles

ENGINES = ("main", "left", "right")
MOST_NAMED = 2
SOURCES = {
    "position": ("being nearer the pad", "being farther from the pad"),
    "speed": ("lower speed", "higher speed"),
    "tilt": ("less tilt", "more tilt"),
    "fuel": ("less fuel", "more fuel"),
    "touchdown": ("the touchdown", "the touchdown"),
}
FATES = {
    "landed": "lands on the pad",
    "landed off the pad": "lands beside the pad",
    "crashed": "crashes",
    "flew out of bounds": "flies out of bounds",
    "unfinished": "is not yet at rest",
}


def changes(recorded: Array, actions: Array, first: int) -> str:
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


def changed(original: Flight, counterfactual: Flight, first: int, fuel_price: float) -> str:
    """One sentence, for both arms' stretches in a window that starts at step `first`."""
    what = changes(original.actions, counterfactual.actions, first)
    split = gain_split(original, counterfactual, fuel_price)
    gain, reward = sum(split.values()), f"the reward in the window{priced(fuel_price)}"
    if abs(gain) < SAME_RETURN:
        return f"{what}." if gain == 0 else f"{what}: {reward} is much the same."
    source = SOURCES[max(split, key=lambda part: split[part] * gain)][gain < 0]
    return f"{what}: {reward} {'rises' if gain > 0 else 'falls'} by {abs(gain):.1f}, mostly from {source}."


def warning(original: Flight, counterfactual: Flight, pilot: str | None, fuel_price: float) -> str | None:
    """For whole flights: what a gain in the window would hide. `pilot` flew on after it, if any did."""
    before, after = original.result(fuel_price), counterfactual.result(fuel_price)
    fate = FATES[after.ending] + f" at step {counterfactual.steps - 1}" * counterfactual.lost
    flown = "it" if pilot is None else f"flown on with {pilot}, it"
    totals = f"from {figure(before.total)} to {figure(after.total)}"
    falls = f"the whole flight's return{priced(fuel_price)} falls {totals}"
    if after.ends_worse_than(before):
        return f"Warning: {flown} {fate}, where the recording {FATES[before.ending]}."
    ends = f"{flown.capitalize()} {'still ' * (before.ending == after.ending)}{fate}"
    if after.worse_than(before):
        return f"{ends}, {'and' if counterfactual.lost else 'but'} {falls}."
    return f"{ends}." if counterfactual.lost else None


def priced(fuel_price: float) -> str:
    return "" if fuel_price == 1 else f" (fuel at {fuel_price:g}×)"


def figure(reward: float) -> str:
    return f"{reward:.1f}".replace("-", "−")


def held_back(original: Flight, bound: Flight) -> list[str]:
    """Why a flight that landed needs a rescue, if the rules and limits are why."""
    if original.ending != "landed" or np.array_equal(original.throttles, bound.throttles):
        return []
    return [
        f"The recorded landing breaks your rules or limits; merely held to them, it {FATES[bound.ending]}."
    ]


def rescued(
    recorded: Array,
    original: Flight,
    flight: Flight,
    bound: Flight,
    no_return: int | None,
    saved: int,
    tried: int,
) -> str:
    """`bound` is the recording, held to the rules and limits."""
    sentences = [
        f"{changes(recorded, flight.actions, 0)}: it comes to rest on the pad at step {flight.steps - 1}."
    ]
    sentences += held_back(original, bound)
    if original.touchdown_speed is not None and flight.touchdown_speed is not None:
        speeds = f"{flight.touchdown_speed:.2f}, against {original.touchdown_speed:.2f}"
        sentences.append(f"It touches down at a speed of {speeds}.")
    if no_return is not None:
        helps = "softens it enough" if bound.ending == "landed" else "saves it"
        sentences.append(f"After step {no_return}, no change that was tried {helps}.")
    others = f"{saved} of {tried} flights under other noise"
    if saved < tried / 2:
        sentences.append(
            f"The change is fitted to this flight's engine noise, and nobody steers: it lands {others}."
        )
    else:
        sentences.append(f"The same commands land {others}.")
    return " ".join(sentences)


def _powers(actions: Array) -> Array:
    main, side = throttles(actions).T
    return np.column_stack([main, np.maximum(-side, 0), np.maximum(side, 0)])


def _when(steps: Sequence[int]) -> str:
    if len(steps) <= 2:
        return f"at step {steps[0]}" if len(steps) == 1 else f"at steps {steps[0]} and {steps[1]}"
    if len(steps) > steps[-1] - steps[0]:
        return f"from step {steps[0]} to {steps[-1]}"
    return f"for {len(steps)} steps between {steps[0]} and {steps[-1]}"
