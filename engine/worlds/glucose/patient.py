"""What the glucose world needs of whoever wore the sensor: a virtual patient, or a twin fitted to a log."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.reactions.learnt import Reactions


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bodies that could have made a stretch of the recording, ready for the kernel.

    A counterfactual is the recording plus the difference that the changed doses make in a body, so that
    unchanged doses give the recording itself. Body 0 is the best guess, and a virtual patient has no other.
    A twin's body 1 is as sensitive as it could plausibly be, and is held to the low guard; the rest
    are the ensemble whose 5th and 95th percentiles are the band.
    """

    parameters: Array  # bodies x PARAMETERS
    states: Array  # bodies x STATES, at the stretch's start
    appearance: Array  # bodies x (2 x minutes + 1)
    background_u_per_min: Array  # steps: insulin that is no action, such as a long-acting dose's release
    strength: float = 1.0  # the factor on body 0's glucose that gives its effects their size


class Patient(Protocol):
    label: str  # "adult#003", or "a fitted twin"
    daily_insulin_u: float  # an answer adds at most a fifth of it; infinite where the body is known exactly

    @property
    def reactions(self) -> Reactions | None:
        """Of their pump and of themselves, where these were learnt."""

    def summary(self) -> Mapping[str, Any]:
        """What is known of the patient and the fit, as plain JSON values."""

    def bodies(self, start: int, stop: int, carbs_g: Array | None = None, absorption: float = 1.0) -> Bodies:
        """For steps `start` up to `stop`, which may lie past the recording's end, where nothing is eaten.

        `carbs_g` (one item a step of the stretch) replaces the recorded meals, and `absorption` scales how
        fast the gut works from `start` on. Called for every window of a survey, so it has to be quick.
        """

    def obstacle(self, start: int, stop: int) -> str | None:
        """Why the data cannot carry a what-if on this window, as a sentence; None where it can."""
