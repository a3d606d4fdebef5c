"""Dependency parsing for spaCy that lets a translation choose the tree."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .garbage import not_collecting

if TYPE_CHECKING:
    from collections.abc import Iterable

    from spacy.language import Language
    from spacy.tokens import Doc, Span

    from .display import View

__version__ = "0.4.0"
#: Names a folder to take the encoder of the bundled `zh` from.
ENCODER_VARIABLE = "BITRERANK_ENCODER"


def load(name: str | Path = "zh", **options: Any) -> "Language":
    """Load a bundled pipeline by name, or any other by path. Options go to `spacy.load`."""
    with not_collecting():
        # Imported here so that the command line and the MT toolkit start without spaCy.
        from .pipeline.loading import load_pipeline

        return load_pipeline(name, **options)


def view(parsed: "Doc | Span | Iterable[Doc | Span]") -> "View":
    """Show parsed sentences in a notebook: trees, changes, links and candidates."""
    from . import display

    return display.view(parsed)
