"""The statistical aligner: the HMM of `scfg.alignment` over stems, helped by a dictionary."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..errors import BitrerankError
from ..scfg import alignment
from ..scfg.lexicon import Lexicon, Side
from ..scfg.progress import Progress, quiet
from ..scfg.rows import Rows
from ..scfg.symmetrisation import directional_links
from .dictionary import dictionary
from .protocols import Link, Words

LEXICON_FILE = "lexicon.zip"
#: Time and memory grow with the product of a pair's lengths, and this is the most allowed.
MAX_CELLS = 4_000_000
_BATCH = 2000


class StatisticalAligner:
    """Empty, it knows only the dictionary, and that equal strings belong together."""

    def __init__(self, source_lang: str, target_lang: str) -> None:
        self.source_lang, self.target_lang = source_lang, target_lang
        self.lexicon = Lexicon(Side(source_lang), Side(target_lang))

    def fit(self, pairs: Sequence[tuple[Words, Words]], progress: Progress = quiet) -> None:
        hints = dictionary(self.source_lang, self.target_lang).hints
        self.lexicon = alignment.train(self.lexicon, self._stems(pairs), hints, progress)

    def __call__(self, pairs: Sequence[tuple[Words, Words]]) -> list[tuple[Link, ...]]:
        return [tuple(map(Link._make, links)) for links in self._each(alignment.align, pairs)]

    def directions(self, pairs: Sequence[tuple[Words, Words]]) -> tuple[Rows, Rows]:
        """The forward and the reverse HMM's own links, for `scfg.symmetrisation`."""
        return directional_links(self._each(alignment.advantages, pairs))

    def _each(
        self, method: Callable[..., Iterator], pairs: Sequence[tuple[Words, Words]]
    ) -> Iterator:
        hints = dictionary(self.source_lang, self.target_lang).hints
        for start in range(0, len(pairs), _BATCH):
            yield from method(self.lexicon, self._stems(pairs[start : start + _BATCH]), hints)

    def to_disk(self, path: str | Path) -> None:
        self.lexicon.save(Path(path) / LEXICON_FILE)

    def from_disk(self, path: str | Path) -> "StatisticalAligner":
        lexicon = Lexicon.load(Path(path) / LEXICON_FILE)
        found = lexicon.source.language, lexicon.target.language
        if found != (self.source_lang, self.target_lang):
            raise BitrerankError(
                f"{path}: this system is for {found[0]} to {found[1]}, and the aligner is for "
                f"{self.source_lang} to {self.target_lang}. Use a system for the same languages."
            )
        self.lexicon = lexicon
        return self

    def _stems(self, pairs: Sequence[tuple[Words, Words]]) -> alignment.Pairs:
        for source, target in pairs:
            if len(source) * len(target) > MAX_CELLS:
                raise BitrerankError(
                    f"A pair of {len(source)} and {len(target)} words, starting with "
                    f"{source[0]!r}, is too long to align. Split it into sentences."
                )
        words = dictionary(self.source_lang, self.target_lang)
        return [
            (list(map(words.source_stem, source)), list(map(words.target_stem, target)))
            for source, target in pairs
        ]
