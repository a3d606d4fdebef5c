"""The two controls that tell what a translation is worth: none at all, and the wrong one."""

from collections.abc import Sequence
from typing import Literal

from spacy.language import Language
from spacy.tokens import Doc

from . import records
from .evidence import readings
from .loading import find_reranker
from .sentences import sentence_words

Setting = Literal["machine", "given", "none", "shuffled"]
CONTROLS = ("none", "shuffled")


def apply_control(nlp: Language, docs: Sequence[Doc], setting: Setting) -> None:
    """Give each sentence no translation, or another's. The other settings change nothing.

    A shuffled sentence takes the machine translation and links of the next longer sentence, so
    the English looks as usual, and is as often aligned, but says nothing about the sentence.
    Like any given translation, neither control has a derivation.
    """
    if setting not in CONTROLS:
        return
    sentences = readings(docs, [sentence_words(doc) for doc in docs])
    sentences.sort(key=lambda each: len(each.words))
    fields: list[records.Record] = [{"text": "", "tokens": [], "links": []} for _ in sentences]
    if setting == "shuffled" and len(sentences) > 1:
        donors = [each.words for each in [*sentences[1:], sentences[-2]]]
        translations = find_reranker(nlp).gather.translating(donors, [{}] * len(donors))
        for own, each, other in zip(fields, sentences, translations, strict=True):
            kept = [link[:2] for link in other.links or () if link.source < len(each.words)]
            own.update(text=other.text, tokens=list(other.tokens), links=kept)
    for each, own in zip(sentences, fields, strict=True):
        records.write(records.GIVEN, each.tokens, each.given | own)
