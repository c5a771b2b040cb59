"""What the page's widgets hold, and the stories of a talk."""

from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, Field

from otherwise.engine.episode import Episode
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.player.reel import is_rescue
from otherwise.pages.widgets.talk import Story, Talk

FIND = (0, 0)  # in place of a window: the engine finds one
SAMPLES = {
    "crash": "A crash",
    "near-miss": "A near miss",
    "hard-landing": "A hard landing",
    "wasteful-hover": "A wasteful hover",
    "ppo-agent": "Flights of a PPO agent",
}


class Choices(BaseModel, allow_inf_nan=False):
    episode: int = Field(default=0, ge=0)
    question: Literal["usual", "rescue", "window", "own"] = "usual"  # usually a rescue, for a crash
    window: tuple[int, int] = FIND
    size: int = Field(default=0, ge=-4, le=4)
    policy_only: bool = False
    after: Literal["recorded", "agent", "autopilot"] = "recorded"
    own_engine: Literal["main", "side", "both"] = "main"
    own_main: float = Field(default=1.0, ge=-1, le=1)
    own_side: float = Field(default=0.0, ge=-1, le=1)

    rule: bool = False
    condition: Literal["drift", "low", "high", "falling", "tilt"] = "drift"
    threshold: float = Field(default=0.18, ge=0, le=1.5)
    action: Literal["fixed", "recorded", "policy"] = "fixed"
    main: float = Field(default=0.0, ge=-1, le=1)
    side: float = Field(default=0.0, ge=-1, le=1)
    rules: str = ""

    fuel_price: float = Field(default=1.0, ge=0, le=20)
    softer: bool = False
    touchdown_speed: float = Field(default=0.2, ge=0.05, le=1)
    elsewhere: bool = False
    gravity: float = Field(default=-10.0, ge=-11.9, le=-0.1)
    wind_power: float = Field(default=0.0, ge=0, le=20)
    turbulence_power: float = Field(default=0.0, ge=0, le=2)
    dead_engine: Literal["none", "left", "right", "both"] = "none"
    thrust_limit: float = Field(default=1.0, ge=0.55, le=1)

    overlay: bool = False
    close_up: bool = False


STORIES = (
    Story("What would have saved it?", "The pilot looks away for a moment, and the lander crashes.", "crash"),
    Story(
        "By a hair",
        "Another crash, up close. Start and engine noise are the same; only the marked steps differ.",
        "near-miss",
        {"overlay": True, "close_up": True},
    ),
    Story(
        "In another world",
        "These actions landed at a gravity of −10. Here it is −11.5, and the question is solved again.",
        "hard-landing",
        {"elsewhere": True, "gravity": -11.5},
    ),
    Story(
        "With a weaker engine",
        "The first crash again, and now the main engine gives at most 70% of its thrust.",
        "crash",
        {"thrust_limit": 0.7},
    ),
    Story(
        "Rules are obeyed",
        "While the lander hardly drifts, the recorded actions must stay. Diamonds mark where they do.",
        "near-miss",
        {
            "question": "window",
            "rule": True,
            "action": "recorded",
            "window": (80, 115),
            "after": "autopilot",
            "overlay": True,
            "close_up": True,
        },
    ),
    Story(
        "When fuel is dear",
        "A timid pilot hovers. What would have been better, at twenty times the price of fuel?",
        "wasteful-hover",
        {"fuel_price": 20.0, "window": (150, 190), "after": "autopilot"},
    ),
)
TALK = Talk("lander", Choices, STORIES)


def bound(name: str) -> dict[str, Any]:
    """The keywords that tie a widget to a choice."""
    return {"key": f"lander.{name}", "persist_state": "session"}


def chosen(name: str) -> Any:
    return st.session_state[f"lander.{name}"]


def choose(name: str, value: Any) -> None:
    st.session_state[f"lander.{name}"] = value


def slider(label: str, name: str, step: float, **keywords: Any) -> float:
    """Over the range that `Choices` gives it."""
    low, high = Choices.model_fields[name].metadata
    return st.slider(label, float(low.ge), float(high.le), step=step, **bound(name), **keywords)


def reset_with(subject: object, name: str) -> None:
    """A choice that is about one subject lapses with it, unless a story has just set both."""
    before, value = st.session_state.get(f"lander.{name}.about", (subject, None))
    if before is not subject and value == chosen(name):
        choose(name, TALK.defaults[name])
    st.session_state[f"lander.{name}.about"] = subject, chosen(name)


def adopt(saved: Explanation) -> None:
    """Set the widgets to a saved explanation's question."""
    question, rescued = saved.question, is_rescue(saved)
    settings = {name: value for name, value in question.settings.items() if value is not None}
    TALK.choose(
        {
            "question": "rescue" if rescued else "window",
            "window": FIND if rescued else saved.window,
            "rules": "\n".join(question.rules),
            "policy_only": question.policy_only,
            "after": st.session_state.pop("lander.flown_on", "recorded"),  # as an audit judged it
            "softer": "touchdown_speed" in settings,
            "elsewhere": bool(settings.keys() & {"gravity", "wind_power", "turbulence_power"}),
        }
        | recorded_world(saved.episode)
        | settings
    )
    for name in ("window.about", "clicked"):
        st.session_state.pop(f"lander.{name}", None)


def recorded_world(episode: Episode) -> dict[str, float]:
    assert isinstance(episode, LanderEpisode)
    wind = {name: getattr(episode, name) * episode.enable_wind for name in ("wind_power", "turbulence_power")}
    return {"gravity": episode.gravity, **wind}
