"""Aligning the words of two tokenised files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import pretrained
from ..errors import BitrerankError
from ..files import display_name, split_words
from ..scfg import symmetrisation
from ..scfg.alignment import Pairs
from ..scfg.lexicon import Lexicon, Side
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS, check_method
from ..scfg.progress import Progress, quiet
from ..translation.dictionary import dictionary
from ..translation.protocols import Link
from ..translation.statistical import LEXICON_FILE, MAX_CELLS, StatisticalAligner
from .bitext import read_parallel

if TYPE_CHECKING:
    from ..translation.encoder import EncoderAligner

_DEFAULT_MODEL = "zh"
_ANY_LANGUAGE = "xx"
#: A model suits a text if it knows this share of the words on each side of its first pairs.
_MIN_KNOWN, _PAIRS_JUDGED = 0.3, 1000
_BATCH = 2000


def align_files(
    source: str | Path,
    target: str | Path,
    model: str | None = None,
    progress: Progress = quiet,
    symmetrize: str = AGREEMENT,
) -> list[tuple[Link, ...]]:
    """Learn from the files and align them, starting from the lexicon of `model`."""
    check_method(symmetrize, ALIGNER_METHODS)
    pairs = _read_pairs(source, target, lambda m, n: m * n <= MAX_CELLS)
    lexicon, swapped = starting_lexicon(pairs, model)
    aligner = aligner_of(lexicon)
    aligner.fit(oriented(pairs, swapped), progress)
    return list(links_of(aligner, pairs, symmetrize, swapped))


def align_files_by_encoder(
    source: str | Path,
    target: str | Path,
    encoder: str | None = None,
    progress: Progress = quiet,
    symmetrize: str = AGREEMENT,
) -> Iterator[tuple[Link, ...]]:
    """Align the files with a multilingual encoder, which learns nothing from them."""
    # The statistical method starts sooner without torch.
    from ..translation.encoder import DEFAULT_ENCODER, MAX_WORDS, EncoderAligner

    check_method(symmetrize, ALIGNER_METHODS)
    pairs = _read_pairs(source, target, lambda m, n: max(m, n) <= MAX_WORDS)
    aligner = EncoderAligner(model=encoder or DEFAULT_ENCODER)
    for pair in progress(pairs, "aligning"):
        yield from links_of(aligner, [pair], symmetrize)


def starting_lexicon(pairs: Pairs, model: str | None = None) -> tuple[Lexicon, bool]:
    """The lexicon of `model`, and whether its source language is the pairs' target language.

    With no model named, it is the bundled one if that suits the pairs, and otherwise empty.
    """
    lexicon = _stored_lexicon(model or _DEFAULT_MODEL)
    if model and lexicon is None:
        raise BitrerankError(
            f"{model}: there is no translation system here. Name a folder that `bitrerank mt "
            "train` has made, or a pipeline with the built-in translator."
        )
    if lexicon:
        for swapped in False, True:
            if _suits(lexicon, oriented(pairs[:_PAIRS_JUDGED], swapped)):
                return lexicon, swapped
        if model:
            return lexicon, False
    return Lexicon(Side(_ANY_LANGUAGE), Side(_ANY_LANGUAGE)), False


def aligner_of(lexicon: Lexicon) -> StatisticalAligner:
    aligner = StatisticalAligner(lexicon.source.language, lexicon.target.language)
    aligner.lexicon = lexicon
    return aligner


def oriented(pairs: Pairs, swapped: bool) -> Pairs:
    return [(target, source) for source, target in pairs] if swapped else pairs


def links_of(
    aligner: "StatisticalAligner | EncoderAligner",
    pairs: Pairs,
    symmetrize: str = AGREEMENT,
    swapped: bool = False,
) -> Iterator[tuple[Link, ...]]:
    """Each pair's sorted links. `swapped` says that the aligner takes the target side first."""
    for start in range(0, len(pairs), _BATCH):
        batch = oriented(pairs[start : start + _BATCH], swapped)
        if symmetrize == AGREEMENT:
            for links in aligner(batch):
                yield tuple(sorted(Link(j, i, s) for i, j, s in links)) if swapped else links
            continue
        forward, reverse = aligner.directions(batch)
        if swapped:
            forward, reverse = map(symmetrisation.transposed, (reverse, forward))
        for places in symmetrisation.positions(
            symmetrisation.symmetrize(forward, reverse, symmetrize)
        ):
            yield tuple(Link(i, j) for i, j in places)


def link_line(links: Iterable[Sequence[float]]) -> str:
    return " ".join([f"{link[0]}-{link[1]}" for link in links])


def _read_pairs(
    source: str | Path, target: str | Path, fits: Callable[[int, int], bool]
) -> list[tuple[list[str], list[str]]]:
    lines = zip(*read_parallel(source, target), strict=True)
    pairs = [(split_words(s), split_words(t)) for s, t in lines]
    for number, (words, others) in enumerate(pairs, 1):
        if not fits(len(words), len(others)):
            raise BitrerankError(
                f"{display_name(source)}, line {number}: a pair of {len(words)} and {len(others)} "
                "words is too long to align. Put one sentence on each line."
            )
    return pairs


def _stored_lexicon(model: str) -> Lexicon | None:
    path = pretrained.locate_system(model) / LEXICON_FILE
    return Lexicon.load(path) if path.exists() else None


def _suits(lexicon: Lexicon, pairs: Pairs) -> bool:
    words = dictionary(lexicon.source.language, lexicon.target.language)
    sources = {words.source_stem(w) for source, _ in pairs for w in source if w.isalpha()}
    targets = {words.target_stem(w) for _, target in pairs for w in target if w.isalpha()}
    # Foreign words are in the lexicon too, but knowing them says nothing about the language.
    native = {word for word in sources if not words.source.placeholder(word)}
    return len(native & lexicon.source.ids.keys()) > _MIN_KNOWN * len(sources) and len(
        targets & lexicon.target.ids.keys()
    ) > _MIN_KNOWN * len(targets)
