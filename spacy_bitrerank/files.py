"""Reading users' text files, and writing outputs that are either whole or absent."""

import codecs
import gzip
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from .errors import BitrerankError

STANDARD_STREAM = "-"
_ENCODING = ContextVar("encoding", default="utf-8")
_PLAIN_WORD, _UNBROKEN_WORD = re.compile(r"[^ \t]+"), re.compile(r"[\S\u00a0\u2007\u202f]+")


def split_words(line: str) -> list[str]:
    """The words of tokenised text, counted as aligners count them: between spaces and tabs.

    Other breaking white space, such as U+3000, divides words only in a line without those.
    """
    if line.isprintable() or line.isspace():
        return line.split()
    words = _PLAIN_WORD.findall(line)
    return [w.strip() or w for w in words] if len(words) > 1 else _UNBROKEN_WORD.findall(line)


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


@contextmanager
def input_encoding(name: str) -> Iterator[None]:
    """Read users' text files and standard input in this encoding, within the block."""
    token = _ENCODING.set(_codec(name))
    try:
        yield
    finally:
        _ENCODING.reset(token)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError) as error:
        raise BitrerankError(
            f"{name!r} is not a text encoding. Name one such as utf-8, gbk, big5 or utf-16."
        ) from error
    return codecs.lookup(name).name


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of a text file without their endings. `-` is standard input."""
    return _lines(path, _codec(encoding or _ENCODING.get()))


def _lines(path: str | Path, encoding: str) -> Iterator[str]:
    name = display_name(path)
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    text: dict[str, Any] = {"encoding": codec, "errors": "surrogateescape"}
    try:
        with ExitStack() as stack:
            if str(path) == STANDARD_STREAM:
                stream = open(sys.stdin.fileno(), closefd=False, **text)  # noqa: SIM115
            else:
                opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
                stream = opener(path, "rt", **text)
            for number, line in enumerate(stack.enter_context(stream), 1):
                if not _is_text(line):
                    raise BitrerankError(
                        f"{name}, line {number}: this is not {encoding.upper()} text. "
                        "Save the file as UTF-8, or name its encoding with --encoding."
                    )
                yield line.removesuffix("\n")
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BitrerankError(f"{name}: cannot be read: {reason}.") from error


def _is_text(line: str) -> bool:
    """Not if it has what surrogateescape leaves of a bad byte, or the NULs of UTF-16."""
    try:
        return b"\0" not in line.encode()
    except UnicodeEncodeError:
        return False


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, so that moving from it is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        yield Path(scratch)


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a path to write a file to; it becomes `path` if the block succeeds."""
    path = Path(path).resolve()
    if path.is_dir():
        raise BitrerankError(f"{path}: this is a folder. Name a file to write to.")
    with _beside(path) as scratch:
        draft = scratch / path.name
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


@contextmanager
def write_text(path: str | Path) -> Iterator[TextIO]:
    """Open a UTF-8 file for writing, atomically. `-` is standard output."""
    with ExitStack() as stack:
        if str(path) == STANDARD_STREAM:
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
            yield sys.stdout
            return
        path = Path(path)
        if not (path.is_char_device() or path.is_fifo()):
            path = stack.enter_context(atomic_path(path))
        # The default level is several times as slow, and saves little.
        opener: Any = partial(gzip.open, compresslevel=4) if path.suffix == ".gz" else open
        yield stack.enter_context(opener(path, "wt", encoding="utf-8", newline="\n"))


def replaceable_folder(path: str | Path, marker: str, own: str = ".*") -> Path:
    """Refuse a folder unless it is new, empty or holds a file named `marker`.

    That shows that it is an earlier output of the same kind and not the user's other work. All
    paths inside it must match the pattern `own`.
    """
    if str(path) == STANDARD_STREAM or Path.cwd().is_relative_to(Path(path).resolve()):
        raise BitrerankError(f"{path}: the output is a folder that is replaced. Name a new one.")
    path = Path(path).resolve()
    if path.exists() and not (path / marker).exists() and (path.is_file() or any(path.iterdir())):
        raise BitrerankError(
            f"{path}: this exists and is not an earlier output. Name a new folder."
        )
    for entry in sorted(path.rglob("*")):
        if not re.fullmatch(rf"{own}|(.*/)?\.DS_Store", entry.relative_to(path).as_posix()):
            raise BitrerankError(
                f"{entry}: this is no part of an earlier output, and replacing its folder would "
                "delete it. Move it, or name a new folder."
            )
    return path


def check_apart(first: str | Path, second: str | Path) -> None:
    """Refuse two folders if replacing one would take the other with it."""
    one, other = Path(first).resolve(), Path(second).resolve()
    if one.is_relative_to(other) or other.is_relative_to(one):
        raise BitrerankError(f"{first} and {second}: neither folder may be, or hold, the other.")


@contextmanager
def atomic_folder(path: str | Path, marker: str) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` if the block succeeds, and that is replaceable."""
    path = replaceable_folder(path, marker)
    with _beside(path) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        if path.exists():
            path.rename(scratch / "old")
        draft.rename(path)
