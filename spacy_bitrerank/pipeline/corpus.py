"""The corpus reader for `spacy train`. Unlike spaCy's, it reads CoNLL-U and keeps translations."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spacy.attrs import SPACY
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import minibatch, registry
from spacy.vocab import Vocab

from .. import languages
from ..errors import BitrerankError, WrongEncoding, cause_of
from . import records
from .conllu import Sentence, read_conllu
from .controls import Setting, apply_control
from .convert import gold_doc
from .evidence import readings
from .extensions import register_extensions
from .sentences import START, sentence_starts, sentence_words, token_texts


@registry.readers("spacy_bitrerank.Corpus.v1")
def corpus(
    path: Path | None,
    translation: Setting = "machine",
    target_lang: str = "en",
    raw: bool = False,
    sentences_per_doc: int = 1,
    encoding: str | None = None,
) -> Callable[[Language], Iterator[Example]]:
    path = required(path, "train and --paths.dev")
    # Not the Corpus itself: as an [initialize] setting, spaCy would turn a dataclass into a dict.
    return Corpus(path, translation, target_lang, raw, sentences_per_doc, encoding).__call__


def required(path: str | Path | None, name: str) -> Path:
    if path is None:
        raise BitrerankError(f"The config lacks a path. Pass --paths.{name}.")
    return Path(path)


def given_translation(sentence: Sentence, target_lang: str) -> str:
    text = sentence.comment(f"text_{target_lang}")
    if text is None:
        raise sentence.fault(
            0, f"given translations were asked for, but this sentence has no '# text_{target_lang}'"
        )
    return text


def read_docbin(path: Path, vocab: Vocab) -> list[Doc]:
    if not path.is_file():
        raise BitrerankError(f"{path}: there is no such file.")
    try:
        return list(DocBin().from_disk(path).get_docs(vocab))
    except (ValueError, KeyError, TypeError, zlib.error) as error:
        raise BitrerankError(
            f"{path}: this is no DocBin, or a damaged one ({cause_of(error)}). Make it again."
        ) from error


@dataclass
class Corpus:
    """Examples with the gold words and sentences or, if `raw`, with the pipeline's own."""

    path: Path
    translation: Setting = "machine"
    target_lang: str = "en"
    raw: bool = False
    sentences_per_doc: int = 1
    encoding: str | None = None
    # Training reads the dev corpus at every evaluation.
    _examples: list[Example] = field(default_factory=list, repr=False)

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if not self._examples or self._examples[0].reference.vocab is not nlp.vocab:
            references = self.references(nlp)
            docs = self.inputs(nlp, references)
            for doc, reference in zip(docs, references, strict=True):
                fields = records.TRANSLATION if self.translation == "given" else ()
                records.copy_given(reference, doc, (*fields, "candidates"))
                records.clear(reference, records.GIVEN)
            apply_control(nlp, docs, self.translation)
            self._examples = list(map(Example, docs, references))
        # `nlp.update` and `nlp.evaluate` work on copies, so these stay as they are.
        return iter(self._examples)

    def references(self, nlp: Language) -> list[Doc]:
        read = self._read_docbin if self.path.suffix == ".spacy" else self._read_conllu
        if references := [doc for doc in read(nlp) if len(doc)]:
            return references
        raise BitrerankError(f"{self.path}: the corpus has no sentences.")

    def inputs(self, nlp: Language, references: list[Doc]) -> list[Doc]:
        """The Docs that the pipeline starts from."""
        if self.raw:
            return [nlp.make_doc(reference.text) for reference in references]
        return [_bare(reference) for reference in references]

    def _read_docbin(self, nlp: Language) -> Iterator[Doc]:
        for number, doc in enumerate(read_docbin(self.path, nlp.vocab), 1):
            if self.translation == "given" and not all(
                records.has_translation(each.given)
                for each in readings([doc], [sentence_words(doc)])
            ):
                raise BitrerankError(
                    f"{self.path}, Doc {number}: given translations were asked for, but a sentence "
                    "has none. Set sent._.translation, and save with DocBin(store_user_data=True)."
                )
            yield doc

    def _sentences(self) -> Iterator[Sentence]:
        try:
            yield from read_conllu(self.path, encoding=self.encoding)
        except WrongEncoding as error:
            raise WrongEncoding(
                f"{error} In spaCy's commands, that option is --corpora.train.encoding and "
                "--corpora.dev.encoding."
            ) from error

    def _read_conllu(self, nlp: Language) -> Iterator[Doc]:
        gap = languages.get(nlp.lang or "xx").sentence_gap
        for sentences in minibatch(self._sentences(), self.sentences_per_doc):
            doc = gold_doc(nlp.vocab, sentences, gap)
            if self.translation == "given":
                register_extensions()
                start = 0
                for sentence in sentences:
                    span = doc[start : start + len(sentence.lines)]
                    span._.translation = given_translation(sentence, self.target_lang)
                    start = span.end
            yield doc


def _bare(reference: Doc) -> Doc:
    spaces = reference.to_array(SPACY).astype(bool).tolist()
    starts = (sentence_starts(reference) == START).tolist()
    return Doc(reference.vocab, token_texts(reference), spaces, sent_starts=starts)
