"""Which pipeline finds the words of a system's source and target text."""

import json
import sys
from pathlib import Path

from ..errors import BitrerankError
from ..pretrained import BUNDLED, locate
from ..translation.protocols import Words
from ..translation.system import SEGMENTER_FOLDER, System
from .pipelines import Pipeline, find_language, find_pipeline
from .trees import analyse


def default_segmenter(language: str) -> str | None:
    """The quickest bundled pipeline for a language."""
    return next((name for name in reversed(BUNDLED) if name.split("-")[0] == language), None)


def find_tokenizer(name: str | Path | None, language: str) -> Pipeline:
    """The named pipeline, or else spaCy's rules for the language."""
    if name is None:
        if found := find_language(language):
            return found
        raise BitrerankError(
            f"spaCy has no tokenizer ready for the language {language!r}; `xx` suits any language "
            "that is written with spaces."
        )
    found, meta = find_pipeline(name), locate(name) / "meta.json"
    if meta.is_file() and (own := json.loads(meta.read_bytes())["lang"]) != language:
        raise BitrerankError(f"{name}: this pipeline is for {own}, not for {language}.")
    return found


def tokenizer_of(model: str | Path, system: System) -> Pipeline:
    """What found the source words in training, or the pipeline that holds the system."""
    for name in model, locate(model) / SEGMENTER_FOLDER:
        if (locate(name) / "config.cfg").is_file():
            return find_pipeline(name)
    return find_tokenizer(system.segmenter, system.languages[0])


def words_of(tokenizer: Pipeline, lines: list[str]) -> list[Words | None]:
    return [as_words(*outcome) for outcome in analyse(lines, tokenizer)]


def as_words(text: str, fault: str) -> Words | None:
    """None for a line that is too long to tokenise."""
    return None if fault else tuple(map(sys.intern, filter(None, text.split(" "))))
