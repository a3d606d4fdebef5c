"""From raw line-parallel text to the folder of a translation system."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language

from .. import load
from ..errors import BitrerankError
from ..files import atomic_folder, display_name, read_lines
from ..pipeline.loading import after_segmenter
from ..scfg.progress import Progress, quiet
from ..translation.system import SYSTEM_FILE
from ..translation.training import LM_ORDER, train_system
from .bitext import read_parallel

MAX_WORDS = 100
MAX_RATIO = 9
#: Longer lines are not even tokenised, as they could exhaust a segmenter's memory.
_MAX_CHARACTERS = 50 * MAX_WORDS


class Report(NamedTuple):
    pairs: int
    #: For each reason, the lines that were left out for it.
    skipped: dict[str, list[int]]
    rules: int
    ngrams: int


def train(
    source: str | Path,
    target: str | Path,
    output: Path,
    source_lang: str,
    target_lang: str,
    *,
    segmenter: str | Path | None = None,
    lm_text: str | Path | None = None,
    lm_order: int = LM_ORDER,
    progress: Progress = quiet,
) -> Report:
    with atomic_folder(output, SYSTEM_FILE) as folder:
        source_lines, target_lines = read_parallel(source, target)
        lm_lines = [] if lm_text is None else list(read_lines(lm_text))
        source_nlp = _blank(source_lang) if segmenter is None else load(segmenter)
        target_nlp = _blank(target_lang)
        if source_nlp.lang != source_lang and segmenter is not None:
            raise BitrerankError(
                f"{segmenter}: this pipeline is for {source_nlp.lang}, not for {source_lang}."
            )
        sources = tokenize(source_nlp, source_lines, progress, "Source words")
        targets = tokenize(target_nlp, target_lines, progress, "Target words")
        pairs, skipped = [], defaultdict(list)
        for number, pair in enumerate(zip(sources, targets, strict=True)):
            if fault := _fault(*pair, source_lines[number], target_lines[number]):
                skipped[fault].append(number + 1)
            else:
                pairs.append(pair)
        if not pairs:
            raise BitrerankError(
                f"{display_name(source)} and {display_name(target)}: there is no pair to train on"
                + "".join(f"; line {lines[0]} has {fault}" for fault, lines in skipped.items())
                + "."
            )
        extra = tokenize(target_nlp, lm_lines, progress, "Extra text") if lm_lines else []
        system = train_system(
            pairs,
            source_lang,
            target_lang,
            lm_text=[words for words in extra if words],
            lm_order=lm_order,
            progress=progress,
        )
        system.save(folder)
    return Report(len(pairs), dict(skipped), len(system.grammar), len(system.lm.words) - 1)


def tokenize(
    nlp: Language, lines: Sequence[str], progress: Progress = quiet, name: str = ""
) -> list[list[str]]:
    """The words of each line, without white space. An overlong line has none."""
    # A neural segmenter pads its batches, so lines of one length go together.
    distinct = sorted(dict.fromkeys(s for s in lines if len(s) <= _MAX_CHARACTERS), key=len)
    docs = nlp.pipe(progress(distinct, name), disable=after_segmenter(nlp))
    words = {
        line: [sys.intern(token.text) for token in doc if not token.is_space]
        for line, doc in zip(distinct, docs, strict=True)
    }
    return [words.get(line, []) for line in lines]


def _blank(language: str) -> Language:
    try:
        return spacy.blank(language)
    except ImportError as error:
        raise BitrerankError(
            f"spaCy has no tokenizer ready for the language {language!r}; `xx` suits any language "
            f"that is written with spaces. {error}"
        ) from error


def _fault(source: Sequence[str], target: Sequence[str], *lines: str) -> str | None:
    shorter, longer = sorted([len(source), len(target)])
    if longer > MAX_WORDS or max(map(len, lines)) > _MAX_CHARACTERS:
        return f"more than {MAX_WORDS} words or {_MAX_CHARACTERS} characters on a side"
    if not shorter:
        return "an empty side"
    if longer > MAX_RATIO * shorter:
        return f"one side over {MAX_RATIO} times as long as the other"
    return None
