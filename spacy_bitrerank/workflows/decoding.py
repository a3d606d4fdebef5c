"""Translating a stream of lines with a system, and saying how."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import BitrerankError
from ..files import display_name, read_lines, split_words
from ..pretrained import locate_system
from ..scfg.decoder import ChartTooLarge
from ..scfg.derivation import Derivation
from ..scfg.extraction.records import MAX_WORDS
from ..scfg.forest import ChartStatistics
from ..scfg.jobs import MB, Resources
from ..translation.protocols import Translation, Words

if TYPE_CHECKING:
    from ..translation.builtin import Engine
    from ..translation.joshua import JoshuaEngine

POP_LIMIT = 100
_BATCH_LINES, _BATCH_RESULTS = 256, 10_000
#: Gives the words of each line, or None for one that is too long.
_Tokenizer = Callable[[list[str]], list[Words | None]]


class Hypothesis(NamedTuple):
    translation: Translation
    derivation: Derivation
    #: Empty unless details were asked for.
    features: dict[str, float]


class Decoded(NamedTuple):
    words: Words
    #: Best first, with distinct texts. There is none if a reference cannot be reached.
    hypotheses: list[Hypothesis]
    #: None unless details were asked for.
    statistics: ChartStatistics | None
    #: False if the search for a reference was given up, as its chart grew too large.
    is_finished: bool = True


def split_lines(lines: list[str]) -> list[Words | None]:
    return [words if len(words) <= MAX_WORDS else None for words in map(split_words, lines)]


class Decoding(NamedTuple):
    """A system with the tokenizers of its two languages. Make one by `load` or `load_joshua`."""

    engine: "Engine | JoshuaEngine"
    source_words: _Tokenizer = split_lines
    target_words: _Tokenizer = split_lines

    def decode(
        self, words: Words, n_best: int = 1, reference: Words | None = None, details: bool = True
    ) -> Decoded:
        """With a reference, the one hypothesis is its best derivation."""
        engine = self.engine
        pieces, options = engine.prepare(words)
        keys = [piece.key for piece in pieces]
        if reference is None:
            wanted, forest = None, engine.decoder(keys, options)
        else:
            wanted = engine.spelt(reference)
            forest = engine.decoder(keys, options, wanted, engine.copies(pieces))
        found = forest.n_best(n_best)
        values: Iterable[Sequence[float]] = repeat(())
        if details:
            names, scales = zip(*engine.shown.values(), strict=True)
            values = (found.features(names) * scales + 0.0).tolist()
        # Placeholders and casing can make one text of two sequences of words.
        distinct: dict[str, Hypothesis] = {}
        for derivation, row in zip(found, values, strict=False):
            translation = engine.render(pieces, derivation)
            features = dict(zip(engine.shown, row, strict=False))
            # One rule may have two placeholders, and the search cannot tell which is which.
            if wanted is None or engine.spelt(translation.tokens) == wanted:
                distinct.setdefault(translation.text, Hypothesis(translation, derivation, features))
        return Decoded(words, list(distinct.values()), forest.statistics() if details else None)

    def decode_file(
        self,
        path: str | Path,
        n_best: int = 1,
        references: str | Path | None = None,
        details: bool = True,
        workers: int | None = None,
        batch_lines: int = _BATCH_LINES,
    ) -> Iterator[Decoded]:
        """A result for each line, in order."""
        sources = file_sentences(path, self.source_words, batch_lines)
        pairs: Iterator[tuple[Words, Words | None]] = zip(sources, repeat(None), strict=False)
        if references is not None:
            targets = file_sentences(references, self.target_words, batch_lines)
            pairs = paired_sentences(sources, targets, display_name(path), display_name(references))

        def decode(numbered: tuple[int, tuple[Words, Words | None]]) -> Decoded:
            line, (words, reference) = numbered
            try:
                return self.decode(words, n_best, reference, details)
            except ChartTooLarge as error:
                if reference is not None:
                    return Decoded(words, [], None, is_finished=False)
                raise BitrerankError(f"{display_name(path)}, line {line}: {error}") from None

        is_pruned = references is None and self.engine.decoder.pop_limit
        size = Resources(workers).at_once(50 * MB if is_pruned else 1000 * MB)
        lines, at_once = enumerate(pairs, 1), min(batch_lines, max(size, _BATCH_RESULTS // n_best))
        with ThreadPoolExecutor(size) as threads:
            while batch := list(islice(lines, at_once)):
                yield from threads.map(decode, batch) if size > 1 else map(decode, batch)


def load(
    model: str | Path,
    pop_limit: int | None = None,
    tokenized: bool = False,
    segmenter: str | Path | None = None,
) -> Decoding:
    """A folder that `mt train` has made, or a pipeline with the built-in translator."""
    from ..translation.builtin import Engine
    from ..translation.system import System

    system = System.load(locate_system(model))
    engine = Engine(system, POP_LIMIT if pop_limit is None else pop_limit)
    if tokenized:
        return Decoding(engine)
    from .words import find_tokenizer, tokenizer_of, words_of

    source, target = system.languages
    own = find_tokenizer(segmenter, source) if segmenter else tokenizer_of(model, system)
    return Decoding(engine, partial(words_of, own), partial(words_of, find_tokenizer(None, target)))


def load_joshua(config: str | Path, pop_limit: int | None = None) -> Decoding:
    from ..translation.joshua import JoshuaEngine

    return Decoding(JoshuaEngine(config, pop_limit))


def file_sentences(
    path: str | Path, tokenizer: _Tokenizer, batch_lines: int = _BATCH_LINES
) -> Iterator[Words]:
    lines = read_lines(path)
    batches = iter(lambda: list(islice(lines, batch_lines)), [])
    for number, words in enumerate(chain.from_iterable(map(tokenizer, batches)), 1):
        if words is None:
            raise BitrerankError(
                f"{display_name(path)}, line {number}: this has over {MAX_WORDS:,} words. Put one "
                "sentence on each line."
            )
        yield words


def paired_sentences(
    sources: Iterable[Words], targets: Iterable[Words], *names: str
) -> Iterator[tuple[Words, Words]]:
    for number, (source, target) in enumerate(zip_longest(sources, targets), 1):
        if source is not None and target is not None:
            yield source, target
        elif source or target:
            raise BitrerankError(
                f"{names[source is None]}, line {number}: this line has no partner in "
                f"{names[source is not None]}. They must pair up line by line."
            )
