"""The policies that were trained on this computer: a folder each, which `--policy` takes too."""

import re
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from otherwise.engine.counterfactual.policy import FILE, Policy
from otherwise.engine.errors import InputError
from otherwise.engine.jobs import data_folder

LONGEST_NAME = 40


def saved_policies(world: str) -> dict[str, Path]:
    """Each one's folder by its name, newest first. Damaged ones are listed too."""
    found = []
    for path in _shelf(world).glob(f"*/{FILE}"):
        with suppress(OSError):
            found.append((path.stat().st_mtime, path.parent))
    return {folder.name: folder for _, folder in sorted(found, reverse=True)}


def check_name(name: str) -> None:
    if len(name) > LONGEST_NAME or not re.fullmatch(r"\w([\w #,.()+-]*[\w)])?", name):
        raise InputError(
            f"A policy's name takes up to {LONGEST_NAME} letters, digits, spaces and any of # , . ( ) + -. "
            "It begins and ends with a letter or digit."
        )


def shelve(policy: Policy, name: str) -> str:
    """Save under this name or, where it is taken, a numbered one, which is returned. Nothing is replaced."""
    check_name(name)
    numbers, folder = count(2), _shelf(policy.world) / name
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = folder.with_name(f"{name} ({next(numbers)})")
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}.") from error
        else:
            policy.save(folder)
            return folder.name


def discard(world: str, name: str) -> None:
    if folder := saved_policies(world).get(name):
        shutil.rmtree(folder, ignore_errors=True)


def _shelf(world: str) -> Path:
    return data_folder() / "policies" / world
