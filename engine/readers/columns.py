"""A table in no known format, and the user's word on which column is which."""

from dataclasses import dataclass

from otherwise.engine.errors import InputError


@dataclass(frozen=True)
class Columns:
    """Which column holds what, by its name in the header."""

    time: str
    time_of_day: str | None = None  # where `time` holds the date alone
    glucose_mgdl: str | None = None
    glucose_mmol: str | None = None
    bolus_u: str | None = None
    basal_u_per_h: str | None = None
    long_acting_u: str | None = None
    carbs_g: str | None = None
    person: str | None = None  # the id, where the table holds several people

    def __post_init__(self) -> None:
        titles = [self.time, *(title for title in vars(self).values() if title is not None)]
        if not all(isinstance(title, str) for title in titles):
            raise InputError("Columns: give each column by its name in the header, and at least `time`.")


class UnknownTable(InputError):
    """A table in no known format. Ask, and pass the answer to `load` as `columns={name: Columns(...)}`."""

    def __init__(self, message: str, name: str = "", preview: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.name, self.preview = name, preview or {}
