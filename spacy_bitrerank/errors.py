"""The one exception that users are meant to see."""

import sys
from typing import Any


class BitrerankError(ValueError):
    """Bad input or set-up. The message says what was found, where, and what to do."""


def report_without_traceback() -> None:
    """End a command that meets bad input with the message alone.

    spaCy's own commands, such as `spacy train`, get this by importing `cli.spacy_hook`.
    """
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if isinstance(error, BitrerankError):
            print(f"Error: {error}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
