"""Aligning the words of two tokenised files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .. import pretrained
from ..errors import BitrerankError
from ..files import display_name
from ..scfg.lexicon import Lexicon, Side
from ..scfg.progress import Progress, quiet
from ..translation.dictionary import dictionary
from ..translation.protocols import Link, Words
from ..translation.statistical import LEXICON_FILE, MAX_CELLS, StatisticalAligner
from .bitext import read_parallel

_DEFAULT_MODEL = "zh"
_ANY_LANGUAGE = "xx"
#: A model suits a text if it knows this share of the words on each side.
_MIN_KNOWN = 0.3


def align_files(
    source: str | Path, target: str | Path, model: str | None = None, progress: Progress = quiet
) -> list[tuple[Link, ...]]:
    """Learn from the files and align them, starting from the lexicon of `model`.

    With no model named, the bundled one is used if it suits the files, either way round.
    """
    pairs = _read_pairs(source, target, lambda m, n: m * n <= MAX_CELLS)
    lexicon = _stored_lexicon(model or _DEFAULT_MODEL)
    if model and lexicon is None:
        raise BitrerankError(
            f"{model}: there is no translation system here. Name a folder that `bitrerank mt "
            "train` has made, or a pipeline with the built-in translator."
        )
    swapped = [(others, words) for words, others in pairs]
    if lexicon and not _suits(lexicon, pairs):
        if _suits(lexicon, swapped):
            return [
                tuple(sorted(Link(j, i, strength) for i, j, strength in links))
                for links in _align(swapped, lexicon, progress)
            ]
        lexicon = lexicon if model else None
    return _align(pairs, lexicon or Lexicon(Side(_ANY_LANGUAGE), Side(_ANY_LANGUAGE)), progress)


def align_files_by_encoder(
    source: str | Path, target: str | Path, encoder: str | None = None, progress: Progress = quiet
) -> Iterator[tuple[Link, ...]]:
    """Align the files with a multilingual encoder, which learns nothing from them."""
    # The statistical method starts sooner without torch.
    from ..translation.encoder import DEFAULT_ENCODER, MAX_WORDS, EncoderAligner

    pairs = _read_pairs(source, target, lambda m, n: max(m, n) <= MAX_WORDS)
    aligner = EncoderAligner(model=encoder or DEFAULT_ENCODER)
    for pair in progress(pairs, "aligning"):
        yield from aligner([pair])


def _read_pairs(
    source: str | Path, target: str | Path, fits: Callable[[int, int], bool]
) -> list[tuple[list[str], list[str]]]:
    pairs = [(s.split(), t.split()) for s, t in zip(*read_parallel(source, target), strict=True)]
    for number, (words, others) in enumerate(pairs, 1):
        if not fits(len(words), len(others)):
            raise BitrerankError(
                f"{display_name(source)}, line {number}: a pair of {len(words)} and {len(others)} "
                "words is too long to align. Put one sentence on each line."
            )
    return pairs


def _align(
    pairs: Sequence[tuple[Words, Words]], lexicon: Lexicon, progress: Progress
) -> list[tuple[Link, ...]]:
    aligner = StatisticalAligner(lexicon.source.language, lexicon.target.language)
    aligner.lexicon = lexicon
    aligner.fit(pairs, progress)
    return aligner(pairs)


def _stored_lexicon(model: str) -> Lexicon | None:
    path = pretrained.locate_system(model) / LEXICON_FILE
    return Lexicon.load(path) if path.exists() else None


def _suits(lexicon: Lexicon, pairs: Sequence[tuple[Words, Words]]) -> bool:
    words = dictionary(lexicon.source.language, lexicon.target.language)
    sources = {words.source_stem(w) for source, _ in pairs[:1000] for w in source if w.isalpha()}
    targets = {words.target_stem(w) for _, target in pairs[:1000] for w in target if w.isalpha()}
    # Foreign words are in the lexicon too, but knowing them says nothing about the language.
    native = {word for word in sources if not words.source.placeholder(word)}
    return len(native & lexicon.source.ids.keys()) > _MIN_KNOWN * len(sources) and len(
        targets & lexicon.target.ids.keys()
    ) > _MIN_KNOWN * len(targets)
