"""Where shipped files are, and how users' files are written."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from otherwise.engine.errors import InputError

ROOT = Path(__file__).parent.parent
ASSETS = ROOT / "assets"
# How each kind of output begins.
KINDS = {"explanation": rb'\s*{\s*"format"\s*:\s*\d', "report": rb"(?i)\s*<!doctype html"}
KINDS["review"] = rb'\s*{\s*"review"\s*:\s*\d'


def as_path(path: Any) -> Path:
    try:
        return Path(os.fsdecode(path))
    except TypeError:
        raise InputError(f"Give a path, not a {type(path).__name__}.") from None


def check_replaceable(path: Path, kind: str) -> None:
    """An output never replaces a file of another kind."""
    try:
        if path.is_file():
            with path.open("rb") as stream:
                if not (head := stream.read(256)) or re.match(KINDS[kind], head):
                    return
        elif not path.exists():
            return
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from error
    raise InputError(f"{path}: exists and is no {kind}, so it is not replaced; choose another name.")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a kill leaves the old file or the new one, never a part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from error
