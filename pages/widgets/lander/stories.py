"""The lander's samples, and the stories that a talk steps through."""

from otherwise.pages.widgets.desk import Page, Story
from otherwise.pages.widgets.lander.visit import new_visit

FORMATS = "A Minari dataset (zipped, or its two files), a NumPy archive or a table."
SAMPLES = {
    "crash": "A crash",
    "near-miss": "A near miss",
    "hard-landing": "A hard landing",
    "wasteful-hover": "A wasteful hover",
    "ppo-agent": "Flights of a PPO agent",
}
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
        {"gravity": -11.5, "goal": "paper"},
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
            "goal": "paper",
            "overlay": True,
            "close_up": True,
        },
    ),
    Story(
        "When fuel is dear",
        "A timid pilot hovers. What would have been better, at twenty times the price of fuel?",
        "wasteful-hover",
        {"fuel_price": 20.0, "window": (150, 190), "after": "autopilot", "goal": "paper"},
    ),
)
PAGE = Page("lander", SAMPLES, FORMATS, STORIES, new_visit)
