"""`audit`: every episode under some paths, explained on every core, resumably."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, PositiveInt

from otherwise.engine.auditing.cases import Case, Row, cases_in, file_row
from otherwise.engine.auditing.executors import Executor, local_executor, ray_executor
from otherwise.engine.auditing.figures import overview_html
from otherwise.engine.auditing.journal import OVERVIEW, OWN_FILES, Journal, check_reusable, write_table
from otherwise.engine.errors import InputError
from otherwise.engine.files import as_path, write_atomically
from otherwise.engine.jobs import Job
from otherwise.engine.question import Rules
from otherwise.engine.readers import recordings_in
from otherwise.engine.validation import checked
from otherwise.engine.workers import cores
from otherwise.engine.world import world_class
from otherwise.engine.worlds import WORLDS

QUEUED_A_WORKER = 2
TRIES = 3


@dataclass
class Tally:
    share: float = 0.0  # of the work, from 0 to 1
    explained: int = 0
    resumed: int = 0  # found in the journal, and not done again
    failed: int = 0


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
    progress: Callable[[Tally], None] = lambda tally: None,
) -> pa.Table:
    """Explain the best window of each flight and patient-day. The table is also saved in `out`.

    A bad file becomes a row with its `error`. Run again with the same `out`, it does only what is left.
    """
    asked = checked(_Order, {"rules": rules, "workers": workers}, "The audit's")
    given = [path for some in paths for path in (some if isinstance(some, list | tuple) else [some])]
    paths, out, rules = tuple(map(as_path, given)), as_path(out), _checked(asked.rules, WORLDS)
    if missing := [path for path in paths if not Path(path).exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    own = {out.resolve() / name for name in OWN_FILES}
    groups = [group for group in recordings_in(*paths) if group[0].resolve() not in own]
    if not groups:
        raise InputError(f"{', '.join(map(str, paths)) or 'No path'}: holds no files to audit.")
    check_reusable(out, map(as_path, paths))
    size = asked.workers or cores()
    with (
        closing(Journal(out)) as journal,
        ray_executor(ray, size) if ray else local_executor(size) as executor,
    ):
        run, worlds = _Run(journal, executor, progress), set[str]()
        for number, files in enumerate(groups):
            try:
                cases = list(cases_in(files, rules, day_first))
            except InputError as error:
                run.refuse(files, str(error))
                continue
            worlds |= {case.episode.world for case in cases}
            for place, case in enumerate(cases):
                run.tally.share = (number + place / len(cases)) / len(groups)
                run.start(case)
        _checked(rules, worlds or WORLDS)
        table = write_table(out, (row | {"day_first": day_first} for row in run.finish()))
    write_atomically(out / OVERVIEW, overview_html(table.to_pandas()).encode())
    return table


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
        self._order: list[str] = []
        self._failures: dict[str, Row] = {}  # kept out of the journal, so that another run tries them again
        self._running: dict[Future[Row], Case] = {}
        self._tries: Counter[str] = Counter()

    def refuse(self, files: tuple[Path, ...], reason: str) -> None:
        self._order.append(str(files))
        self._fail(str(files), file_row(files, error=reason))

    def start(self, case: Case) -> None:
        self._order.append(case.key)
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
        return (self.journal.get(key) or self._failures[key] for key in self._order)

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
