"""What to ask of the flight: a rescue, the best change in a window, or the user's own change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from otherwise.engine.agent import Agent
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.counterfactual.survey import survey
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.figures import survey_figure
from otherwise.engine.worlds.lander.world import LanderWorld
from otherwise.engine.worlds.rulebook import Rulebook
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frontier import size_slider
from otherwise.pages.widgets.lander.choices import FIND, bound, choose, chosen, reset_with, slider
from otherwise.pages.widgets.lander.rule import MAIN_HELP, SIDE_HELP
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.policies import policy_picker

KINDS = {"rescue": "Rescue", "window": "Improve", "own": "My own"}
KINDS_HELP = (
    "**Rescue**: the smallest change, anywhere in the flight, that lands it on the pad.\n\n"
    "**Improve**: the change in a window that gains most for its size.\n\n"
    "**My own**: override an engine yourself."
)
AFTER = {
    "recorded": "The recorded actions go on",
    "agent": "The agent flies",
    "autopilot": "The autopilot flies",
}


@dataclass(frozen=True)
class Ask:
    """All that an answer depends on."""

    episode: LanderEpisode
    world: LanderWorld = field(compare=False)  # the episode under the settings
    rules: tuple[str, ...]
    settings: Mapping[str, Any]
    agent: Agent
    kind: str = "rescue"
    window: Window | None = None
    policy_only: bool = False
    policy: Policy | None = None
    main: float | None = None
    side: float | None = None


def kind_panel(ask: Ask) -> Ask:
    flight = ask.world.record.flight
    fine = ask.world.settings.accepts(flight)
    restricted = ask.rules or ask.world.settings.limited  # the recorded landing may then be out of reach
    kinds = [kind for kind in KINDS if kind != "rescue" or not fine or restricted]
    too_hard = flight.ending == "landed" and not fine
    usual = "rescue" if flight.lost or too_hard else "window"
    kind = chosen("question") if chosen("question") in kinds else usual
    choose("kind", kind)
    st.segmented_control(
        "Question",
        kinds,
        format_func=KINDS.__getitem__,
        required=True,
        width="stretch",
        help=KINDS_HELP,
        key="lander.kind",
        on_change=lambda: choose("question", "usual" if chosen("kind") == usual else chosen("kind")),
    )
    reset_with(ask.episode, "window")
    start, stop = chosen("window")
    if not 0 <= start < stop <= ask.world.steps:
        choose("window", FIND)
    window = None if chosen("window") == FIND or kind == "rescue" else (start, stop)
    if kind == "own" and window is None:
        windows = ask.world.windows()
        window = windows[len(windows) // 2]
    return replace(ask, kind=kind, window=window)


def change_panel(ask: Ask) -> Ask:
    if ask.kind == "rescue":
        return ask
    if ask.kind == "window":
        size_slider("lander")
        why = "The trained policy's own answer, without the search that refines it."
        policy_only = st.toggle("The TD3 policy alone", help=why, **bound("policy_only"))
        ask = replace(ask, policy_only=policy_only, policy=policy_picker("lander"))
    else:
        engines = ("main", "side", "both")
        engine = st.segmented_control(
            "Override",
            engines,
            format_func=str.capitalize,
            required=True,
            width="stretch",
            **bound("own_engine"),
        )
        main = slider("Main engine", "own_main", 0.05, help=MAIN_HELP) if engine != "side" else None
        side = slider("Side engine", "own_side", 0.05, help=SIDE_HELP) if engine != "main" else None
        ask = replace(ask, main=main, side=side, rules=())
    st.selectbox("After the window", AFTER, format_func=AFTER.__getitem__, **bound("after"))
    return ask


def window_panel(ask: Ask, window: Window) -> None:
    """`window` is the one on screen, whoever chose it."""

    def dragged() -> None:
        start, stop = chosen("span")
        start = min(start, ask.world.steps - 1)
        choose("window", (start, max(stop, start + 1)))

    if ask.kind == "rescue":
        return
    choose("span", window)
    st.slider("Window (steps)", 0, ask.world.steps, key="lander.span", on_change=dragged)
    if ask.kind == "window":
        choose("find", ask.window is None)
        st.toggle(
            "Find the window for me",
            help="The bars show how much a change could gain in a window that starts there. Click one.",
            key="lander.find",
            on_change=lambda: choose("window", FIND if chosen("find") else window),
        )


def strip_panel(ask: Ask, explanation: Explanation) -> None:
    if ask.kind != "window":
        return
    rulebook = Rulebook(ask.rules, ask.world.signals, ask.agent)
    asked = ask.world, ask.rules, ask.agent
    strip = kept("lander.survey", asked, lambda: explanation.strip or survey(ask.world, rulebook))
    figure = survey_figure(strip, explanation.window)
    draw(figure, "lander.strip", lambda _, bar: choose("window", strip.windows[bar]))
