"""The explanation file: what `--json` prints, plus all that is needed to reopen and verify it."""

import json
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, NaiveDatetime, ValidationError, model_validator

from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import FORMAT, Answer, Arm, Explanation, Strip, to_list
from otherwise.engine.files import write_atomically
from otherwise.engine.question import Question, check_window
from otherwise.engine.readers.sources import File, Source, read_file
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.settings import first_fault

_as_array = AfterValidator(lambda values: np.array(values, float))
_as_float32 = AfterValidator(lambda values: np.array(values, np.float32))
Amounts = Annotated[list[Annotated[float, Field(ge=0)] | None], _as_array]
Series = Annotated[list[float | None] | list[list[float]], _as_array]


class _Model(BaseModel, allow_inf_nan=False):
    pass


class _Rows(_Model):
    name: str

    @model_validator(mode="after")
    def _same_length(self) -> Self:
        lengths = {len(value) for _, value in self if isinstance(value, np.ndarray)}
        if len(lengths) != 1 or 0 in lengths:
            raise ValueError("its series are empty or differ in length")
        return self


class _Glucose(_Rows):
    world: Literal["glucose"]
    step_min: Annotated[int, Field(ge=1, le=60)]
    times: Annotated[list[NaiveDatetime], AfterValidator(lambda times: np.array(times, "datetime64[s]"))]
    sensor_mgdl: Amounts
    basal_u_per_h: Amounts
    bolus_u: Amounts
    carbs_g: Amounts
    long_acting_u: Amounts | None = None
    true_mgdl: Series | None = None
    weight_kg: Annotated[float, Field(gt=0)] | None = None
    pump_sensitivity_mgdl_per_u: Annotated[float, Field(gt=0)] | None = None
    closed_loop: bool = False


class _Lander(_Rows):
    world: Literal["lander"]
    seed: Annotated[int, Field(ge=0)] | None
    gravity: Annotated[float, Field(gt=-12, lt=0)]
    observations: Annotated[list[Annotated[list[float], Field(min_length=8, max_length=8)]], _as_float32]
    actions: Annotated[list[tuple[float, float]], _as_float32]
    rewards: Series
    enable_wind: bool = False
    wind_power: float = 15.0
    turbulence_power: float = 1.5


class _Answer(_Model):
    gain: float
    distance: float
    safe: bool
    tail: dict[str, Series]
    governed: tuple[int, ...]
    summary: str
    details: dict[str, Any]


class _Strip(_Model):
    windows: tuple[tuple[int, int], ...]
    gains: Series


class _Reopening(_Model):
    episode: Annotated[_Glucose | _Lander, Field(discriminator="world")]
    question: Question
    answer: _Answer  # its series are those of `counterfactual`
    frontier: list[_Answer]
    chosen: Annotated[int, Field(ge=0)] | None
    strip: _Strip | None
    view: dict[str, Any] = {}


class _Version(_Model):
    format: Annotated[int, Field(ge=1)]


class _File(_Version):
    window: tuple[int, int]
    reason: str | None
    seconds: float
    original: dict[str, Series]
    counterfactual: dict[str, Series]
    reopen: _Reopening

    @model_validator(mode="after")
    def _arms_match(self) -> Self:
        arms = [self.counterfactual, *(answer.tail for answer in self.reopen.frontier)]
        if "actions" not in self.original or any(arm.keys() != self.original.keys() for arm in arms):
            raise ValueError("its arms do not hold the same series")
        if (self.reopen.chosen or 0) >= max(len(self.reopen.frontier), 1):
            raise ValueError("the chosen answer is not on the frontier")
        return self


def to_bytes(explanation: Explanation) -> bytes:
    frontier, answer, strip = explanation.frontier, explanation.answer, explanation.strip
    reopening: dict[str, Any] = {
        "episode": {"world": explanation.world, **_plain(explanation.episode)},
        "question": _plain(explanation.question),
        "answer": _plain(answer) | {"tail": {}},
        "frontier": [_plain(point) for point in frontier],
        "chosen": frontier.index(answer) if answer in frontier else None,
        "strip": strip and _plain(strip),
        "view": dict(explanation.view),
    }
    return json.dumps(
        explanation.to_json() | {"reopen": reopening}, default=_listed, allow_nan=False
    ).encode()


def _plain(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _listed(array: Any) -> Any:
    if array.dtype.kind == "M":
        return array.astype("datetime64[s]").astype(str).tolist()
    return to_list(array) if array.dtype.kind == "f" else array.tolist()


def save(explanation: Explanation, path: Path | str) -> None:
    write_atomically(Path(path), to_bytes(explanation))


def is_explanation(file: File) -> bool:
    return re.match(rb'\s*{\s*"format"\s*:\s*\d', file.content) is not None


def reopen(source: Source) -> Explanation:
    """A saved explanation, whole: its recording, question, frontier and chosen answer."""
    file = read_file(source)
    try:
        if _Version.model_validate_json(file.content).format > FORMAT:
            raise InputError(f"{file.name}: was saved by a newer Otherwise; upgrade to open it.")
        saved = _File.model_validate_json(file.content)
    except ValidationError as error:
        raise InputError(
            f"{file.name}: is no whole explanation, as `--save` writes: {first_fault(error)}."
        ) from None
    kept = saved.reopen
    kind = GlucoseEpisode if kept.episode.world == "glucose" else LanderEpisode
    episode: Episode = kind(**{name: value for name, value in kept.episode if name != "world"})
    check_window((saved.window[0], saved.window[0] + 1), file.name, episode.steps)
    tail: dict[str, Any] = {name: series[saved.window[0] :] for name, series in saved.counterfactual.items()}
    answer = replace(Answer(**dict(kept.answer)), tail=tail)
    frontier = tuple(
        answer if n == kept.chosen else Answer(**dict(point)) for n, point in enumerate(kept.frontier)
    )
    strip = Strip(**dict(kept.strip)) if kept.strip else None
    original: Arm = saved.original  # type: ignore[assignment]
    return Explanation(
        episode,
        kept.question,
        saved.window,
        original,
        answer,
        frontier,
        saved.reason,
        saved.seconds,
        strip,
        kept.view,
    )
