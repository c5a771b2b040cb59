"""A question as a page's widgets and its address hold it."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from otherwise.engine.question import MAX_EDITS, Edit, Question, Window

Edits = Annotated[
    tuple[Edit, ...], BeforeValidator(lambda edits: json.loads(edits) if isinstance(edits, str) else edits)
]


class Form(BaseModel, frozen=True, allow_inf_nan=False):
    """A page's form adds its world's settings, and fields for widgets that build a rule or an edit."""

    Settings: ClassVar[type[BaseModel]]

    window: Window | None = None
    size: int = 0
    rules: str = ""  # as typed, right or wrong
    changes: Edits = ()
    after: str | None = None
    agent: str | None = None
    policy: str | None = None
    policy_only: bool = False
    edits: int = Field(default=0, ge=0, le=MAX_EDITS)  # at most; 0 is any number
    max_distance: float | None = Field(default=None, ge=0)

    def asked(self) -> Question:
        shared = self.model_dump(include=set(Form.model_fields) & set(Question.model_fields) - {"edits"})
        settings = self.Settings.model_construct(
            **{name: getattr(self, name) for name in self.Settings.model_fields}
        )
        return Question(
            **shared, max_edits=self.edits or None, settings=settings.model_dump(exclude_defaults=True)
        )

    def asking(self, question: Question) -> Self:
        """With this question in place of its own."""
        shared = {
            name: getattr(question, name) for name in Form.model_fields.keys() & Question.model_fields.keys()
        }
        shared |= {"rules": "\n".join(question.rules), "edits": question.max_edits or 0}
        changes = {"changes": question.edits} if question.kind == "whatif" else {}
        return self.but(**shared | changes | dict(self.Settings(**question.settings)))

    def but(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def address(self, usual: "Form") -> dict[str, str]:
        """What differs from the usual form, as text. An uploaded agent stays out."""
        values = self.model_dump(mode="json", exclude={"agent"} if self.agent else None)
        return {
            name: _spelt(value)
            for name, value in values.items()
            if getattr(self, name) != getattr(usual, name)
        }

    def reading(self, values: Mapping[str, Any]) -> tuple[Self, list[str]]:
        """With these values, which may be an address's texts; and the names of those that make no sense."""
        taken = {
            name: None if value == "" != getattr(self, name) else value
            for name, value in values.items()
            if name in type(self).model_fields
        }
        try:
            return self.model_validate(dict(self) | taken), []
        except ValidationError as error:
            wrong = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]} & taken.keys() or set(
                taken
            )
        form, others = (
            self.reading({name: taken[name] for name in taken.keys() - wrong}) if wrong else (self, [])
        )
        return form, sorted({*wrong, *others})


def _spelt(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], int):
        return ":".join(map(str, value))
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, separators=(",", ":"))
    )
