"""`audit`: every episode under some paths, explained on every core, resumably."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from otherwise.engine.auditing.cases import Case, Row, cases_in, file_row
from otherwise.engine.auditing.crews import Crew, local_crew, ray_crew
from otherwise.engine.auditing.figures import overview_html
from otherwise.engine.auditing.journal import OVERVIEW, OWN_FILES, Journal, write_table
from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically
from otherwise.engine.jobs import Job
from otherwise.engine.readers import recordings_in
from otherwise.engine.rules import parse_rule
from otherwise.engine.workers import cores

QUEUED_A_WORKER = 2
TRIES = 3


@dataclass
class Tally:
    share: float = 0.0  # of the work, from 0 to 1
    explained: int = 0
    resumed: int = 0  # found in the journal, and not done again
    failed: int = 0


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
    out, rules = Path(out), tuple(parse_rule(rule).text for rule in rules)
    if missing := [path for path in paths if not Path(path).exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    own = {out.resolve() / name for name in OWN_FILES}
    groups = [group for group in recordings_in(*paths) if group[0].resolve() not in own]
    if not groups:
        raise InputError(f"{', '.join(map(str, paths)) or 'No path'}: holds no files to audit.")
    size = workers or cores()
    with closing(Journal(out)) as journal, ray_crew(ray, size) if ray else local_crew(size) as crew:
        run = _Run(journal, crew, progress)
        for number, files in enumerate(groups):
            try:
                cases = list(cases_in(files, rules, day_first))
            except InputError as error:
                run.refuse(files, str(error))
                continue
            for place, case in enumerate(cases):
                run.tally.share = (number + place / len(cases)) / len(groups)
                run.start(case)
        table = write_table(out, (row | {"day_first": day_first} for row in run.finish()))
    write_atomically(out / OVERVIEW, overview_html(table.to_pandas()).encode())
    return table


class _Run:
    """Keeps a few cases under way at a time, so that memory does not grow with the fleet."""

    def __init__(self, journal: Journal, crew: Crew, progress: Callable[[Tally], None]) -> None:
        self.journal, self.crew, self.progress, self.tally = journal, crew, progress, Tally()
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
            self._running[self.crew.submit(case)] = case
            self._collect(QUEUED_A_WORKER * self.crew.size - 1)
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
                    self._running[self.crew.submit(case)] = case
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
