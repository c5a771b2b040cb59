"""NumPy arrays, and how they are stored as JSON."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def to_list(array: NDArray) -> list[Any]:
    """JSON has no NaN: what is unknown becomes null."""
    if array.dtype.kind == "M":
        return array.astype("datetime64[s]").astype(str).tolist()
    return (np.where(np.isnan(array), np.array(None), array) if array.dtype.kind == "f" else array).tolist()


def stored_as(lists: Any, dtype: str = "float64") -> GetPydanticSchema:
    """Annotates an array that pydantic checks as lists of this type when it reads one."""
    return GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            lambda values: np.array(values, dtype),
            handler.generate_schema(lists),
            serialization=core_schema.plain_serializer_function_ser_schema(to_list),
        )
    )


Series = Annotated[Array, stored_as(list[float | None] | list[list[float | None]])]
