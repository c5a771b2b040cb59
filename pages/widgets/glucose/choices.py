"""All that the sidebar, an address or a story can set, and the question that it amounts to."""

import re
from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, Field

from otherwise.engine.question import MAX_EDITS, Question, Window
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.pages.widgets.talk import checked

UNCHOSEN = (0, 0)  # as a window: the engine finds it
VIEW = ("unit", "overlay")  # saved with an explanation
NIGHT_RULE = "hour >= 22 or hour < 6 -> recorded"
ACTIONS = {"suspend": "basal {:g} U/h", "paper": "{:g} U/h", "policy": "policy"}
_SLIDER_RULE = re.compile(r"glucose < (\d+)(?: mg/dL)? -> (?:(basal )?([\d.]+) U/h|policy)( until horizon)?")


class Choices(BaseModel, allow_inf_nan=False):
    """A field's widget has the key "glucose.NAME". Fields named as in `Settings` go to the engine as such."""

    window: Window = UNCHOSEN
    size: int = Field(default=0, ge=-4, le=4)
    unit: Literal["mg/dL", "mmol/L"] = "mg/dL"
    overlay: bool = False
    policy_only: bool = False
    edits: int = Field(default=3, ge=0, le=MAX_EDITS)  # 0 is any number

    rule: Literal["suspend", "paper", "policy", "none"] = "suspend"
    below_mgdl: int = Field(default=80, ge=40, le=400)
    give_u_per_h: float = Field(default=0.0, ge=0, le=4)
    lasting: bool = False
    quiet_nights: bool = False
    rules: str = ""

    max_bolus_u: float = Field(default=25.0, ge=0.05, le=30)
    max_basal_u_per_h: float | None = Field(default=None, ge=0, le=35)
    add_nothing: bool = False
    no_boluses: bool = False
    no_basal: bool = False

    goal: Literal["risk", "paper"] = "risk"
    target_low_mgdl: int = Field(default=70, ge=60, le=100)
    target_high_mgdl: int = Field(default=180, ge=120, le=300)
    low_weight: float = Field(default=1.0, ge=1, le=10)
    sensitivity: float = Field(default=1.0, ge=0.25, le=4)
    absorption: float = Field(default=1.0, ge=0.25, le=2)

    def question(self, window: Window, written_rules: list[str]) -> Question:
        rules = list(written_rules)
        if self.quiet_nights:
            rules.append(NIGHT_RULE)
        if self.rule != "none":
            action = ACTIONS[self.rule].format(self.give_u_per_h) + " until horizon" * self.lasting
            rules.insert(0, f"glucose < {self.below_mgdl} mg/dL -> {action}")
        edits = None if self.policy_only else self.edits or None
        return Question(window, tuple(rules), None, edits, self.policy_only, self.settings())

    def settings(self) -> dict[str, Any]:
        settings = self.model_dump(include=set(Settings.model_fields))
        settings |= {"change_boluses": not self.no_boluses, "change_basal": not self.no_basal}
        settings |= {"max_added_u": 0 if self.add_nothing else None}
        return Settings(**settings).model_dump(exclude_defaults=True)


def key(name: str) -> str:
    return f"glucose.{name}"


def bound(name: str) -> dict[str, Any]:
    """The keywords that tie a widget to a choice."""
    return {"key": key(name), "persist_state": "session"}


def chosen() -> Choices:
    return Choices.model_construct(**{name: st.session_state[key(name)] for name in Choices.model_fields})


def choose(**choices: Any) -> None:
    """From a callback, or before the choices' widgets are drawn."""
    st.session_state.update({key(name): value for name, value in choices.items()})


def relabelled() -> dict[str, Any]:
    """To choose again with another unit: the browser holds a slider's label until its value is set."""
    return chosen().model_dump(include={"below_mgdl", "target_low_mgdl", "target_high_mgdl"})


def settings_choices(settings: dict[str, Any]) -> dict[str, Any]:
    """The choices that stand for these settings, as far as the page has a control for them."""
    full = Settings(**settings)
    wanted = {name: value for name, value in full if name in Choices.model_fields}
    wanted |= {"no_boluses": not full.change_boluses, "no_basal": not full.change_basal}
    wanted |= {"add_nothing": full.max_added_u == 0}
    return {name: checked(Choices, name, value) for name, value in wanted.items()}


def question_choices(question: Question) -> dict[str, Any]:
    """The choices that ask a saved question again."""
    rules = list(question.rules)
    choices = {
        "rule": "none",
        "size": 0,
        "edits": question.max_edits or 0,
        "policy_only": question.policy_only,
    }
    if rules and (slid := _SLIDER_RULE.fullmatch(rules[0])):
        below, basal, dose, lasting = slid.groups()
        sliders = {"below_mgdl": int(below), "give_u_per_h": float(dose or 0), "lasting": bool(lasting)}
        if all(checked(Choices, name, value) == value for name, value in sliders.items()):
            choices |= sliders | {"rule": "suspend" if basal else "paper" if dose else "policy"}
            del rules[0]
    quiet = rules[-1:] == [NIGHT_RULE]
    choices |= {"quiet_nights": quiet, "rules": "\n".join(rules[:-1] if quiet else rules)}
    return choices | settings_choices(dict(question.settings))
