"""The one error that users are meant to see."""

import re

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029]")


def printable(name: object) -> str:
    """A file's name that any terminal, page, JSON or Parquet takes. On Linux it may hold any byte."""
    return UNPRINTABLE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", str(name))


class InputError(ValueError):
    """Bad input. The message names the file or setting, the place and the cause, as plain text."""

    def __str__(self) -> str:
        return "\n".join(map(printable, super().__str__().split("\n")))


class Unanswerable(Exception):
    """The data is fine but cannot carry a what-if. The message becomes the explanation's reason."""
