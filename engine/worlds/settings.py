"""Checking settings against their model, with a message that users can act on."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from otherwise.engine.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def checked(model: type[Model], settings: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"Setting {first_fault(error)}.") from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}" if place else fault["msg"]
