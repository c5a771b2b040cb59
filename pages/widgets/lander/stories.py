"""The lander's samples, and the stories that a talk steps through."""

from dataclasses import dataclass
from typing import Literal

from otherwise.engine.worlds.lander.samples import sample_agent
from otherwise.pages.widgets.desk import Page, Story
from otherwise.pages.widgets.lander.visit import new_visit


@dataclass(frozen=True)
class Scene(Story):
    """A story that shows something other than its question's answer."""

    shows: Literal["flight", "luck", "patch"] = "flight"


FORMATS = "A Minari dataset (zipped, or its two files), a NumPy archive or a table."
SAMPLES = {
    "crash": "A crash",
    "near-miss": "A near miss",
    "hard-landing": "A hard landing",
    "wasteful-hover": "A wasteful hover",
    "ppo-agent": "Flights of a PPO agent",
}
STORIES = (
    Scene("A crash", "This agent lands most of its flights, but not this one.", "crash"),
    Scene(
        "The moment it was lost",
        "From each moment the agent flies on again and again, under other engine noise.",
        "crash",
        shows="luck",
    ),
    Story(
        "A correction that holds",
        "Only the marked steps are overruled. The faint lines are flights under other noise.",
        "crash",
    ),
    Scene(
        "The mended agent",
        "A small patch, trained without hindsight, now rides along with the agent.",
        "crash",
        shows="patch",
    ),
    Story(
        "In another world",
        "This agent landed at a gravity of −10. Here it flies at −11.5, and the question is solved again.",
        "hard-landing",
        {"gravity": -11.5},
    ),
    Story(
        "Rules are obeyed",
        "While the lander hardly drifts, the recorded actions must stay. Diamonds mark where they do.",
        "near-miss",
        {"question": "window", "rule": True, "threshold": 0.3, "action": "recorded", "window": (80, 115)}
        | {"overlay": True, "close_up": True},
    ),
    Story(
        "When fuel is dear",
        "A timid pilot hovers. What would have been better, at twenty times the price of fuel?",
        "wasteful-hover",
        {"fuel_price": 20.0, "window": (150, 190)},
    ),
)
PAGE = Page("lander", SAMPLES, FORMATS, STORIES, new_visit, sample_agent)
