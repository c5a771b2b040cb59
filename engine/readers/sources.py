"""From paths, folders, uploads and archives to plain files in memory."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path, PurePath
from tokenize import TokenError
from typing import IO, Any

import webencodings

from otherwise.engine.errors import InputError, printable
from otherwise.engine.files import as_path
from otherwise.engine.readers import limits

ZIP, LISTED, GZIP = b"PK\x03\x04", b"PK\x01\x02", b"\x1f\x8b"
# What the standard library and NumPy raise on a damaged or locked archive.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, TokenError),
    *(EOFError, MemoryError, OSError, RuntimeError, ValueError),
)
HEAD_BYTES = 4096
MOST_LISTED = 3 * limits.EPISODES + limits.FILES  # an archive also lists folders
EPISODE_FILE = (
    r"(.*[/\\])?\d+[/\\](part-\d+\.\w+|metadata\.json)"  # Minari's Arrow storage has two an episode
)


@dataclass(frozen=True)
class File:
    """A file in memory, such as an upload. The name is only ever shown."""

    name: str
    content: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str | PathLike) or not isinstance(self.content, bytes | bytearray):
            raise InputError('File: give a name and the content as bytes, as File("log.csv", text.encode()).')
        object.__setattr__(self, "name", printable(self.name))
        object.__setattr__(self, "content", bytes(self.content))

    def text(self, first_bytes: int | None = None) -> str:
        return webencodings.decode(self.content[:first_bytes], "utf-8")[0]

    @cached_property
    def members(self) -> list[zipfile.ZipInfo]:
        """What a zip archive lists; nothing for any other file."""
        if not self.content.startswith(ZIP):
            return []
        if self.content.count(LISTED) > MOST_LISTED:  # listing them all would itself take long
            raise _too_many_files(self.name)
        try:
            return self.archive().infolist()
        except DAMAGE as error:
            raise InputError(f"{self.name}: the archive is damaged or cut short.") from error

    def archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self.content))

    @property
    def unpacked_bytes(self) -> int:
        return max(len(self.content), sum(member.file_size for member in self.members))

    @property
    def is_workbook(self) -> bool:
        return any(member.filename == "xl/workbook.xml" for member in self.members)

    @property
    def is_numpy_archive(self) -> bool:
        return bool(self.members) and all(member.filename.endswith(".npy") for member in self.members)


@dataclass(frozen=True)
class Sieve:
    """Keeps only a part of a file that may be too large to hold, as its chunks stream by."""

    head: bytes  # a pattern in the file's first bytes
    kept: Callable[[Iterator[bytes]], Iterator[bytes]]
    whole_export: bool = False  # nothing else in its archive is of use


Source = str | PathLike[str] | File
Sources = Any  # a source, a path in bytes, an open file, a data frame, or any iterable of these


def listed(sources: Iterable[Sources]) -> list[Source]:
    """What a user may pass for files, as paths and `File`s."""
    given = list(islice(_flattened(sources, levels=2), MOST_LISTED + 1))
    if not given:
        raise InputError("No file was given.")
    if len(given) > MOST_LISTED:
        raise _too_many_files(name_of(given[0]))
    return given


def _flattened(sources: Iterable[Sources], levels: int) -> Iterator[Source]:
    for source in sources:
        if isinstance(source, File):
            yield source
        elif isinstance(source, str | bytes | PathLike):
            yield _path(os.fsdecode(source))
        elif isinstance(source, io.IOBase):
            yield _opened(source)
        elif hasattr(source, "columns") and hasattr(source, "to_csv"):
            dated = any(source.index.names) or source.index.dtype.kind == "M"
            yield File("table", source.to_csv(index=dated, index_label=source.index.name or "time").encode())
        elif levels and isinstance(source, Iterable) and not isinstance(source, Mapping):
            yield from _flattened(source, levels - 1)
        else:
            raise InputError(f"Give a path, a File or a list of them, and no {type(source).__name__}.")


def _path(text: str) -> Path:
    if not text or "\0" in text or ("\n" in text and not os.path.lexists(text)):
        raise InputError(f"{text[:40]!r} is no path. Give a file's content as File(name, bytes).")
    return Path(text)


def _opened(stream: Any) -> File:
    name = PurePath(stream.name).name if isinstance(getattr(stream, "name", None), str) else "file"
    try:
        content = stream.read(limits.BYTES + 1)
        return File(name, content.encode() if isinstance(content, str) else content)
    except (OSError, ValueError) as error:
        raise InputError(f"{printable(name)}: the open file cannot be read. Give its path.") from error


def gather(sources: Iterable[Source], sieves: Sequence[Sieve] = ()) -> Iterator[tuple[File, bool]]:
    """Each file, and whether it was named itself and not merely found in a folder or an archive."""
    intake = _Intake(sieves)
    for source in sources:
        if isinstance(source, File):
            yield from intake.unpack(intake.take(source), named=True)
            continue
        given = _path(source if isinstance(source, str) else str(as_path(source)))
        with _reading(given):
            for path in files_under(given):
                name = printable(path.name if path == given else path.relative_to(given))
                yield from intake.unpack(
                    intake.open(path, str(path) if name in intake.names else name), path == given
                )


def unpacked(source: Source, name: str, sieves: Sequence[Sieve]) -> Iterator[File]:
    """A file under another name or, of an archive, its files."""
    intake = _Intake(sieves)
    if isinstance(source, File):
        whole = intake.take(File(name, source.content))
    else:
        with _reading(Path(source)):
            whole = intake.open(Path(source), name)
    return (file for file, _ in intake.unpack(whole, named=True))


@contextmanager
def _reading(given: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        place, cause = getattr(error, "filename", None) or given, getattr(error, "strerror", "no such name")
        raise InputError(f"{printable(place)}: cannot be read: {cause}.") from error


def read_file(source: Source) -> File:
    """The one file that `source` is or, if compressed, holds."""
    files = [file for file, _ in gather([source])]
    if len(files) != 1:
        raise InputError(f"{name_of(source)}: holds {len(files)} files, where one is needed.")
    return files[0]


def name_of(source: Source) -> str:
    return source.name if isinstance(source, File) else printable(source)


def files_under(path: Path) -> Iterator[Path]:
    """`path` itself, or the files below it in order, without hidden ones and linked folders."""
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not _hidden(child.name) and (child.is_file() or (child.is_dir() and not child.is_symlink())):
            yield from files_under(child)


class _Intake:
    """Counts the bytes and files of one recording against the limits, and keeps their names apart."""

    def __init__(self, sieves: Sequence[Sieve]) -> None:
        self.sieves = sieves
        self.room = limits.BYTES
        self.files = self.episode_files = 0
        self.names: Counter[str] = Counter()

    def open(self, path: Path, name: str) -> File:
        with path.open("rb") as stream:
            return self.read(name, stream)

    def take(self, file: File) -> File:
        if self.sieve(file.content):
            return self.read(file.name, io.BytesIO(file.content))
        return self.admit(file.name, file.content)

    def read(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> File:
        content, head = io.BytesIO(), stream.read(HEAD_BYTES)
        chunks = _chunks(name, head, stream)
        for chunk in sieve.kept(chunks) if (sieve := self.sieve(head)) else chunks:
            if content.write(chunk) and content.tell() > self.room:
                break
        return self.admit(name, content.getvalue())

    def sieve(self, content: bytes) -> Sieve | None:
        head = content[:HEAD_BYTES]
        tagged = head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<")
        return next((sieve for sieve in self.sieves if tagged and re.search(sieve.head, head)), None)

    def wanted(self, file: File) -> list[zipfile.ZipInfo]:
        """An archive's files, or those that are a whole export in themselves."""
        members = [
            m for m in file.members if not m.is_dir() and not any(map(_hidden, PurePath(m.filename).parts))
        ]
        marked = [member for member in members if member.filename.lower().endswith(".xml")]
        if not marked or file.is_workbook:
            return members
        try:
            archive = file.archive()
            sieves = [self.sieve(archive.open(member).read(HEAD_BYTES)) for member in marked]
        except DAMAGE as error:
            raise _damaged(file.name) from error
        return [
            member for member, sieve in zip(marked, sieves, strict=True) if sieve and sieve.whole_export
        ] or members

    def admit(self, name: str, content: bytes) -> File:
        # Rows are told apart by their file's name: two people's export.csv must not pass for one file.
        name = printable(name)
        self.names[name] += 1
        file = File(name if self.names[name] == 1 else f"{name} ({self.names[name]})", content)
        self.files += 1
        self.episode_files += bool(re.fullmatch(EPISODE_FILE, name))
        if self.files - min(self.episode_files, 2 * limits.EPISODES) > limits.FILES:
            raise _too_many_files(name)
        if len(content) > self.room or self.size(file) > self.room:
            raise InputError(
                f"{name}: a recording may take at most {limits.BYTES // limits.MEGABYTE} MB, unpacked."
            )
        self.room -= self.size(file)
        return file

    def size(self, file: File) -> int:
        """An archive's XML is counted as it is read, since a sieve may keep little of it."""
        if not file.members or file.is_workbook:
            return file.unpacked_bytes
        sizes = (
            member.file_size for member in self.wanted(file) if not member.filename.lower().endswith(".xml")
        )
        return max(len(file.content), sum(sizes))

    def unpack(self, file: File, named: bool) -> Iterator[tuple[File, bool]]:
        """Opens one level of compression: an archive inside an archive stays closed."""
        gzipped = file.content.startswith(GZIP)
        if not gzipped and (not file.members or file.is_workbook or file.is_numpy_archive):
            yield file, named
            return
        # What it holds is counted in its place.
        self.room += self.size(file)
        self.files -= 1
        try:
            if gzipped:
                del self.names[file.name]
                yield self.read(file.name, gzip.GzipFile(fileobj=io.BytesIO(file.content))), named
                return
            archive = file.archive()
            for member in self.wanted(file):
                yield self.read(f"{file.name}/{member.filename}", archive.open(member)), False
        except InputError:
            raise
        except DAMAGE as error:
            raise _damaged(file.name) from error


def _chunks(name: str, head: bytes, stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    yield head
    for _ in range(limits.SIEVED_BYTES // limits.MEGABYTE):
        if not (chunk := stream.read(limits.MEGABYTE)):
            return
        yield chunk
    raise InputError(
        f"{name}: an export may take at most {limits.SIEVED_BYTES // limits.MEGABYTE:,} MB, unpacked."
    )


def _damaged(name: str) -> InputError:
    return InputError(f"{name}: the archive is damaged, cut short or locked.")


def _too_many_files(name: str) -> InputError:
    return InputError(f"{name}: a recording may have at most {limits.FILES:,} files.")


def _hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$"))
