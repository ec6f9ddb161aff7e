"""From a path, folder, archive or open file to the bytes of its ratings and of its titles."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname
from secrets import token_hex
from typing import IO, Any

import numpy as np
from zlib_ng import gzip_ng, zlib_ng

from cf_core.errors import InputError

# The limits keep a read within the memory of an ordinary computer.
MOST_BYTES = 4 * 10**9
MOST_RATINGS = 150_000_000
MOST_CELLS = 30_000_000
CHUNK = 2**20  # Large files are scanned in pieces that fit the processor's cache.
SURELY_WITHIN_LIMITS = 2 * MOST_RATINGS  # In bytes, since a row takes at least two.

DATA_FILE = re.compile(
    r"\.(csv|tsv|txt|dat|data|item|inter|json|jsonl|ndjson|parquet|xlsx|xlsm|xls|ods)(\.gz)?$"
)
# In a folder or an archive, the first pattern that matches any file name picks the ratings.
RATINGS_NAMES = (r"ratings?\..*|u\.data", r".*\.inter", r".*(rating|interaction|review).*", r".*")
# What public sets call their titles, and their files that hold neither titles nor ratings.
ITEMS_NAME = re.compile(
    r"(?!.*(rating|user))((.*[-_])?(movie|item|title|book|product|film|artist)s?\..*|.*\.item)"
)
OTHER_NAME = re.compile(r"(readme|licen[cs]e|tags?|links?|users?)\..*")

WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # A workbook is a zip too.
COPY = "Copy its table into a spreadsheet, and save that as CSV."
DAMAGE: Any = (gzip_ng.BadGzipFile, EOFError, zlib.error, zlib_ng.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    name: str
    data: bytes

    @property
    def digest(self) -> str:
        """Tells a file that comes again, under whatever name."""
        return f"{len(self.data)}-{zlib_ng.crc32(self.data):08x}"


def name_of(source: Any) -> str:
    if isinstance(source, list | tuple) and source:
        return name_of(source[0]) + f" and {len(source) - 1:,} more" * (len(source) > 1)
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if hasattr(source, "shape"):
        return "the DataFrame" if hasattr(source, "columns") else "the matrix"
    return str(getattr(source, "name", None) or "ratings")


def held(source: Any) -> Any:
    """An open file as its content, so that it can be read more than once."""
    if not hasattr(source, "read") or hasattr(source, "shape"):
        return source
    try:
        data = source.getvalue() if hasattr(source, "getvalue") else source.read()
    except (OSError, ValueError) as error:
        raise InputError(f"{name_of(source)} cannot be read: {error}") from None
    return File(name_of(source), data.encode() if isinstance(data, str) else data)


def open_source(source: Any) -> tuple[list[File], File | None]:
    """The files of ratings, and the file of titles that came with it, if any."""
    name, source = name_of(source), held(source)
    if not isinstance(source, File | str | os.PathLike):
        raise InputError(f"Give a path, an open file, a DataFrame or a matrix, not {type(source)}.")
    try:
        if isinstance(source, File):
            return _unpack(source)
        path = Path(source).expanduser()
        if path.is_dir():
            return _choose(name, _inside(path), lambda inner: (path / inner).open("rb"))
        require_within_limits(name, path.stat().st_size)
        return _unpack(_read(name, lambda _: path.open("rb")))
    except FileNotFoundError:
        raise InputError(f"There is no file or folder named {name!r}.") from None
    except DAMAGE as error:
        raise InputError(
            f"{name} is a damaged or incomplete zip or gzip file ({error}). Get it again."
        ) from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read: {error}") from None


def files_read(source: str) -> list[Path]:
    """Those that reading this file or folder opens."""
    path = Path(source).expanduser()
    if not path.is_dir():
        return [path] if path.exists() else []
    ratings, titles = _picked(source, _inside(path))
    return [path / name for name in [*ratings, titles] if name]


def _inside(folder: Path) -> list[str]:
    files = [*folder.glob("*"), *folder.glob("*/*")]
    return [path.relative_to(folder).as_posix() for path in files if path.is_file()]


def require_within_limits(name: str, size: int = 0, rows: int = 0) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name} is past the limit of {MOST_BYTES / 1e9:g} GB once unpacked.")
    if rows > MOST_RATINGS:
        raise InputError(f"{name} is past the limit of {MOST_RATINGS / 1e6:g} million ratings.")


def require_few_cells(name: str, rows: int, columns: int, narrow: int = 20) -> None:
    """For the forms that take memory for every cell, filled or not."""
    if columns > narrow and rows * columns > MOST_CELLS:
        raise InputError(
            f"{name} spans {columns:,} columns and {rows:,} rows, past the limit of "
            f"{MOST_CELLS:,} cells. Save the ratings as CSV."
        )


def chunks_of(data: bytes) -> Iterator[bytes]:
    return (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))


def count_lines(data: bytes) -> int:
    """The line feeds; several times quicker than `bytes.count`."""
    views = (np.frombuffer(chunk, np.uint8) for chunk in chunks_of(data))
    return sum(int(np.count_nonzero(view == 10)) for view in views)


def _unpack(file: File, depth: int = 0) -> tuple[list[File], File | None]:
    if depth > 2:
        raise InputError(f"{file.name} holds archives inside archives. Unpack it first.")
    if file.data.startswith(b"\x1f\x8b"):
        return _unpack(_read(file.name, lambda _: gzip_ng.open(io.BytesIO(file.data))), depth + 1)
    if not file.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return [file], None
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        names = archive.namelist()
        require_within_limits(file.name, sum(member.file_size for member in archive.infolist()))
        if "word/document.xml" in names:
            raise InputError(f"{file.name} is a Word document. {COPY}")
        if WORKBOOK_PARTS.intersection(names):
            return [file], None
        try:
            return _choose(file.name, names, archive.open, depth + 1)
        except RuntimeError:
            raise InputError(
                f"The zip {file.name} has a password or an unusual compression. Unpack it first."
            ) from None


def _choose(
    container: str, files: list[str], opener: Callable[[str], Any], depth: int = 0
) -> tuple[list[File], File | None]:
    ratings, titles = _picked(container, files)
    found: list[File] = []
    for path in ratings:
        found += _unpack(_read(path, opener), depth)[0]
        require_within_limits(container, sum(len(file.data) for file in found))
    return found, _unpack(_read(titles, opener), depth)[0][0] if titles else None


def _picked(container: str, files: list[str]) -> tuple[list[str], str | None]:
    """The files of ratings among these, and any file of titles."""
    names = {path: basename(path).lower() for path in sorted(files)}
    data = [p for p, name in names.items() if DATA_FILE.search(name) and name[0] not in ".~"]
    titles = [p for p in data if ITEMS_NAME.fullmatch(names[p])]
    others = [p for p in data if p not in titles and not OTHER_NAME.fullmatch(names[p])]
    for pattern in RATINGS_NAMES:
        if matches := [path for path in others or titles if re.fullmatch(pattern, names[path])]:
            break
    else:
        raise InputError(f"{container} holds no file of ratings, such as ratings.csv.")
    beside = (p for p in titles if p not in matches and dirname(p) == dirname(matches[0]))
    return matches, next(beside, None)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file to write. An earlier one stays whole until the new one is."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{token_hex(4)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _read(name: str, opener: Callable[[str], Any]) -> File:
    """A large stream is measured before it is kept, so that a refusal costs no memory."""
    with opener(name) as stream:
        chunk = stream.read(SURELY_WITHIN_LIMITS)
        if len(chunk) < SURELY_WITHIN_LIMITS:
            return File(name, chunk)
        size = lines = 0
        while chunk:
            size += len(chunk)
            lines += count_lines(chunk)
            require_within_limits(name, size, lines - 1)
            chunk = stream.read(CHUNK)
    with opener(name) as stream:
        return File(name, stream.read(size))
