"""The language knowledge that components may use, with defaults that suit any language."""

from collections.abc import Mapping, Sequence

import regex

_NUMBER = regex.compile(r"\d+([.,:]\d+)*")
_DIGIT = regex.compile(r"\d")
#: Numbers up to this are words in their own right, as they may name a month.
_LARGEST_PLAIN_NUMBER = 12
_STEM_LENGTH = 5
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}$£¥¿¡]")
_CLOSING = regex.compile(r"[\p{Pe}\p{Pf}.,;:!?%…]+")


class Profile:
    #: What stands between two sentences of running text.
    sentence_gap = " "
    #: What stands between two words.
    word_gap = " "
    #: Words without content. The reranker ignores a link between two of them.
    empty_words: frozenset[str] = frozenset()

    def normalize(self, text: str) -> str:
        """The spelling under which models know a word. Users' text itself is never changed."""
        return text.lower()

    def spell_for_encoder(self, atom: str) -> str:
        """The spelling that pretrained encoders know best."""
        return atom

    def dictionary(self) -> Mapping[str, str]:
        """Normalised headwords with their definitions, as the dictionary writes them."""
        return {}

    def glosses(self, word: str, language: str) -> Sequence[tuple[str, ...]]:
        """The dictionary's short translations of a normalised word, as tokens, likeliest first."""
        return ()

    def romanize_name(self, words: Sequence[str]) -> tuple[str, ...]:
        """The Latin spelling of normalised words that look like a person's name, else nothing."""
        return ()

    def amounts(self, text: str, language: str) -> dict[int, tuple[int, tuple[str, ...]]]:
        """For where a number starts whose unit `language` lacks: its end, and its translation."""
        return {}

    def rejoined(self, words: Sequence[str], spaces: Sequence[bool]) -> list[str]:
        """Mend foreign words that a segmenter has cut. Later parts are left as empty words."""
        return list(words)

    def runs(self, word: str) -> list[str]:
        """The parts of a word that are in different scripts, if it is written without spaces."""
        return [word]

    def placeholder(self, word: str) -> str | None:
        """For a normalised word that translations copy, a stand-in for all words of its kind."""
        if not _NUMBER.fullmatch(word):
            return None
        is_plain = len(word) <= 2 and word.isdecimal() and int(word) <= _LARGEST_PLAIN_NUMBER
        return None if is_plain else _DIGIT.sub("9", word)

    def stem(self, word: str) -> str:
        """What the forms of a normalised word have in common. It need not be a word."""
        return word[:_STEM_LENGTH] if word.isalpha() else word

    def detokenize(self, tokens: Sequence[str]) -> str:
        pieces: list[str] = []
        previous, in_quotes = "", False
        for token in tokens:
            # A straight quotation mark is spaced as the curly one that it stands for.
            mark = token
            if token == '"':
                mark, in_quotes = "”" if in_quotes else "“", not in_quotes
            pieces += [self._gap(previous, mark) if pieces else "", token]
            previous = mark
        return "".join(pieces)

    def _gap(self, left: str, right: str) -> str:
        is_elided = len(left) > 1 and left[-1] in "'’" and left[-2].isalpha()
        if is_elided or _OPENING.fullmatch(left) or _CLOSING.fullmatch(right):
            return ""
        return self.word_gap
