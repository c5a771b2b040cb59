"""Where shipped files are, and how users' files are written."""

import tempfile
from pathlib import Path

from otherwise.engine.errors import InputError

ROOT = Path(__file__).parent.parent
ASSETS = ROOT / "assets"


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
