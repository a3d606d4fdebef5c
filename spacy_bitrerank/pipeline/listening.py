"""Serving components that listen to a shared encoder, which would otherwise read zeros."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.pipeline import Tok2Vec
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model

from ..reranking.instances import Instance

#: Where spacy-transformers keeps its output in `doc.user_data`.
TRF_DATA: Any = ("._.", "trf_data", None, None)
_DOCS_AT_ONCE = 64


def encoders_of(nlp: Language, name: str) -> list[Any]:
    """The shared encoders, if any, that the named component listens to."""
    return [each for _, each in nlp.components if name in getattr(each, "listening_components", ())]


def encode_for(nlp: Language, name: str, docs: list[Doc]) -> list[Doc]:
    for encoder in encoders_of(nlp, name):
        docs = list(encoder.pipe(docs))
    return docs


def is_encoded(encoder: Any, doc: Doc) -> bool:
    """Whether an encoder of this kind has left its output for the Doc's present tokens."""
    if isinstance(encoder, Tok2Vec):
        return len(doc.tensor) == len(doc)
    data = doc.user_data.get(TRF_DATA)
    return data is not None and len(data.align.lengths) == len(doc)


def read_vectors(tok2vec: Model, instances: Sequence[Instance]) -> list[Any]:
    """An encoder's output for the words of each instance."""
    vectors: dict[int, Any] = {}
    for docs in minibatch({id(each.doc): each.doc for each in instances}.values(), _DOCS_AT_ONCE):
        vectors.update(zip(map(id, docs), tok2vec.predict(docs), strict=True))
    return [vectors[id(each.doc)][each.numbers] for each in instances]


class ScorerInput:
    """Gives instances what a scorer's encoder needs. A frozen, shared one is read only once."""

    def __init__(self, name: str, model: Model) -> None:
        self.name = name
        self.tok2vec = model.maybe_get_ref("tok2vec") if "tok2vec" in model.ref_names else None
        nodes = list(self.tok2vec.walk()) if self.tok2vec else []
        self._listeners: list[Any] = [node for node in nodes if hasattr(node, "upstream_name")]
        self._only_listens = not any(node.param_names or node.shims for node in nodes)

    @property
    def is_being_trained(self) -> bool:
        """Whether a shared encoder has just read a training batch, and awaits its gradient."""
        return any(listener._batch_id is not None for listener in self._listeners)

    def attach(
        self, nlp: Language, upstream: list[str], docs: list[Doc], instances: Sequence[Instance]
    ) -> None:
        """`docs` holds each instance's Doc, on which the components `upstream` may have run."""
        if self.tok2vec is None:
            return
        ready = {id(doc): doc for doc in docs}
        encoders = encoders_of(nlp, self.name)
        # Encoders of one kind overwrite each other's output.
        latest = {type(nlp.get_pipe(name)): nlp.get_pipe(name) for name in upstream}
        stale = {
            key: doc.copy()
            for key, doc in ready.items()
            if not all(latest.get(type(e)) is e and is_encoded(e, doc) for e in encoders)
        }
        ready.update(zip(stale, encode_for(nlp, self.name, list(stale.values())), strict=True))
        for doc, instance in zip(docs, instances, strict=True):
            instance.doc = ready[id(doc)]
        if self._listeners and self._only_listens:
            found = read_vectors(self.tok2vec, instances)
            for doc, instance, vectors in zip(docs, instances, found, strict=True):
                instance.doc, instance.vectors = doc, vectors
