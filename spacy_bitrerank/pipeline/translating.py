"""Getting each sentence its translation and links: the user's, else the machine's."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from spacy.util import registry

from ..errors import BitrerankError
from ..pretrained import locate_system
from ..translation.builtin import POP_LIMIT, SCFGTranslator
from ..translation.cache import MEMORY_SIZE
from ..translation.encoder import DEFAULT_ENCODER, EncoderAligner
from ..translation.neural import BATCH_PIECES, BEAMS, NeuralTranslator
from ..translation.protocols import Aligner, Link, Translation, Translator, Words
from ..translation.statistical import StatisticalAligner
from ..translation.tokens import tokenize
from .records import Record, check_links, has_translation

#: Makes an aligner from the source and target language.
AlignerFactory = Callable[[str, str], Aligner]
_NOTHING = Translation("", (), ())


@registry.misc("spacy_bitrerank.SCFGTranslator.v1")
def scfg_translator(pop_limit: int = POP_LIMIT) -> object:
    return SCFGTranslator(pop_limit)


@registry.misc("spacy_bitrerank.StatisticalAligner.v1")
def statistical_aligner() -> AlignerFactory:
    return StatisticalAligner


@registry.misc("spacy_bitrerank.NeuralTranslator.v1")
def neural_translator(
    model: str,
    prefix: str | None = None,
    source_code: str | None = None,
    target_code: str | None = None,
    beams: int = BEAMS,
    bfloat16: bool = False,
    batch_pieces: int = BATCH_PIECES,
    cache: str | None = None,
    cache_size: int = MEMORY_SIZE,
) -> object:
    """The component adds the two languages."""
    return partial(
        NeuralTranslator,
        model,
        prefix=prefix,
        source_code=source_code,
        target_code=target_code,
        beams=beams,
        bfloat16=bfloat16,
        batch_pieces=batch_pieces,
        cache=cache,
        cache_size=cache_size,
    )


@registry.misc("spacy_bitrerank.EncoderAligner.v1")
def encoder_aligner(
    model: str = DEFAULT_ENCODER,
    layer: int | None = None,
    bfloat16: bool = True,
    cache: str | None = None,
    cache_size: int = MEMORY_SIZE,
) -> AlignerFactory:
    return partial(
        EncoderAligner,
        model=model,
        layer=layer,
        bfloat16=bfloat16,
        cache=cache,
        cache_size=cache_size,
    )


def _untranslated(sentences: Sequence[Words], given: Sequence[Record]) -> list[Words]:
    return [words for words, own in zip(sentences, given, strict=True) if not has_translation(own)]


class Translating:
    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        translator: Translator | partial[NeuralTranslator] | None,
        aligner: AlignerFactory,
        realign: bool,
    ) -> None:
        self.source_lang, self.target_lang = source_lang, target_lang
        if isinstance(translator, partial) and translator.func is NeuralTranslator:
            translator = translator(source_lang, target_lang)
        self.translator, self.realign = cast(Translator | None, translator), realign
        self.aligner = aligner(source_lang, target_lang)
        self._is_neural = isinstance(translator, NeuralTranslator)
        #: Whether the translator has been loaded. A neural one loads itself.
        self.has_system = self._is_neural
        #: Names the system that initializing will load, if any.
        self.planned_system: Callable[[], str | Path | None] | None = None

    def from_disk(self, folder: Path, has_system: bool) -> None:
        self.aligner.from_disk(folder)
        self.has_system = self._is_neural or has_system and self.translator is not None
        if self.has_system and self.translator is not None:
            self.translator.from_disk(folder)

    def to_disk(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        if self.has_system and self.translator is not None:
            self.translator.to_disk(folder)
        self.aligner.to_disk(folder)

    def load_system(self, system: str | Path) -> None:
        """Load the output of `bitrerank mt train`, or the system inside a saved pipeline."""
        self.from_disk(locate_system(system), has_system=True)

    def fit_aligner(self, sentences: Sequence[Words], given: Sequence[Record]) -> None:
        """Teach the aligner the translations that have no links: given ones and neural ones."""
        pairs = [
            (words, self._given(words, record).tokens)
            for words, record in zip(sentences, given, strict=True)
            if record.get("text") and "links" not in record
        ]
        if self._is_neural:
            # This also fills the cache, from batches of more even length than training's.
            missing = _untranslated(sentences, given)
            pairs += zip(missing, (each.tokens for each in self.translate(missing)), strict=True)
        if pairs := [(words, tokens) for words, tokens in pairs if tokens]:
            self.aligner.fit(pairs)

    def __call__(
        self, sentences: Sequence[Words], given: Sequence[Record], mended: Sequence[Words] = ()
    ) -> list[Translation]:
        """`mended` has what the translator is to see of each sentence, place for place."""
        machine = iter(self.translate(_untranslated(mended or sentences, given)))
        found = [
            self._given(words, record) if has_translation(record) else next(machine)
            for words, record in zip(sentences, given, strict=True)
        ]
        unlinked = [place for place, each in enumerate(found) if each.links is None]
        pairs = [(sentences[place], found[place].tokens) for place in unlinked]
        for place, links in zip(unlinked, self.aligner(pairs) if pairs else (), strict=True):
            found[place] = found[place]._replace(links=links)
        return found

    def require_system(self, words: Words) -> None:
        if self.translator is None or self.has_system:
            return
        if not (system := self.planned_system and self.planned_system()):
            raise BitrerankError(
                f"{' '.join(words)!r} has no translation, and bitrerank has no system from "
                f"{self.source_lang} to {self.target_lang}. Set sent._.translation; or train with "
                "the output of `bitrerank mt train` as --paths.translator; or "
                "set components.bitrerank.translator to null."
            )
        # An earlier component is being initialized, and has asked for the corpus.
        self.load_system(system)

    def translate(self, sentences: Sequence[Words]) -> list[Translation]:
        if self.translator is None or not sentences:
            return [_NOTHING] * len(sentences)
        self.require_system(sentences[0])
        found = self.translator(sentences)
        return [each._replace(links=None) for each in found] if self.realign else found

    def _given(self, words: Words, record: Record) -> Translation:
        if "text" not in record and "tokens" not in record:
            raise BitrerankError(
                f"{' '.join(words)!r} was given links but no translation. Set sent._.translation."
            )
        text = record["text"] if "text" in record else " ".join(record["tokens"])
        if "tokens" in record:
            tokens = tuple(record["tokens"])
        elif "links" in record:
            # Aligners count the pieces between spaces, and a tokenizer would shift their links.
            tokens = tuple(text.split())
        else:
            tokens = tokenize(text, self.target_lang)
        if "links" not in record:
            return Translation(text, tokens, None if tokens else ())
        check_links(words, record["links"], tokens)
        return Translation(text, tokens, tuple(Link(*pair) for pair in record["links"]))
