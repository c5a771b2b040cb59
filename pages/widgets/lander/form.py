"""The lander's question as the sidebar, an address or a story sets it."""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field

from otherwise.engine.errors import InputError
from otherwise.engine.question import Edit, Question
from otherwise.engine.rules import Fixed, parse_rule
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.pages.widgets.form import Form

KINDS = {"rescue": "rescue", "window": "explain", "own": "whatif"}
CONDITIONS = {
    "drift": ("Sideways speed is under", "abs(vx) < {:g}"),
    "low": ("Height is under", "y < {:g}"),
    "high": ("Height is over", "y > {:g}"),
    "falling": ("Falling faster than", "vy < -{:g}"),
    "tilt": ("Tilt (rad) is over", "abs(angle) > {:g}"),
}
SOFT_SPEED = 0.2


class LanderForm(Form, Settings, frozen=True):
    Settings: ClassVar[type[BaseModel]] = Settings

    question: Literal["usual", "rescue", "window", "own"] = "usual"  # usually a rescue, for a crash
    own_engine: Literal["main", "side", "both"] = "main"
    own_main: float = Field(default=1.0, ge=-1, le=1)
    own_side: float = Field(default=0.0, ge=-1, le=1)
    rule: bool = False
    condition: Literal["drift", "low", "high", "falling", "tilt"] = "drift"
    threshold: float = Field(default=0.18, ge=0, le=1.5)
    action: Literal["fixed", "recorded", "policy"] = "fixed"
    main: float = Field(default=0.0, ge=-1, le=1)
    side: float = Field(default=0.0, ge=-1, le=1)
    softer: bool = False

    overlay: bool = False
    close_up: bool = False

    @property
    def slider_rule(self) -> tuple[str, ...]:
        action = f"{self.main:g}, {self.side:g}" if self.action == "fixed" else self.action
        return (f"{CONDITIONS[self.condition][1].format(self.threshold)} -> {action}",) * self.rule

    @property
    def holds(self) -> tuple[Edit, ...]:
        start, stop = self.window or (0, 0)
        held = {
            part: getattr(self, f"own_{part}")
            for part in ("main", "side")
            if self.own_engine in (part, "both")
        }
        return tuple(Edit(part=part, start=start, stop=stop, value=value) for part, value in held.items())

    def asked(self) -> Question:
        """With only what its kind takes."""
        question = Form.asked(
            self.but(touchdown_speed=self.touchdown_speed or (SOFT_SPEED if self.softer else None))
        )
        question = question.but(
            kind=KINDS.get(self.question, "explain"), rules=self.slider_rule + question.rules
        )
        if question.kind == "explain":
            return question
        shared = question.model_dump(include={"kind", "rules", "settings", "agent"})
        if question.kind == "rescue":
            return Question(**shared, max_distance=self.max_distance)
        return Question(**shared, window=self.window, edits=self.changes or self.holds, after=self.after)

    def asking(self, question: Question) -> Self:
        slid = self._sliding(question.rules[0]) if question.rules else self.but(rule=False)
        form = Form.asking(slid, question.but(rules=question.rules[slid.rule :]))
        kind = next(name for name, kind in KINDS.items() if kind == question.kind)
        form = form.but(question=kind, softer=False, window=None if kind == "rescue" else form.window)
        if held := {f"own_{edit.part}": edit.value for edit in question.edits}:
            form = form.reading(held | {"own_engine": "both" if len(held) > 1 else question.edits[0].part})[0]
        return form.but(changes=() if form.holds == question.edits else question.edits)

    def _sliding(self, text: str) -> Self:
        """With its sliders set to this rule if they can make it, and otherwise with none."""
        try:
            rule = parse_rule(text)
        except InputError:
            return self.but(rule=False)
        sliders: dict[str, Any] = {
            "rule": True,
            "threshold": abs(rule.clauses[0][0].threshold.number),
            "action": rule.action,
        }
        if isinstance(rule.action, Fixed):
            sliders |= {
                "action": "fixed",
                "main": rule.action.values[0].number,
                "side": rule.action.values[-1].number,
            }
        forms = (self.reading(sliders | {"condition": condition})[0] for condition in CONDITIONS)
        return next((form for form in forms if form.slider_rule == (text,)), self.but(rule=False))
