"""From paths, folders, uploads and archives to plain files in memory."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PurePath
from typing import IO

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits

ZIP, GZIP = b"PK\x03\x04", b"\x1f\x8b"
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class File:
    """A file in memory, such as an upload. The name is only ever shown."""

    name: str
    content: bytes = field(repr=False)

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig", errors="replace")


Source = str | PathLike[str] | File


def gather(sources: Iterable[Source]) -> Iterator[tuple[File, bool]]:
    """Each file, and whether it was named itself and not merely found in a folder or an archive."""
    allowance = _Allowance()
    for source in sources:
        if isinstance(source, File):
            yield from _unpack(allowance.read(source.name, io.BytesIO(source.content)), True, allowance)
            continue
        given = Path(source)
        try:
            for path in files_under(given):
                name = path.name if path == given else str(path.relative_to(given))
                with path.open("rb") as stream:
                    yield from _unpack(allowance.read(name, stream), path == given, allowance)
        except OSError as error:
            raise InputError(f"{error.filename or given}: cannot be read: {error.strerror}.") from error


def read_file(source: Source) -> File:
    """The one file that `source` is or, if compressed, holds."""
    files = [file for file, _ in gather([source])]
    if len(files) != 1:
        raise InputError(f"{name_of(source)}: holds {len(files)} files, where one is needed.")
    return files[0]


def name_of(source: Source) -> str:
    return source.name if isinstance(source, File) else str(source)


def files_under(path: Path) -> Iterator[Path]:
    """`path` itself, or the files below it in order, without hidden ones and linked folders."""
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not _hidden(child.name) and (child.is_file() or (child.is_dir() and not child.is_symlink())):
            yield from files_under(child)


def members(file: File) -> list[zipfile.ZipInfo]:
    """What a zip archive lists; nothing for any other file."""
    if not file.content.startswith(ZIP):
        return []
    try:
        listed = zipfile.ZipFile(io.BytesIO(file.content)).infolist()
    except DAMAGE as error:
        raise InputError(f"{file.name}: the archive is damaged or cut short.") from error
    if sum(member.file_size for member in listed) > limits.BYTES:
        raise InputError(f"{file.name}: unpacks to more than {limits.BYTES // limits.MEGABYTE} MB.")
    return listed


def is_workbook(file: File) -> bool:
    return any(member.filename == "xl/workbook.xml" for member in members(file))


def is_numpy_archive(file: File) -> bool:
    listed = members(file)
    return bool(listed) and all(member.filename.endswith(".npy") for member in listed)


class _Allowance:
    """Counts down the bytes and files that one recording may still take."""

    def __init__(self) -> None:
        self.bytes, self.files = limits.BYTES, limits.FILES

    def read(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> File:
        self.files -= 1
        if self.files < 0:
            raise InputError(f"{name}: a recording may have at most {limits.FILES:,} files.")
        chunks = []
        while chunk := stream.read(limits.MEGABYTE):
            chunks.append(chunk)
            self.bytes -= len(chunk)
            if self.bytes < 0:
                raise InputError(
                    f"{name}: a recording may take at most {limits.BYTES // limits.MEGABYTE} MB, unpacked."
                )
        return File(name, b"".join(chunks))


def _unpack(file: File, named: bool, allowance: _Allowance) -> Iterator[tuple[File, bool]]:
    """Opens one level of compression: an archive inside an archive stays closed."""
    try:
        if file.content.startswith(GZIP):
            yield allowance.read(file.name, gzip.GzipFile(fileobj=io.BytesIO(file.content))), named
        elif (listed := members(file)) and not is_workbook(file) and not is_numpy_archive(file):
            archive = zipfile.ZipFile(io.BytesIO(file.content))
            for member in listed:
                if not member.is_dir() and not any(map(_hidden, PurePath(member.filename).parts)):
                    yield allowance.read(f"{file.name}/{member.filename}", archive.open(member)), False
        else:
            yield file, named
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{file.name}: the archive is damaged, cut short or locked.") from error


def _hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$"))
