"""`audit`: every episode under some paths, explained on every core, resumably."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, PositiveInt

from otherwise.engine.agent import Agent
from otherwise.engine.auditing.cases import Case, GivenAgent, Row, cases_in, file_row, files_of
from otherwise.engine.auditing.executors import Executor, local_executor, ray_executor
from otherwise.engine.auditing.figures import overview_html
from otherwise.engine.auditing.journal import (
    OVERVIEW,
    OWN_FILES,
    Journal,
    check_reusable,
    read_people,
    write_diagnosis,
    write_people,
    write_table,
)
from otherwise.engine.auditing.verdicts import Diagnosis
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import as_path, write_atomically
from otherwise.engine.jobs import Job
from otherwise.engine.question import Rules
from otherwise.engine.readers import Person, people_in
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.readers.environment import Environment
from otherwise.engine.validation import checked
from otherwise.engine.workers import cores
from otherwise.engine.world import world_class
from otherwise.engine.worlds import WORLDS, world_named

QUEUED_A_WORKER = 2
TRIES = 3
CLINIC = 25  # more people than this are only ranked, unless their days are asked for
MOST_DIAGNOSED = 2000  # recorded episodes, which are kept in memory


@dataclass
class Tally:
    share: float = 0.0  # of the work, from 0 to 1
    explained: int = 0
    resumed: int = 0  # found in the journal, and not done again
    failed: int = 0
    diagnosing: bool = False


class _Order(BaseModel):
    rules: Rules
    workers: PositiveInt | None


def audit(
    *paths: Path | str,
    out: Path | str,
    rules: Sequence[str] = (),
    workers: int | None = None,
    ray: str | None = None,
    day_first: bool | None = None,
    agent: Any = None,
    normalisation: Any = None,
    against: Any = None,
    env: Any = None,
    labels: Mapping[str, str] | None = None,
    people_only: bool | None = None,
    progress: Callable[[Tally], None] = lambda tally: None,
) -> pa.Table:
    """Explain the best window of each flight and patient-day. The table is also saved in `out`.

    A bad file becomes a row with its `error`. Run again with the same `out`, it does only what is left.
    Given the `agent` that made the episodes, it diagnoses how that fails, `against` any other.
    `env` is as for `load`.
    The files are sorted into recordings by `people_in`, which `labels` corrects.
    People with a week of readings are ranked too; `people_only` skips their days, as a clinic's audit does
    by default.
    """
    asked = checked(_Order, {"rules": rules, "workers": workers}, "The audit's")
    given = [path for some in paths for path in (some if isinstance(some, list | tuple) else [some])]
    paths, out, rules = tuple(map(as_path, given)), as_path(out), _checked(asked.rules, WORLDS)
    if missing := [path for path in paths if not Path(path).exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    own = {out.resolve() / name for name in OWN_FILES}
    people = people_in(paths, day_first=day_first, labels=labels, env=env) if paths else []
    people = [each for each in people if not own & {(path := files_of(each)[0].resolve()), path.parent}]
    if not people:
        raise InputError(f"{', '.join(map(str, paths)) or 'No path'}: holds no files to audit.")
    if people_only is None:
        people_only = sum(person.has_readings for person in people) > CLINIC
    check_reusable(out, map(as_path, paths))
    if agent is None and (against is not None or normalisation is not None):
        raise InputError("Give the agent that made the episodes too.")
    pilot = None if agent is None else GivenAgent.of(agent, normalisation)
    rival = None if against is None else load_agent(against)
    # Other processes cannot be sent a function that has no file.
    env = Environment.of(env)
    size = 1 if (pilot and not pilot.paths) or callable(env.make) else asked.workers or cores()
    with (
        closing(Journal(out)) as journal,
        ray_executor(ray, size) if ray else local_executor(size) as executor,
    ):
        run, worlds = _Run(journal, executor, progress), set[str]()
        made, ranked = list[Case](), list[str]()
        for number, person in enumerate(people):
            try:
                cases = list(cases_in(person, rules, day_first, pilot, env))
            except InputError as error:
                run.refuse(person, str(error))
                continue
            cases = [case for case in cases if case.whole] or cases if people_only else cases
            ranked += [case.key for case in cases if case.whole]
            worlds |= {case.episode.world for case in cases}
            made += cases[: MOST_DIAGNOSED - len(made)] if pilot else []
            for place, case in enumerate(cases):
                run.tally.share = (number + place / len(cases)) / len(people)
                run.start(case, person.label)
        _checked(rules, worlds or WORLDS)
        rows = run.finish()
        diagnosis, typical = _diagnosed(made, run, rival) if made else (None, [])
        table = write_table(out, (row | {"day_first": day_first} for row in rows if "figures" not in row))
        write_people(
            out, [row | {"day_first": day_first} for row in map(run.row, ranked) if "figures" in row]
        )
        write_diagnosis(out, diagnosis, typical)
    write_atomically(out / OVERVIEW, overview_html(table.to_pandas(), diagnosis, read_people(out)).encode())
    return table


def _diagnosed(
    cases: Sequence[Case], run: "_Run", rival: Agent | None
) -> tuple[Diagnosis | None, list[Explanation | None]]:
    """From those that the agent made, in the first world where it can be tried anew."""
    from otherwise.engine.auditing.diagnosis import diagnose
    from otherwise.engine.repairing.subject import Subject

    rows = {case: run.row(case.key) for case in cases}
    if all(errors := [row["error"] for row in rows.values()]):
        raise InputError(errors[0])
    own = [case for case, row in rows.items() if row.get("ending_before")]
    if not own or not (agent := own[0].agent) or not hasattr(world_named(own[0].episode.world), "repair"):
        return None, []
    run.tally.diagnosing = True
    run.progress(run.tally)
    own = [case for case in own if case.episode.world == own[0].episode.world]
    episodes = [replace(case.episode, name=f"{case.files[0].name}, episode {case.number}") for case in own]
    endings = [rows[case]["ending_before"] for case in own]
    subject = Subject.of(episodes, agent.agent, {})
    return diagnose(subject, episodes, endings, own[0].rules, subject.rival(rival) if rival else None)


def _checked(rules: tuple[str, ...], worlds: Iterable[str]) -> tuple[str, ...]:
    """Rules that none of these worlds can obey are refused."""
    refusals = []
    for name in worlds:
        try:
            if rules:
                world_class(name).check_rules(rules)
            return tuple(rule.strip() for rule in rules)
        except InputError as refusal:
            refusals.append(str(refusal))
    raise InputError(" ".join(dict.fromkeys(refusals)))


class _Run:
    """Keeps a few cases under way at a time, so that memory does not grow with the audit."""

    def __init__(self, journal: Journal, executor: Executor, progress: Callable[[Tally], None]) -> None:
        self.journal, self.executor, self.progress, self.tally = journal, executor, progress, Tally()
        self._labels: dict[str, str] = {}  # by key, in order. Other files may change a label, but no answer.
        self._failures: dict[str, Row] = {}  # kept out of the journal, so that another run tries them again
        self._running: dict[Future[Row], Case] = {}
        self._tries: Counter[str] = Counter()

    def refuse(self, person: Person, reason: str) -> None:
        self._labels[person.label] = person.label
        self._fail(person.label, file_row(files_of(person), error=reason))

    def start(self, case: Case, label: str) -> None:
        self._labels[case.key] = label
        if self.journal.get(case.key):
            self.tally.resumed += 1
        else:
            self._running[self.executor.submit(case)] = case
            self._collect(QUEUED_A_WORKER * self.executor.size - 1)
        self.progress(self.tally)

    def finish(self) -> Iterator[Row]:
        self._collect(0)
        self.tally.share = 1.0
        self.progress(self.tally)
        return map(self.row, self._labels)

    def row(self, key: str) -> Row:
        return (self.journal.get(key) or self._failures[key]) | {"label": self._labels[key]}

    def _collect(self, leave: int) -> None:
        while len(self._running) > leave:
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                case, fault = self._running.pop(future), future.exception()
                if fault and self._tries[case.key] < TRIES - 1:  # its worker may have been killed
                    self._tries[case.key] += 1
                    self._running[self.executor.submit(case)] = case
                elif fault:
                    self._fail(case.key, case.row(error=f"Failed {TRIES} times: {type(fault).__name__}."))
                elif (row := future.result())["error"]:
                    self._fail(case.key, row)
                else:
                    self.journal.put(case.key, row)
                    self.tally.explained += 1

    def _fail(self, key: str, row: Row) -> None:
        self._failures[key] = row
        self.tally.failed += 1


def audit_job(request: bytes, job: Job) -> None:
    """`audit` in the background, for the page."""
    options: dict[str, Any] = json.loads(request)
    audit(*options.pop("paths"), **options, progress=lambda tally: job.report(vars(tally)))
