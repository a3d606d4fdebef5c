"""Translating what the bitext has not taught: dictionary glosses, names and compounds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..languages.writing import visible
from ..scfg.decoder import Decoder, Option
from ..scfg.grammar import Rule, X
from .dictionary import CACHED_WORDS, Dictionary
from .protocols import Words

_MAX_GLOSSES, _MAX_INFLECTIONS = 5, 3
#: The most words that are looked up together as one headword.
_MAX_JOINED = 3
#: The strength of the link to a gloss's rarest word. Its other words get less.
_GLOSS_STRENGTH = 0.5
_FEATURES = (
    "gloss",
    "gloss_rank",
    "gloss_length",
    "gloss_of_known",
    "gloss_joins",
    "inflected",
    "name",
)
_AMOUNT = "AMOUNT"


class Piece(NamedTuple):
    """A word of the sentence or a part of one, as the decoder sees it."""

    key: str
    spelling: str
    word: int


class Coverage:
    def __init__(self, decoder: Decoder, dictionary: Dictionary) -> None:
        self._known, self._lm, self._dictionary = decoder.known_words, decoder.lm, dictionary
        self._source, self._target = dictionary.source, dictionary.target
        self._forms = defaultdict(list)
        for form in sorted(decoder.grammar.target_words, key=self._rarity):
            self._forms[self._target.stem(form)].append(form)
        #: Those of the rules that it makes.
        self.features = _FEATURES if self._source.dictionary() else ()
        self._key = lru_cache(CACHED_WORDS)(self._make_key)
        self._gloss_rules = lru_cache(CACHED_WORDS)(self._make_gloss_rules)

    def __call__(self, words: Words) -> tuple[list[Piece], list[Option]]:
        pieces: list[Piece] = []
        options = []
        for number, word, amount in self._with_amounts(list(map(visible, words))):
            key = self._key(word)
            if not word.strip():
                continue
            if amount:
                # No rule has this key, so none can give the number another size.
                pieces.append(Piece(_AMOUNT, word, number))
                options.append(Option(len(pieces) - 1, self._rule((_AMOUNT,), amount, ())))
            elif self._is_known(key):
                pieces.append(Piece(key, word, number))
            elif name := self._name(pieces, key):
                pieces.append(Piece(key, word, number))
                options.append(Option(len(pieces) - len(name.source), name))
            else:
                pieces += [
                    Piece(self._key(part), part, number)
                    for part in self._split(word)
                    if part.strip()
                ]
        keys = tuple(piece.key for piece in pieces)
        for start in range(len(keys)):
            for stop in range(start + 1, min(start + _MAX_JOINED, len(keys)) + 1):
                if self._source.word_gap.join(keys[start:stop]) in self._source.dictionary():
                    options += [Option(start, rule) for rule in self._gloss_rules(keys[start:stop])]
        return pieces, options

    def _with_amounts(self, words: Words) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        """The words, except that a number and its unit are one, and come with their value."""
        text, taken = self._source.word_gap.join(words), 0
        amounts = self._source.amounts(text, self._dictionary.target_lang)
        stop = -len(self._source.word_gap)
        for number, word in enumerate(words):
            start = stop + len(self._source.word_gap)
            stop, taken = start + len(word), max(taken, start)
            for place in range(taken, stop) if amounts else ():
                if place in amounts:
                    yield number, text[taken:place], ()
                    taken, amount = amounts[place]
                    yield number, text[place:taken], amount
            yield number, text[taken:stop], ()

    def _make_key(self, word: str) -> str:
        key = self._source.normalize(word)
        return self._source.placeholder(key) or key

    def _is_known(self, key: str) -> bool:
        return key in self._known or bool(
            self._dictionary.glosses(key) or self._source.placeholder(key)
        )

    def _split(self, word: str) -> list[str]:
        """An unknown word's known parts, or else the word. A number or foreign word stays whole."""
        if any(map(str.isdecimal, word)) and len(self._source.runs(word)) == 1:
            return [word]
        if len(runs := self._source.runs(word)) > 1:
            return [
                p
                for run in runs
                for p in ([run] if self._is_known(self._key(run)) else self._split(run))
            ]
        spans = self._dictionary.parts(word, lambda part: self._is_known(self._key(part)))
        # Three single letters or more are far more often a foreign name than a compound.
        is_spelt_out = len(spans) == len(word) > 2 and word.isalpha()
        return [word] if is_spelt_out or not spans else [word[a:b] for a, b in spans]

    def _name(self, before: Sequence[Piece], key: str) -> Rule | None:
        """A rule for a name that ends in the unknown word `key`."""
        for source in (*(piece.key for piece in before[-1:]), key), (key,):
            if tokens := self._source.romanize_name(source):
                return self._rule(source, tokens, (("name", 1.0),))
        return None

    def _make_gloss_rules(self, source: tuple[str, ...]) -> list[Rule]:
        glosses = self._dictionary.glosses(self._source.word_gap.join(source))
        rules = []
        for rank, gloss in enumerate(glosses[:_MAX_GLOSSES], 1):
            features = (
                ("gloss", 1.0),
                ("gloss_rank", math.log(rank)),
                ("gloss_length", len(gloss) - 1.0),
                ("gloss_of_known", float(len(source) == 1 and source[0] in self._known)),
                ("gloss_joins", len(source) - 1.0),
            )
            rules.append(self._rule(source, gloss, features))
            if source[0] not in self._known or len(source) > 1:
                rules += [
                    self._rule(source, inflected, (*features, ("inflected", 1.0)))
                    for inflected in self._inflections(gloss)
                ]
        return rules

    def _inflections(self, gloss: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """The gloss with other forms of its first word, unless that is a name."""
        if gloss[0].islower():
            forms = self._forms.get(self._target.stem(gloss[0]), [])
            for form in [form for form in forms if form != gloss[0]][:_MAX_INFLECTIONS]:
                yield form, *gloss[1:]

    def _rule(
        self, source: tuple[str, ...], tokens: Words, features: tuple[tuple[str, float], ...]
    ) -> Rule:
        target = tuple(map(self._target.normalize, tokens))
        rarities = [self._rarity(word) for word in target]
        links = tuple(
            (i, j, _GLOSS_STRENGTH * rarities[j] / max(rarities))
            for i, j in self._pairings(source, target)
        )
        return Rule(X, source, target, links, features, tuple(tokens))

    def _pairings(self, source: Words, target: Words) -> list[tuple[int, int]]:
        """Link the words that gloss each other, and then those that are left over."""
        pairs = [
            (i, j)
            for i, word in enumerate(source if len(source) > 1 else ())
            for j, token in enumerate(target)
            if self._dictionary.target_stem(token) in self._dictionary.hints(word)
        ]
        sources = sorted(set(range(len(source))) - {i for i, _ in pairs})
        targets = sorted(set(range(len(target))) - {j for _, j in pairs})
        if len(sources) == len(targets):
            return sorted([*pairs, *zip(sources, targets, strict=True)])
        return sorted([*pairs, *((i, j) for i in sources for j in targets or range(len(target)))])

    def _rarity(self, word: str) -> float:
        return 1 - self._lm.scores.item(self._lm.encode([word])[0])
