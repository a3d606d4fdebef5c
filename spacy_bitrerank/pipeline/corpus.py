"""The corpus reader for `spacy train`. Unlike spaCy's, it reads CoNLL-U and keeps translations."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from spacy.attrs import ORTH, SPACY
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import minibatch, registry

from .. import languages
from ..errors import BitrerankError
from . import records
from .conllu import Sentence, read_conllu
from .convert import gold_doc
from .extensions import register_extensions
from .sentences import START, sentence_starts

#: Where a corpus's translations come from: the pipeline's translator, or the corpus itself.
Source = Literal["machine", "given"]


@registry.readers("spacy_bitrerank.Corpus.v1")
def corpus(
    path: Path | None,
    translation: Source = "machine",
    target_lang: str = "en",
    raw: bool = False,
    sentences_per_doc: int = 1,
) -> "Corpus":
    if path is None:
        raise BitrerankError("The config names no corpus. Pass --paths.train and --paths.dev.")
    return Corpus(Path(path), translation, target_lang, raw, sentences_per_doc)


def given_translation(sentence: Sentence, target_lang: str) -> str:
    text = sentence.comment(f"text_{target_lang}")
    if text is None:
        raise sentence.fault(
            0, f"given translations were asked for, but this sentence has no '# text_{target_lang}'"
        )
    return text


@dataclass
class Corpus:
    """Examples with the gold words and sentences or, if `raw`, with the pipeline's own."""

    path: Path
    translation: Source = "machine"
    target_lang: str = "en"
    raw: bool = False
    sentences_per_doc: int = 1
    # Training reads the dev corpus at every evaluation.
    _references: list[Doc] = field(default_factory=list, repr=False)

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for reference in self.references(nlp):
            yield Example(self.unparsed(nlp, reference), reference)

    def references(self, nlp: Language) -> list[Doc]:
        if not self._references or self._references[0].vocab is not nlp.vocab:
            read = self._read_docbin if self.path.suffix == ".spacy" else self._read_conllu
            self._references = [doc for doc in read(nlp) if len(doc)]
        if not self._references:
            raise BitrerankError(f"{self.path}: the corpus has no sentences.")
        return self._references

    def unparsed(self, nlp: Language, reference: Doc) -> Doc:
        if self.raw:
            doc = nlp.make_doc(reference.text)
        else:
            words = [nlp.vocab.strings[orth] for orth in reference.to_array(ORTH).tolist()]
            spaces = reference.to_array(SPACY).astype(bool).tolist()
            starts = (sentence_starts(reference) == START).tolist()
            doc = Doc(nlp.vocab, words, spaces, sent_starts=starts)
        records.copy(records.GIVEN, reference, doc, translations=self.translation == "given")
        return doc

    def _read_docbin(self, nlp: Language) -> Iterator[Doc]:
        if not self.path.is_file():
            raise BitrerankError(f"{self.path}: there is no such file.")
        for number, doc in enumerate(DocBin().from_disk(self.path).get_docs(nlp.vocab), 1):
            if self.translation == "given" and not any(records.spans(doc, records.GIVEN)):
                raise BitrerankError(
                    f"{self.path}, Doc {number}: given translations were asked for, but it has "
                    "none. Set sent._.translation, and save with DocBin(store_user_data=True)."
                )
            yield doc

    def _read_conllu(self, nlp: Language) -> Iterator[Doc]:
        gap = languages.get(nlp.lang or "xx").sentence_gap
        for sentences in minibatch(read_conllu(self.path), self.sentences_per_doc):
            doc = gold_doc(nlp.vocab, sentences, gap)
            if self.translation == "given":
                register_extensions()
                start = 0
                for sentence in sentences:
                    span = doc[start : start + len(sentence.lines)]
                    span._.translation = given_translation(sentence, self.target_lang)
                    start = span.end
            yield doc
