"""The built-in translator: a synchronous grammar, a dictionary and a language model."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from ..errors import BitrerankError
from ..languages.writing import visible
from ..parsing.pieces import MAX_WORDS, cut
from ..scfg.decoder import PASS_THROUGH, Conventions, Decoder
from ..scfg.derivation import Derivation, Output
from .coverage import Coverage, Piece
from .dictionary import dictionary
from .protocols import Constituent, Link, Translation, Words
from .system import System

POP_LIMIT = 16
_SENTENCE_ENDS = frozenset(".!?")


class SCFGTranslator:
    """Built empty, then loaded. A higher `pop_limit` searches more widely and more slowly."""

    def __init__(self, pop_limit: int = POP_LIMIT) -> None:
        if pop_limit < 1:
            raise BitrerankError(f"The translator's pop_limit is at least 1, not {pop_limit}.")
        self.pop_limit = pop_limit
        self._engine: Engine | None = None

    @property
    def engine(self) -> "Engine":
        if self._engine is None:
            raise BitrerankError(
                "The translator has no system. Load one that `bitrerank mt train` has made."
            )
        return self._engine

    @property
    def source_lang(self) -> str | None:
        return self._engine.system.languages[0] if self._engine else None

    @property
    def target_lang(self) -> str | None:
        return self._engine.system.languages[1] if self._engine else None

    def __call__(self, sentences: Sequence[Words]) -> list[Translation]:
        return [self.engine.translate(words) for words in sentences]

    def from_disk(self, path: str | Path) -> "SCFGTranslator":
        self._engine = Engine(System.load(Path(path)), self.pop_limit)
        return self

    def to_disk(self, path: str | Path) -> None:
        self.engine.system.save(Path(path))


class Engine:
    """A system made ready to translate."""

    def __init__(self, system: System, pop_limit: int) -> None:
        self.system = system
        self.decoder = Decoder(
            system.grammar,
            system.lm,
            system.weights,
            pop_limit=pop_limit,
            max_span=system.max_span,
            conventions=Conventions(open_labels=system.open_labels),
        )
        words = dictionary(*system.languages)
        self._source, self._target = words.source, words.target
        #: Gives what to decode for a sentence, and the rules that hold for it beside the grammar.
        self.prepare = Coverage(self.decoder, words)
        names = [*self.decoder.feature_names, *self.prepare.features]
        #: For each feature as users see it, the decoder's and its value for one of those.
        self.shown = {name: (name, 1.0) for name in names}

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.system, self.decoder.pop_limit)

    def translate(self, words: Words) -> Translation:
        """A long sentence is translated in parts, so that the chart's size has a bound."""
        if len(words) <= MAX_WORDS:
            return self._translate(words)
        tokens: list[str] = []
        links: list[Link] = []
        for part in cut([bool(word) and not word.isalnum() for word in words]):
            found = self._translate(words[part])
            links += [
                Link(part.start + source, len(tokens) + target, strength)
                for source, target, strength in found.links or ()
            ]
            tokens += found.tokens
        return Translation(self._target.detokenize(tokens), tuple(tokens), tuple(links))

    def _translate(self, words: Words) -> Translation:
        pieces, options = self.prepare(words)
        derivation = self.decoder([p.key for p in pieces], options).n_best(1)[0]
        found = _constituents(words, pieces, derivation)
        return self.render(pieces, derivation)._replace(constituents=found)

    def spelt(self, words: Words) -> list[str]:
        """Target words as the rules spell them."""
        return list(map(self._target.normalize, words))

    def copies(self, pieces: Sequence[Piece]) -> dict[int, str]:
        """The places of the placeholders, and the words that they stand for, spelt likewise."""
        places = (n for n, piece in enumerate(pieces) if self._is_placeholder(piece))
        return {n: self._target.normalize(pieces[n].spelling) for n in places}

    def _is_placeholder(self, piece: Piece) -> bool:
        return self._source.placeholder(self._source.normalize(piece.spelling)) == piece.key

    def render(self, pieces: Sequence[Piece], derivation: Derivation) -> Translation:
        tokens: list[str] = []
        strengths: dict[tuple[int, int], float] = {}
        opens_sentence = True
        for j, output in enumerate(derivation.outputs()):
            token = self._copied(output, pieces)
            if token is None:
                token = self._spelling(output)
                if opens_sentence:
                    token = token[:1].upper() + token[1:]
            elif opens_sentence and token.islower() and not self._source.placeholder(token):
                token = token.capitalize() if token.isalpha() else token
            opens_sentence = token in _SENTENCE_ENDS or opens_sentence and not token[0].isalnum()
            tokens.append(token)
            for i, strength in output.links:
                link = pieces[i].word, j
                strengths[link] = max(strength, strengths.get(link, 0.0))
        links = tuple(Link(*link, strength) for link, strength in sorted(strengths.items()))
        return Translation(self._target.detokenize(tokens), tuple(tokens), links)

    def _copied(self, output: Output, pieces: Sequence[Piece]) -> str | None:
        """The user's own spelling, for a word that passes through or fills a placeholder.

        So too for one that is the same in both languages, unless it has a capital for coming first.
        """
        for i, _ in output.links:
            if pieces[i].key == output.word and (
                self._is_placeholder(pieces[i])
                or output.rule.features == PASS_THROUGH
                or i
                and output.word[0].isalnum()
                and not pieces[i].spelling.islower()
            ):
                return pieces[i].spelling
        return None

    def _spelling(self, output: Output) -> str:
        given = output.rule.spellings[output.place] if output.rule.spellings else output.word
        return given if given != output.word else self.system.spellings.get(given, given)


def _constituents(
    words: Words, pieces: Sequence[Piece], derivation: Derivation
) -> tuple[Constituent, ...]:
    """The rules' spans that cut no word, each with its topmost label. Glue makes no span.

    A piece may be part of a word or join several, so the two are matched by their characters. An
    empty word goes with the one before it.
    """
    numbers = {offset: number for number, offset in enumerate(_offsets(map(visible, words)))}
    bounds = list(map(numbers.get, _offsets(piece.spelling for piece in pieces)))
    found: dict[tuple[int, int], Constituent] = {}
    for step in derivation.steps():
        start, stop = bounds[step.start], bounds[step.stop]
        if start is not None and stop is not None:
            found.setdefault((start, stop), Constituent(start, stop, step.rule.label.source))
    return tuple(found.values())


def _offsets(texts: Iterable[str]) -> Iterable[int]:
    """Where each text starts and the last one ends, not counting whitespace."""
    return accumulate((len("".join(text.split())) for text in texts), initial=0)
