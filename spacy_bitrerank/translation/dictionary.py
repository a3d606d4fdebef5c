"""What a language pair's dictionary says about a word, for the aligner and the translator."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache

from .. import languages

CACHED_WORDS = 5_000
_MAX_PART = 8
#: Longer words are never taken apart.
_MAX_COMPOUND = 24
#: A part's gloss is this much weaker a hint than the word's own.
_PART_WEIGHT = 0.2


class Dictionary:
    def __init__(self, source_lang: str, target_lang: str) -> None:
        self.target_lang = target_lang
        self.source, self.target = languages.get(source_lang), languages.get(target_lang)
        self.glosses = lru_cache(CACHED_WORDS)(self._glosses)
        self.hints = lru_cache(CACHED_WORDS)(self._hints)
        self.source_stem = lru_cache(CACHED_WORDS)(
            lambda word: self.source.stem(self.source.normalize(word))
        )
        self.target_stem = lru_cache(CACHED_WORDS)(
            lambda word: self.target.stem(self.target.normalize(word))
        )

    def parts(self, word: str, is_known: Callable[[str], bool]) -> list[tuple[int, int]]:
        """The spans of the fewest known words that make up `word`, or none."""
        if self.source.word_gap or len(word) > _MAX_COMPOUND:
            return []
        best: dict[int, list[tuple[int, int]]] = {0: []}
        for stop in range(1, len(word) + 1):
            ways = [
                [*best[start], (start, stop)]
                for start in reversed(range(max(0, stop - _MAX_PART), stop))
                if start in best and is_known(word[start:stop])
            ]
            if ways:
                best[stop] = min(ways, key=len)
        return best.get(len(word), [])

    def _glosses(self, word: str) -> Sequence[tuple[str, ...]]:
        return self.source.glosses(word, self.target_lang)

    def _hints(self, word: str) -> Mapping[str, float]:
        """The target stems that a normalised source word is expected to be linked to."""
        hints: dict[str, float] = {}

        def expect(tokens: Sequence[str], weight: float) -> None:
            # Short words in a gloss are mostly function words, and say little.
            longest = max(map(len, tokens), default=0)
            for token in tokens:
                stem = self.target_stem(token)
                hints[stem] = max(hints.get(stem, 0), weight * (len(token) / longest) ** 2)

        for gloss in self.glosses(word):
            expect(gloss, 1 / len(gloss) ** 0.5)
        if not hints:
            expect(self.source.romanize_name([word]), 1.0)
            for start, stop in self.parts(word, lambda part: bool(self.glosses(part))):
                for gloss in self.glosses(word[start:stop]):
                    expect(gloss, (1 if stop - start > 1 else _PART_WEIGHT) / len(gloss))
        expect([word], 1.0)
        return hints


@cache
def dictionary(source_lang: str, target_lang: str) -> Dictionary:
    return Dictionary(source_lang, target_lang)
