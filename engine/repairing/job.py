"""A repair in the background, for the page. Its result and its files stay in the job's folder."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from otherwise.engine.errors import InputError
from otherwise.engine.jobs import Job, Order, rules_in_words, start_job
from otherwise.engine.readers import File, load
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.repairing.results import Repair
from otherwise.engine.worlds import BUILT_IN, world_named

KIND = "repair"


def sample_paths() -> tuple[Path, Path]:
    """A shipped recording, and the flawed agent that made it."""
    return next(world.repair.SAMPLE for world in map(world_named, BUILT_IN) if hasattr(world, "repair"))


def start_repair(recording: Sequence[File], agent: Sequence[File], rules: Sequence[str], source: str) -> Job:
    """`agent` is its file, and any of its normalisation."""
    if len(agent) > 2:
        raise InputError("Give one agent, with at most one file of its normalisation.")
    with zipfile.ZipFile(request := io.BytesIO(), "w") as archive:
        for number, file in enumerate((*recording, *agent)):
            archive.writestr(str(number), file.content)
        names = [[file.name for file in files] for files in (recording, agent)]
        archive.writestr("order", json.dumps([*names, rules]))
    return start_job(
        KIND, f"{__name__}:work", request.getvalue(), Order("Repair", source, rules_in_words(rules))
    )


def work(request: bytes, job: Job) -> None:
    from otherwise.engine.repairing.repairing import repair

    archive = zipfile.ZipFile(io.BytesIO(request))
    recording, agent, rules = json.loads(archive.read("order"))
    files = [File(name, archive.read(str(number))) for number, name in enumerate(recording + agent)]
    # An agent's file holds weights, and so is larger than that of its normalisation.
    own, *statistics = sorted(files[len(recording) :], key=lambda file: -len(file.content))
    found = repair(
        load(*files[: len(recording)]),
        load_agent(own, None, *statistics),
        folder_of(job),
        rules,
        progress=lambda share, doing: job.report({"share": share, "doing": doing}),
    )
    job.report({"share": 1, "repair": found.model_dump(mode="json")})


def folder_of(job: Job) -> Path:
    return job.folder / "out"


def repair_of(job: Job) -> Repair | None:
    return Repair.model_validate(found) if (found := job.progress.get("repair")) else None


def zipped(folder: Path) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return content.getvalue()
