"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the file or setting, the place and the cause, as plain text."""


class Unanswerable(Exception):
    """The data is fine but cannot carry a what-if. The message becomes the explanation's reason."""
