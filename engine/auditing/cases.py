"""The pieces of an audit: a flight or a patient-day each, and the row that explaining one gives."""

import hashlib
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from otherwise.engine.agent import Agent
from otherwise.engine.asking import explain
from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError, printable
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.readers import Person, load, people_in
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.readers.code import is_named
from otherwise.engine.readers.environment import Environment
from otherwise.engine.workers import keep_to_one_core
from otherwise.engine.world import World, open_world
from otherwise.engine.worlds import world_named

Row = dict[str, Any]
EDITION = 2  # of what a row means: a journal's older rows are done again


@dataclass(frozen=True, eq=False)
class GivenAgent:
    agent: Agent
    paths: dict[str, str | None]  # of `agent` and its `normalisation`, where they have one
    digest: str  # one with no file is never taken for an earlier one

    @classmethod
    def of(cls, source: Any, normalisation: Any) -> "GivenAgent":
        agent, given = (
            load_agent(source, None, normalisation),
            {"agent": source, "normalisation": normalisation},
        )
        paths = {
            name: os.path.realpath(own) for name, own in given.items() if isinstance(own, str | os.PathLike)
        }
        if any(own is not None and name not in paths for name, own in given.items()):
            return cls(agent, {}, secrets.token_hex())
        files = [path.rpartition(":")[0] if is_named(path) else path for path in paths.values()]
        return cls(agent, dict(paths), f"{agent.name}/{_digest(files)}")


@dataclass(frozen=True, eq=False)
class Case:
    files: tuple[Path, ...]
    number: int  # of the episode in its recording
    day: int | None
    span: Window | None  # where the window is sought
    episode: Episode
    fingerprint: str  # of the files' names and contents, and the question
    rules: tuple[str, ...]
    digest: str  # of the files' contents alone
    agent: GivenAgent | None
    part: str | None  # what tells its recording from others in the same files
    whole: bool = False  # whether it is a person's review, in place of one answer

    @property
    def key(self) -> str:
        return f"{self.fingerprint}/{self.number}/{self.day}"

    def row(self, **results: Any) -> Row:
        place = {"world": self.episode.world, "episode": self.number, "day": self.day}
        place |= {"date": self.episode.date_at(self.span[0] if self.span else 0), "part": self.part}
        agent = self.agent.paths if self.agent else {}
        return file_row(self.files, rules=list(self.rules), digest=self.digest, **place, **agent, **results)


def file_row(files: Sequence[Path], **results: Any) -> Row:
    known = {"file": printable(files[0]), "files": [printable(os.path.realpath(path)) for path in files]}
    verdicts = dict.fromkeys(("examined", "found", "better"), False)
    return known | verdicts | {"gain": None, "distance": None, "error": None, "better_with": None} | results


def files_of(person: Person) -> tuple[Path, ...]:
    return tuple(source for source in person.sources if isinstance(source, Path))


def cases_in(
    person: Person,
    rules: tuple[str, ...],
    day_first: bool | None,
    agent: GivenAgent | None = None,
    env: Any = None,
) -> Iterator[Case]:
    recording, files, env = person.load(), files_of(person), Environment.of(env)
    digest = _digest(files)
    asked = EDITION, files, person.key, rules, day_first, digest, agent and agent.digest, _told_apart(env)
    fingerprint = hashlib.sha256(repr(asked).encode()).hexdigest()[:32]
    for number, episode in enumerate(recording.episodes):
        for day, span in world_named(episode.world).audit.cases(episode):
            yield Case(files, number, day, span, episode, fingerprint, rules, digest, agent, person.key)
        if (ranking := getattr(world_named(episode.world), "ranking", None)) and ranking.is_ranked(episode):
            yield Case(
                files, number, None, None, episode, fingerprint, rules, digest, agent, person.key, True
            )


def _told_apart(env: Environment) -> Any:
    """A function with no file is never taken for an earlier one."""
    if callable(env.make):
        return secrets.token_hex()
    return env, env.make and env.factory and _digest([env.make.rpartition(":")[0]])


def _digest(files: Sequence[Path | str]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with Path(path).open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:32]


# A worker's last world: a recording's days come in a run, and share one fitted twin.
_opened: dict[tuple[str, int], World] = {}


def examine(case: Case) -> Row:
    keep_to_one_core()
    try:
        key = case.fingerprint, case.number
        if case.whole:
            figures = world_named(case.episode.world).ranking.row(_opened.get(key, case.episode), case.rules)
            return case.row(figures=figures)
        if key not in _opened:
            _opened.clear()
            _opened[key] = open_world(case.episode)
        world = _opened[key]
        explanation = explain(
            world, rules=case.rules, within=case.span, agent=case.agent and case.agent.agent
        )
    except InputError as error:
        return case.row(error=str(error))
    return case.row(
        examined=explanation.examined,
        found=explanation.found,
        gain=explanation.gain,
        distance=explanation.distance,
        window_start=explanation.window[0],
        window_stop=explanation.window[1],
        summary=explanation.summary,
        **world_named(explanation.world).audit.row(explanation, world),
    )


def recording_of(row: Row) -> Recording:
    """Of a row's episode alone, from its files."""
    recording = _recording(row)
    if row["digest"] not in (None, _digest(row["files"])):
        raise InputError(
            f"{row['file']}: has changed since the audit. Start the audit again to bring it up to date."
        )
    episode = recording.episode(row["episode"])
    return replace(recording, episodes=(replace(episode, name=row["label"] or episode.name),))


def explain_row(row: Row) -> Explanation:
    """The explanation behind a row of an audit's table."""
    if is_named(row["agent"] or "") or (row["better_with"] == "agent" and not row["agent"]):
        raise InputError(
            "This audit's agent is Python code, which is never run from a saved file. Use `explain`."
        )
    agent = row["agent"] and load_agent(row["agent"], None, row["normalisation"])
    window = row["window_start"], row["window_stop"]
    return explain(recording_of(row).episode(), window, row["rules"], agent=agent)


def _recording(row: Row) -> Recording:
    if row["part"] is None:
        return load(*row["files"], day_first=row["day_first"])
    for person in people_in(row["files"], day_first=row["day_first"]):
        if person.key == row["part"]:
            return person.load()
    raise InputError(f"{row['file']}: does not hold {row['label']} as a recording by itself.")
