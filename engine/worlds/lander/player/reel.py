"""All that the player and the GIF draw, as plain JSON values. Lengths are in metres, with y upwards."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.chance import Luck
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures import style
from otherwise.engine.worlds.lander import physics, words
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.replay import Replay

Reel = dict[str, Any]

# It is night on the stage, whatever the page's theme.
PALETTE = {
    "zenith": "#0a1024",
    "night": "#131e3c",
    "horizon": "#22345c",
    "star": "#7286b3",
    "ground": "#39435a",
    "ridge": "#78849f",
    "pad": "#f2f5fa",
    "flame": "#ff9d3c",
    "core": "#fff3c4",
    "ruled": style.RULED,
    "danger": "#ff6b6b",
}
RECORDED = {"name": "Recorded", "paint": "#c9ced8", "ink": style.ORIGINAL, "dashed": True}
OTHERWISE = {"name": "Otherwise", "paint": "#5cb0ff", "ink": style.COUNTERFACTUAL, "dashed": False}
STARS = np.random.default_rng(7).random((45, 3))  # across, down and brightness, as shares
RAYS = np.arange(22)
BURST = np.where(RAYS % 2, 0.7, 1.1 + 0.15 * np.sin(2.4 * RAYS)) * np.exp(2j * np.pi * RAYS / len(RAYS))
# About a body's centre. Flames are at full power, from their nozzle; the two side engines mirror each other.
SHAPES = {
    "hull": physics.HULL_M.tolist(),
    "leg": physics.LEG_M.tolist(),
    "knee": [(0, 0.22)],
    "burst": np.column_stack([BURST.real, BURST.imag]).tolist(),
    "main": {"nozzle": (0, -0.33), "flame": [(-0.2, 0), (0.2, 0), (0.27, -0.35), (0, -1.6), (-0.27, -0.35)]},
    "side": {"nozzle": (-0.5, 0.35), "flame": [(0, -0.1), (0, 0.1), (-0.2, 0.16), (-0.9, 0), (-0.2, -0.16)]},
}
MARGIN_STEPS = 15  # around the window, in a close-up
HEADROOM_M = (1.8, 1.2)  # below and to the left, above and to the right


def reel(explanation: Explanation, replay: Replay, luck: Luck | None = None) -> Reel:
    """`luck` is for an answer that does not hold its own."""
    start, stop = explanation.window
    before, after = replay.original, replay.counterfactual
    details, by = explanation.answer.details, np.array(explanation.answer.governed)
    rescued, no_return = explanation.question.kind == "rescue", details.get("point_of_no_return")
    changed, governed = words.changed_steps(explanation), start + np.flatnonzero(by >= 0)
    if rescued:
        start, stop = int(changed.min(initial=before.airborne_steps)), max(before.steps, after.airborne_steps)
    pilot = words.pilot(explanation)
    steered = pilot != "recorded" and explanation.found and not rescued and after.steps > stop
    name = f"{OTHERWISE['name']}, then the {pilot}" if steered else OTHERWISE["name"]
    luck, fan = words.luck_of(explanation) or luck, details.get("fan", {})
    return _scenery(replay.record.launch.terrain_m, [before, after], start, stop, luck) | {
        "arms": [
            _recorded(before, replay.record, luck)
            | ({"mark": [no_return, "point of no return"]} if no_return in range(before.steps + 1) else {})
            | _fan(fan.get("before", [])),
            _arm(after, OTHERWISE)
            | {"name": name, "changed": changed.tolist(), "governed": governed.tolist()}
            | _fan(fan.get("after", [])),
        ],
        "window": None if rescued else [start, stop],
    }


def lone_reel(record: Record, luck: Luck | None = None) -> Reel:
    """A recording by itself, while there is no answer to show beside it."""
    flight = record.drawn(record.flight.actions)
    landing = flight.airborne_steps
    scenery = _scenery(record.launch.terrain_m, [flight], landing - 2 * MARGIN_STEPS, landing, luck)
    return scenery | {"arms": [_recorded(flight, record, luck)], "window": None}


def patched_reel(record: Record, proposed: NDArray, actions: NDArray) -> Reel:
    """A recording, beside the flight in which a patch turned what the agent proposed into these actions."""
    flights = [record.drawn(record.flight.actions), record.drawn(actions)]
    changed = np.flatnonzero((physics.throttles(proposed) != physics.throttles(actions)).any(axis=1))
    patched = _arm(flights[1], OTHERWISE) | {"name": "With the patch", "changed": changed.tolist()}
    scenery = _scenery(record.launch.terrain_m, flights, 0, flights[1].airborne_steps, None)
    return scenery | {"arms": [_recorded(flights[0], record, None), patched], "window": None}


def _fan(flights: list[dict[str, Any]]) -> dict[str, Any]:
    scale, origin = (
        (physics.HALF_WIDTH_M, physics.HALF_HEIGHT_M),
        (physics.HALF_WIDTH_M, physics.REST_HEIGHT_M),
    )
    return {"fan": [own | {"path": _rounded(np.multiply(own["path"], scale) + origin)} for own in flights]}


def _scenery(terrain_m: NDArray, flights: list[Flight], start: int, stop: int, luck: Luck | None) -> Reel:
    """`span` and `bounds` are the steps and the corners of what is in view: the same for both arms."""
    steps = max(flight.steps for flight in flights)
    first, last = int(np.clip(start - MARGIN_STEPS, 0, steps - 1)), min(stop + MARGIN_STEPS, steps)
    (left, bottom), (right, top) = _around(flights, 0, steps)
    # In round figures, so that the view holds still from one answer to the next.
    middle, floor = physics.HALF_WIDTH_M, physics.PAD_HEIGHT_M - 1.3
    reach = np.ceil(max(middle - left, right - middle, 8))
    return {
        "fps": physics.FPS,
        "palette": PALETTE,
        "shapes": SHAPES,
        "stars": _rounded(STARS),
        "terrain": _rounded(terrain_m),
        "pad": _rounded(terrain_m[[4, 6]]),
        "luck": luck and list(zip(luck.steps, luck.chances, strict=True)),
        "span": [0, steps],
        "bounds": [[middle - reach, min(np.ceil(bottom), floor)], [middle + reach, np.ceil(2 * top) / 2]],
        "closeUp": {
            "span": [first, last],
            "bounds": _rounded(_around(flights, first, last)),
        },
    }


def _around(flights: list[Flight], first: int, last: int) -> NDArray:
    hulls = np.vstack(
        [f.poses[min(first, f.steps) : last + 1, 0, :2] for f in flights if f.poses is not None]
    )
    return np.array([hulls.min(axis=0) - HEADROOM_M[0], hulls.max(axis=0) + HEADROOM_M[1]])


def _recorded(flight: Flight, record: Record, luck: Luck | None) -> dict[str, Any]:
    """A picture travels without the page's warnings, so its label says where it is not the recording."""
    name = RECORDED["name"] if record.exact else f"Rebuilt (error {record.error:.2g})"
    if record.elsewhere:
        name = f"{name}, flown elsewhere"
    mark = [luck.steps[luck.lost[1]], "lost by here"] if luck and luck.lost else None
    return _arm(flight, RECORDED) | {"name": name, "mark": mark}


def _arm(flight: Flight, look: dict[str, Any]) -> dict[str, Any]:
    assert flight.poses is not None
    main, side = flight.throttles.T
    return look | {
        "steps": flight.steps,
        "fate": words.FATES[flight.ending],
        "lost": flight.lost,
        "landed": flight.ending == "landed",
        "crashed": flight.ending == "crashed",
        "poses": _rounded(flight.poses),
        "main": _rounded(main),
        "side": _rounded(side),
        "height": _rounded(flight.states[:, 1]),
        "speed": _rounded(physics.speed(flight.states)),
        "angle": _rounded(np.degrees(flight.states[:, 4])),
        "reward": _rounded(np.cumsum([0, *flight.rewards])),
        "changed": [],
        "governed": [],
        "mark": None,  # a step, and what it is
        "fan": [],
    }


def _rounded(values: NDArray) -> list[Any]:
    return values.astype(np.float64).round(3).tolist()
