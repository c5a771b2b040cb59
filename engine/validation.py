"""Checking what users give against a pydantic model, with a message that they can act on."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from otherwise.engine.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
Value = TypeVar("Value")


def checked(model: type[Model], values: Any, what: str = "Setting") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{what} {first_fault(error)}.") from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def expected(value: Any, kind: type[Value], source: str) -> Value:
    """`source` completes "give ...", for a value of another kind."""
    if not isinstance(value, kind):
        raise InputError(f"Give {source}, not a {type(value).__name__}.")
    return value
