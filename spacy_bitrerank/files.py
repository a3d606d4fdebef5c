"""Reading users' text files, and writing outputs that are either whole or absent."""

import codecs
import gzip
import hashlib
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from .errors import BitrerankError, WrongEncoding

STANDARD_STREAM = "-"
STANDARD_OUTPUT = STANDARD_STREAM, "/dev/stdout"
_ENCODING = ContextVar("encoding", default="utf-8")
#: This many characters leave room for more in a file name, which may have only 255 bytes.
_SHORT_NAME = 50
_GZIP_START, _BYTE_ORDER_MARK = b"\x1f\x8b", "\ufeff"
#: Bad bytes are read as NUL, which no text has, so that the message can name their line.
_AS_NUL = "spacy_bitrerank.nul"
codecs.register_error(_AS_NUL, lambda error: ("\0", error.end))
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


def check_standard_input(*paths: str | Path | None) -> None:
    if list(map(str, paths)).count(STANDARD_STREAM) > 1:
        raise BitrerankError("Only one of the files can be standard input.")


class _Begun(str):
    """The name of a pipe, with all its lines, as those that have been read cannot be again."""

    lines: Iterator[str]


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a plain or gzipped file, without their endings. `-` is standard input."""
    if isinstance(path, _Begun):
        return path.lines
    return _lines(path, _codec(encoding or _ENCODING.get()))


def peek(path: str | Path, comment: str) -> tuple[str, str | Path]:
    """The first line that is neither blank nor a comment, and what to read in place of `path`."""
    lines, seen, first = read_lines(path), [], ""
    for line in lines:
        seen.append(line)
        if line.strip() and not line.lstrip().startswith(comment):
            first = line
            break
    if str(path) != STANDARD_STREAM and Path(path).is_file():
        return first, path
    begun = _Begun(path)
    begun.lines = chain(seen, lines)
    return first, begun


def _lines(path: str | Path, encoding: str) -> Iterator[str]:
    name, is_standard = display_name(path), str(path) == STANDARD_STREAM
    try:
        with open(
            sys.stdin.fileno() if is_standard else path, "rb", closefd=not is_standard
        ) as file:
            data = gzip.open(file) if file.peek().startswith(_GZIP_START) else file  # noqa: SIM115
            with io.TextIOWrapper(data, encoding, _AS_NUL, newline="") as stream:
                lines = _checked(stream, name, encoding)
                yield from lines if encoding.startswith("utf") else _not_utf8(lines, name, encoding)
    except UnicodeError as error:
        raise _undecodable(name, 1, encoding) from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BitrerankError(f"{name}: cannot be read: {reason}.") from error


def _checked(stream: Iterable[str], name: str, encoding: str) -> Iterator[str]:
    first_return, has_feed = 0, False
    for number, line in enumerate(stream, 1):
        if "\0" in line:
            raise _undecodable(name, number, encoding)
        has_feed = has_feed or line[-1] == "\n"
        if first_return and has_feed:
            raise BitrerankError(
                f"{name}, line {first_return}: this has a carriage return (CR) with no line feed, "
                "so the lines can be counted in two ways. Remove it, or make it a line break."
            )
        if line[-1] == "\r":
            first_return = first_return or number
        # Files that were joined have a mark where each began.
        yield line.rstrip("\r\n").removeprefix(_BYTE_ORDER_MARK)


def _undecodable(name: str, line: int, encoding: str) -> WrongEncoding:
    return WrongEncoding(
        f"{name}, line {line}: this is not {encoding.upper()} text. Save the file as UTF-8, or "
        "name its encoding with --encoding."
    )


def _not_utf8(lines: Iterator[str], name: str, encoding: str) -> Iterator[str]:
    """Older encodings read much UTF-8 without complaint, as nonsense."""
    for number, line in enumerate(lines, 1):
        try:
            text = line.encode(encoding).decode()
        except UnicodeError:
            yield line
            break
        # Characters of two bytes prove nothing: 谢谢 in GBK is лл in UTF-8.
        if max(text, default="") >= "\u0800":
            raise WrongEncoding(
                f"{name}, line {number}: this is UTF-8 text, and --encoding is {encoding}. That "
                "holds for all the files, so save them in one encoding."
            )
        yield line
    yield from lines


def digest_of(path: Path) -> bytes:
    if not path.is_file():
        raise BitrerankError(f"{path}: this is read twice, so it cannot be a pipe. Name a file.")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    """The system does not say which file a write failed on."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, so that moving from it is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:_SHORT_NAME]}."
    with _naming(path), tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as scratch:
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
    # Replacing the file behind /dev/stdout would lose what the shell was appending to.
    if str(path) in STANDARD_OUTPUT:
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
        with _naming("standard output"):
            yield sys.stdout
            sys.stdout.flush()
        return
    with _naming(path), ExitStack() as stack:
        path = Path(path)
        if not (path.is_char_device() or path.is_fifo()):
            path = stack.enter_context(atomic_path(path))
        # The default level is several times as slow, and saves little.
        opener: Any = partial(gzip.open, compresslevel=4) if path.suffix.lower() == ".gz" else open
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
