"""The glucose samples, and the stories that a talk steps through."""

from otherwise.pages.widgets.desk import Page, Story
from otherwise.pages.widgets.glucose.visit import new_visit

SAMPLES = {
    "missed-bolus": "A missed bolus",
    "late-bolus": "A late bolus",
    "night-low": "A low at night",
    "child": "A child's lunch",
    "two-weeks": "Two weeks of a pump log",
    "pens": "Two weeks on pens",
    "pump": "Two untidy weeks on a pump",
    "closed-loop": "Two weeks on a closed loop",
    "ppo-agent": "A PPO agent's day",
}
FORMATS = (
    "Dexcom Clarity, LibreView, CareLink, Tandem, Glooko, Tidepool, Nightscout, xDrip, mySugr, "
    "Apple Health, simglucose's results or any table. "
    "Drop a person's sensor and pump files together."
)
STORIES = [
    Story("A missed bolus", "Lunch was 80 g of carbohydrate, and no insulin went with it.", "missed-bolus"),
    Story(
        "Sooner, not more",
        "Dinner's bolus came almost an hour late. Here the answer may add no insulin.",
        "late-bolus",
        {"add_nothing": True},
    ),
    Story("A low at night", "The evening's bolus was twice what the meal needed.", "night-low"),
    Story(
        "Rules are obeyed",
        "The bolus must stay. The pump suspends below 100 mg/dL all night, marked in orange.",
        "night-low",
        {"no_boluses": True, "below_mgdl": 100, "lasting": True, "window": (410, 450)},
    ),
    Story(
        "After exercise",
        "The same evening, in a body 25% more sensitive to insulin. The answer is solved anew.",
        "night-low",
        {"sensitivity": 1.25},
    ),
    Story(
        "Explaining an agent",
        "A PPO agent dosed this day. The TD3 policy alone says what it should have done.",
        "ppo-agent",
        {"policy_only": True},
    ),
]
PAGE = Page("glucose", SAMPLES, FORMATS, STORIES, new_visit)
