"""Running a pipeline over a stream of any length."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import BitrerankError
from ..zones import forgetting
from .evidence import readings
from .loading import after_segmenter, find_reranker, working_pipeline
from .sentences import sentence_words

#: Memory grows with the tokens in a batch, and spaCy's batch size counts only Docs.
BATCH_TOKENS = 8000
Context = TypeVar("Context")


def in_batches(
    nlp: Language, items: Iterable[tuple[Doc, Context]], disable: Sequence[str] = ()
) -> Iterator[tuple[Doc, Context]]:
    def run(batch: list[tuple[Doc, Context]]) -> Iterator[tuple[Doc, Context]]:
        docs = nlp.pipe((doc for doc, _ in batch), batch_size=len(batch) or 1, disable=disable)
        return zip(docs, (context for _, context in batch), strict=True)

    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(item[0]) + 1
        if size >= BATCH_TOKENS:
            yield from run(batch)
            batch, size = [], 0
    yield from run(batch)


def translate_lines(nlp: Language, texts: Iterable[str]) -> list[str]:
    """Machine-translate raw text, running only the components that find words and sentences."""
    nlp = working_pipeline(nlp)
    reranker = find_reranker(nlp)
    translating = reranker.gather.translating
    if not translating.has_system:
        raise BitrerankError("This pipeline has no translator. Name another with --model.")
    needed = set(reranker.upstream()) - set(after_segmenter(nlp))
    idle = [name for name in nlp.pipe_names if name not in needed]
    with forgetting(nlp):
        parsed = in_batches(nlp, ((nlp.make_doc(text), None) for text in texts), idle)
        sentences = (readings([doc], [sentence_words(doc)]) for doc, _ in parsed)
        lines = [[each.to_translate for each in own] for own in sentences]
    found = iter(translating.translate([words for line in lines for words in line]))
    return [" ".join(next(found).text for _ in line) for line in lines]
