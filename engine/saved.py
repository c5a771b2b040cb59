"""The explanation file: what `--json` prints, plus all that is needed to reopen and verify it."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError, model_validator

from otherwise.engine.episode import Episode, Receipt
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import FORMAT, Answer, Arm, Explanation, Strip, listed
from otherwise.engine.files import KINDS, as_path, check_replaceable, write_atomically
from otherwise.engine.question import Question, Window, check_window
from otherwise.engine.readers.environment import Environment
from otherwise.engine.readers.sources import File, Source, read_file
from otherwise.engine.validation import expected, first_fault
from otherwise.engine.worlds import world_named


class _Reopening(BaseModel, allow_inf_nan=False):
    episode: dict[str, Any]
    question: Question
    answer: Answer  # its series, gain and distance are those that the file prints
    frontier: tuple[Answer, ...]
    chosen: NonNegativeInt | None
    examined: bool = True
    strip: Strip | None
    receipt: Receipt | None = None
    pins: tuple[Question, ...] = ()
    view: dict[str, Any] = {}


class _Version(BaseModel, allow_inf_nan=False):
    format: Annotated[int, Field(ge=1)]


class _File(_Version):
    window: Window
    reason: str | None
    gain: float
    distance: float
    seconds: float
    original: Arm
    counterfactual: Arm
    reopen: _Reopening

    @model_validator(mode="after")
    def _arms_match(self) -> Self:
        arms = [self.counterfactual, *(answer.tail for answer in self.reopen.frontier)]
        if "actions" not in self.original or any(arm.keys() != self.original.keys() for arm in arms):
            raise ValueError("its arms do not hold the same series")
        if self.reopen.frontier and self.reopen.chosen not in range(len(self.reopen.frontier)):
            raise ValueError("the chosen answer is not on the frontier")
        return self


@cache
def _episode_type(world: str) -> TypeAdapter[Episode]:
    return TypeAdapter(getattr(world_named(world), f"{world.title()}Episode"))


def stored_episode(episode: Episode) -> dict[str, Any]:
    return {"world": episode.world, **_episode_type(episode.world).dump_python(episode, mode="json")}


def restored_episode(stored: Mapping[str, Any]) -> Episode:
    episode = _episode_type(stored["world"]).validate_python(stored)
    if {len(value) for value in vars(episode).values() if hasattr(value, "shape")} != {episode.steps or None}:
        raise ValueError("its series are empty or differ in length")
    return episode


def to_bytes(explanation: Explanation) -> bytes:
    kept = {name: getattr(explanation, name, None) for name in _Reopening.model_fields}
    kept |= {"episode": stored_episode(explanation.episode), "answer": replace(explanation.answer, tail={})}
    kept["chosen"] = explanation.point if explanation.frontier else None
    whole = {"original": listed(explanation.original), "counterfactual": listed(explanation.counterfactual)}
    whole["reopen"] = _Reopening.model_construct(**kept).model_dump(mode="json", warnings=False)
    return json.dumps(explanation.to_json() | whole, allow_nan=False).encode()


def save(explanation: Explanation, path: PathLike[str] | str) -> None:
    check_replaceable(path := as_path(path), "explanation")
    write_atomically(path, to_bytes(expected(explanation, Explanation, "an explanation")))


def is_explanation(file: File) -> bool:
    return re.match(KINDS["explanation"], file.content) is not None


def reopen(source: Source, env: Any = None) -> Explanation:
    """A saved explanation, whole: its recording, question, frontier, chosen answer and pins.

    `env` is as for `load`: no file holds the user's own environment.
    """
    file = read_file(source)
    try:
        if _Version.model_validate_json(file.content).format > FORMAT:
            raise InputError(f"{file.name}: was saved by a newer Otherwise; upgrade to open it.")
        saved = _File.model_validate_json(file.content)
        explanation = _explanation(saved, file.name)
        if saved.format == 1:
            explanation = _from_format_1(explanation, json.loads(file.content)["reopen"])
        world_named(explanation.world).words.lines(explanation)  # series or details may be missing
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = first_fault(error) if isinstance(error, ValidationError) else "its parts do not fit together"
        raise InputError(f"{file.name}: is no whole explanation, as `--save` writes: {cause}.") from None
    if (factory := Environment.of(env).factory) and hasattr(explanation.episode, "factory"):
        return replace(explanation, episode=replace(explanation.episode, factory=factory))  # type: ignore[call-arg]
    return explanation


def _explanation(saved: _File, name: str) -> Explanation:
    kept, start = dict(saved.reopen), saved.window[0]
    episode, chosen = restored_episode(kept.pop("episode")), kept.pop("chosen")
    check_window((start, start + 1), name, episode.steps)
    tail = {series: values[start:] for series, values in saved.counterfactual.items()}
    kept["answer"] = replace(kept["answer"], tail=tail, gain=saved.gain, distance=saved.distance)
    kept["frontier"] = tuple(
        kept["answer"] if n == chosen else point for n, point in enumerate(kept["frontier"])
    )
    printed = saved.model_dump(include={"window", "reason", "seconds"})
    return Explanation(episode, original=saved.original, **printed, **kept)


def _from_format_1(explanation: Explanation, stored: Mapping[str, Any]) -> Explanation:
    """Format 1 held each answer's words, and neither the question's kind nor the size that was chosen."""
    from otherwise.engine.frontier import knee_of

    def worded(answer: Answer, fields: Mapping[str, Any]) -> Answer:
        summary = " ".join(filter(None, [explanation.reason, fields["summary"]]))
        return replace(answer, details={**answer.details, "summary": summary})

    question, point = explanation.question, explanation.point
    frontier = tuple(map(worded, explanation.frontier, stored["frontier"]))
    answer = frontier[point] if frontier else worded(explanation.answer, stored["answer"])
    if frontier:
        default = knee_of(frontier) if question.max_distance is None else len(frontier) - 1
        question = question.but(size=point - default)
    elif explanation.found:
        question = question.but(kind="whatif")
    examined = bool(explanation.answer.details)
    explanation = replace(explanation, question=question, answer=answer, frontier=frontier, examined=examined)
    return world_named(explanation.world).migration.from_format_1(explanation)
