"""The `word_segmenter` component, which finds the words and sentences of unspaced text."""

from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from typing import Any

import numpy as np
from spacy.attrs import IDX, IS_SPACE, SPACY
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.tokens._retokenize import _merge  # type: ignore[attr-defined]
from spacy.training import Example, validate_get_examples
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Config, Model, Optimizer
from thinc.types import Ragged

from ..errors import BitrerankError
from .listening import TRF_DATA
from .punctuation import mend_starts, stand_alone
from .sentences import (
    INSIDE,
    START,
    UNKNOWN,
    indents,
    sentence_starts,
    sentence_words,
    set_sentence_starts,
    text_of,
    token_texts,
)
from .tokenizer import UNSEGMENTED, find_atoms, split_atoms

#: What an atom begins.
NOTHING, WORD, SENTENCE = CLASSES = range(3)
_CERTAIN = np.eye(len(CLASSES))

DEFAULT_CONFIG = """
[model]
@architectures = "spacy.Tagger.v2"
normalize = true

[model.tok2vec]
@architectures = "spacy_bitrerank.SentenceBiLSTM.v1"
width = 256
depth = 2

[model.tok2vec.embed]
@architectures = "spacy_bitrerank.CharacterEmbed.v1"
lang = "zh"
width = 128

[scorer]
@scorers = "spacy_bitrerank.segmenter_scorer.v1"
"""


@Language.factory(
    "word_segmenter",
    assigns=["token.is_sent_start"],
    retokenizes=True,
    default_config=Config().from_str(DEFAULT_CONFIG),
    default_score_weights={"token_f": 0.9, "sents_f": 0.1},
)
def make_segmenter(nlp: Language, name: str, model: Model, scorer: Callable | None) -> "Segmenter":
    return Segmenter(nlp.vocab, model, name, scorer=scorer)


def score_segments(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    examples = list(examples)
    scores = Scorer.score_spans(examples, "sents", has_annotation=_has_sentences)
    del scores["sents_per_type"]
    return scores | Scorer.score_tokenization(examples)


def _has_sentences(doc: Doc) -> bool:
    return doc.has_annotation("SENT_START")


@registry.scorers("spacy_bitrerank.segmenter_scorer.v1")
def segmenter_scorer() -> Callable:
    return score_segments


class Segmenter(TrainablePipe):
    """Merges the `AtomTokenizer`'s atoms into words, and marks sentences.

    Tokens from another source are kept, and so is every sentence boundary that is already set.
    Whitespace always ends a word, and a line break a sentence.
    """

    def __init__(self, vocab: Vocab, model: Model, name: str, *, scorer: Callable | None) -> None:
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.cfg: dict[str, Any] = {}

    def _atoms(self, doc: Doc) -> Doc:
        # The user may have merged or split some of the tokenizer's atoms.
        if doc.user_data.get(UNSEGMENTED) and np.array_equal(
            doc.to_array(IDX), find_atoms(text_of(doc))[1]
        ):
            return doc
        atoms = split_atoms(doc.vocab, doc.text)
        atoms.user_data[TRF_DATA] = doc.user_data.get(TRF_DATA)
        return atoms

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        validate_get_examples(get_examples, "Segmenter.initialize")
        docs = [self._atoms(example.predicted) for example in islice(get_examples(), 10)]
        self.model.initialize(docs, [self.model.ops.alloc2f(len(d), len(CLASSES)) for d in docs])

    def predict(self, docs: Iterable[Doc]) -> list[np.ndarray | None]:
        """For each Doc with something to decide, the class probabilities of its tokens."""
        docs = list(docs)
        atoms = {
            place: self._atoms(doc)
            for place, doc in enumerate(docs)
            if len(doc) and (doc.user_data.get(UNSEGMENTED) or UNKNOWN in sentence_starts(doc))
        }
        scores: list[np.ndarray | None] = [None] * len(docs)
        predicted = self.model.predict(list(atoms.values())) if atoms else []
        for (place, doc), probabilities in zip(atoms.items(), predicted, strict=True):
            if len(probabilities) != len(doc):
                raise BitrerankError(
                    f"{self.name!r} reads a transformer's output, and this Doc has none. Keep the "
                    "transformer enabled."
                )
            offsets, own = doc.to_array(IDX), docs[place].to_array(IDX)
            holder = offsets.searchsorted(own, side="right") - 1
            probabilities = self.model.ops.to_numpy(probabilities)
            probabilities[sentence_starts(doc) == START] = _CERTAIN[SENTENCE]
            probabilities = probabilities[holder]
            # Of the tokens in one atom, only the first can begin a sentence.
            probabilities[offsets[holder] != own] = _CERTAIN[WORD]
            scores[place] = probabilities
        return scores

    def set_annotations(self, docs: Iterable[Doc], scores: list[np.ndarray | None]) -> None:
        for doc, probabilities in zip(docs, scores, strict=True):
            unsegmented = doc.user_data.pop(UNSEGMENTED, False)
            if probabilities is None:
                continue
            is_space, has_space = doc.to_array([IS_SPACE, SPACY]).astype(bool).T
            tokens = token_texts(doc)
            offsets = doc.to_array(IDX).astype(np.int64)
            predicted = mend_starts(text_of(doc), tokens, offsets, probabilities[:, SENTENCE] > 0.5)
            starts = _sentence_starts(doc, predicted, is_space)
            if unsegmented:
                is_alone = is_space | stand_alone(tokens)
                begins = (probabilities[:, NOTHING] < 0.5) | (starts == START) | is_alone
                begins[1:] |= (is_alone | has_space)[:-1]
                bounds = np.flatnonzero(begins).tolist()
                merge_tokens(doc, bounds)
                starts = starts[bounds]
            set_sentence_starts(doc, starts)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = [Example(self._atoms(e.predicted), e.reference) for e in examples]
        return super().update(examples, drop=drop, sgd=sgd, losses=losses)

    def get_loss(self, examples: Iterable[Example], scores: list) -> tuple[float, list]:
        gradients = []
        for example, probabilities in zip(examples, scores, strict=True):
            gold = example.reference
            classes = np.full(len(gold.text), NOTHING)
            offsets = gold.to_array(IDX).astype(np.int64)
            classes[offsets] = WORD
            classes[offsets[[words[0] for words in sentence_words(gold)]]] = SENTENCE
            truth = classes[example.predicted.to_array(IDX).astype(np.int64)]
            gradients.append(probabilities - self.model.ops.xp.eye(len(CLASSES), dtype="f")[truth])
        loss = sum(float((gradient**2).sum()) for gradient in gradients)
        size = sum(map(len, gradients))
        return loss, [gradient / size for gradient in gradients]


def merge_tokens(doc: Doc, bounds: list[int]) -> None:
    spans = [(start, end) for start, end in pairwise([*bounds, len(doc)]) if end - start > 1]
    if spans:
        # `doc.retokenize()` ends in this call, after a check for repeats that is quadratic.
        _merge(doc, [(doc[start:end], {}) for start, end in spans])
    if (encoded := doc.user_data.get(TRF_DATA)) is not None:
        # A transformer that ran before has to go on serving the components after.
        lengths: Any = np.add.reduceat(encoded.align.lengths, bounds).astype("i")
        encoded.align = Ragged(encoded.align.dataXd, lengths)


def _sentence_starts(doc: Doc, predicted: np.ndarray, is_space: np.ndarray) -> np.ndarray:
    # Whitespace belongs to the sentence before it, unless it is known to begin one.
    known = sentence_starts(doc)
    predicted &= ~is_space
    predicted[1:] &= ~indents(known, is_space)[:-1]
    starts = np.where(known == UNKNOWN, np.where(predicted, START, INSIDE), known)
    starts[: is_space.argmin() + 1] = INSIDE
    starts[0] = START
    return starts
