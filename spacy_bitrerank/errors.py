"""The one kind of exception that users are meant to see."""

import errno
import sys
import textwrap
from typing import Any


class BitrerankError(ValueError):
    """Bad input or set-up. The message says what was found, where, and what to do."""


class WrongEncoding(BitrerankError):
    """A file is not in the encoding that it is read in."""


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def describe(error: BaseException) -> str:
    """What a command ends with."""
    if not isinstance(error, OSError):
        return f"Error: {error}"
    place = f"{error.filename}: " if error.filename else ""
    advice = " Free some space or write to another disk, and run this again." * is_full_disk(error)
    return f"Error: {place}{error.strerror or error}.{advice}"


def cause_of(error: BaseException) -> str:
    """A library's own words for a fault, on one short line."""
    return textwrap.shorten(str(error), 300).rstrip(".") or type(error).__name__


def report_without_traceback() -> None:
    """End a command that meets bad input or a full disk with the message alone.

    spaCy's own commands, such as `spacy train`, get this by importing `cli.spacy_hook`.
    """
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if isinstance(error, BitrerankError) or is_full_disk(error):
            print(describe(error), file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
