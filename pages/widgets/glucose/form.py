"""The glucose question as the sidebar, an address or a story sets it."""

from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field

from otherwise.engine.errors import InputError
from otherwise.engine.question import MAX_EDITS, Question
from otherwise.engine.rules import Fixed, parse_rule
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.pages.widgets.form import Form

NIGHT_RULE = "hour >= 22 or hour < 6 -> recorded"
ACTIONS = {"suspend": "basal {:g} U/h", "paper": "{:g} U/h", "policy": "policy"}
MOST_GIVEN_U_PER_H = 4.0


class GlucoseForm(Form, Settings, frozen=True):
    Settings: ClassVar[type[BaseModel]] = Settings

    edits: int = Field(default=3, ge=0, le=MAX_EDITS)
    rule: Literal["suspend", "paper", "policy", "none"] = "suspend"
    below_mgdl: int = Field(default=80, ge=40, le=400)
    give_u_per_h: float = Field(default=0.0, ge=0, le=MOST_GIVEN_U_PER_H)
    lasting: bool = False
    quiet_nights: bool = False
    add_nothing: bool = False
    no_boluses: bool = False
    no_basal: bool = False

    unit: Literal["mg/dL", "mmol/L"] = "mg/dL"
    overlay: bool = False
    tab: Literal["Overview", "What if", "Your own", "Review", "Next visit", "Data"] | None = None

    @property
    def slider_rule(self) -> tuple[str, ...]:
        if self.rule == "none":
            return ()
        action = ACTIONS[self.rule].format(self.give_u_per_h) + " until horizon" * self.lasting
        return (f"glucose < {self.below_mgdl} mg/dL -> {action}",)

    def asked(self) -> Question:
        """A page's answers are always practical ones."""
        plain = self.but(edits=0 if self.policy_only else self.edits)
        plain = plain.but(
            practical=not plain.edits,
            max_added_u=0 if self.add_nothing else self.max_added_u,
            change_boluses=self.change_boluses and not self.no_boluses,
            change_basal=self.change_basal and not self.no_basal,
        )
        question = Form.asked(plain)
        return question.but(rules=(NIGHT_RULE,) * self.quiet_nights + self.slider_rule + question.rules)

    def asking(self, question: Question) -> Self:
        quiet = question.rules[:1] == (NIGHT_RULE,)
        rules = question.rules[quiet:]
        slid = self._sliding(rules[0]) if rules else self.but(rule="none")
        form = Form.asking(slid, question.but(rules=rules[len(slid.slider_rule) :]))
        switches = {
            "add_nothing": form.max_added_u == 0,
            "no_boluses": not form.change_boluses,
            "no_basal": not form.change_basal,
        }
        rest = {
            "max_added_u": form.max_added_u or None,
            "change_boluses": True,
            "change_basal": True,
            "practical": False,
        }
        return form.but(
            quiet_nights=quiet, edits=self.edits if question.policy_only else form.edits, **switches, **rest
        )

    def _sliding(self, text: str) -> Self:
        """With its sliders set to this rule if they can make it, and otherwise with none."""
        try:
            rule = parse_rule(text)
        except InputError:
            return self.but(rule="none")
        sliders = {
            "below_mgdl": rule.clauses[0][0].threshold.number,
            "lasting": rule.lasting,
            "rule": "policy",
        }
        if isinstance(rule.action, Fixed):
            sliders |= {
                "rule": "suspend" if rule.action.part else "paper",
                "give_u_per_h": rule.action.values[0].number,
            }
        slid = self.reading(sliders)[0]
        return slid if slid.slider_rule == (text,) else self.but(rule="none")
