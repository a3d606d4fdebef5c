"""Serving components that listen to a shared encoder, which would otherwise read zeros."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.pipeline import Tok2Vec
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model

from ..errors import BitrerankError
from ..reranking.instances import Instance

#: Where spacy-transformers keeps its output in `doc.user_data`.
TRF_DATA: Any = ("._.", "trf_data", None, None)
_DOCS_AT_ONCE = 64


def _listeners(model: Model) -> list[Any]:
    return [node for node in model.walk() if hasattr(node, "upstream_name")]


def _encoders(nlp: Language, model: Model) -> list[Any]:
    """The shared encoders that a component's model listens to.

    spaCy's own `listener_map` lacks components that are frozen, or were sourced elsewhere.
    """
    before: dict[str, Any] = {}
    for name, component in nlp.components:
        if getattr(component, "model", None) is model:
            break
        if hasattr(component, "listener_map"):
            before[name] = component
    found: dict[str, Any] = {}
    for listener in _listeners(model):
        is_tok2vec = isinstance(listener, Tok2VecListener)
        names = [name for name, each in before.items() if isinstance(each, Tok2Vec) == is_tok2vec]
        if not names:
            raise BitrerankError(
                f"A component listens to a {'tok2vec' if is_tok2vec else 'transformer'}, and none "
                f"comes before it in {nlp.component_names}. Source or load the two together."
            )
        name = listener.upstream_name if listener.upstream_name in names else names[-1]
        found[name] = before[name]
    return list(found.values())


def encoders_of(nlp: Language, name: str) -> list[Any]:
    """The shared encoders, if any, that the named component listens to."""
    # A component that was sourced elsewhere goes by the name that it has there.
    components: dict[str, Any] = {getattr(each, "name", own): each for own, each in nlp.components}
    components.update(nlp.components)
    return _encoders(nlp, components[name].model) if name in components else []


def _encode(encoders: list[Any], docs: list[Doc]) -> list[Doc]:
    for encoder in encoders:
        docs = list(encoder.pipe(docs))
    return docs


def encode_for(nlp: Language, name: str, docs: list[Doc]) -> list[Doc]:
    return _encode(encoders_of(nlp, name), docs)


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

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def tok2vec(self) -> Model | None:
        """Looked up each time, since `nlp.replace_listeners` puts another in its place."""
        return self._model.maybe_get_ref("tok2vec") if "tok2vec" in self._model.ref_names else None

    @property
    def is_being_trained(self) -> bool:
        """Whether a shared encoder has just read a training batch, and awaits its gradient."""
        return any(listener._batch_id is not None for listener in _listeners(self._model))

    def attach(
        self, nlp: Language, upstream: list[str], docs: list[Doc], instances: Sequence[Instance]
    ) -> None:
        """`docs` holds each instance's Doc, on which the components `upstream` may have run."""
        if (tok2vec := self.tok2vec) is None:
            return
        ready = {id(doc): doc for doc in docs}
        encoders = _encoders(nlp, self._model)
        # Encoders of one kind overwrite each other's output.
        latest = {type(nlp.get_pipe(name)): nlp.get_pipe(name) for name in upstream}
        stale = {
            key: doc.copy()
            for key, doc in ready.items()
            if not all(latest.get(type(e)) is e and is_encoded(e, doc) for e in encoders)
        }
        ready.update(zip(stale, _encode(encoders, list(stale.values())), strict=True))
        for doc, instance in zip(docs, instances, strict=True):
            instance.doc = ready[id(doc)]
        if encoders and not any(node.param_names or node.shims for node in tok2vec.walk()):
            found = read_vectors(tok2vec, instances)
            for doc, instance, vectors in zip(docs, instances, found, strict=True):
                instance.doc, instance.vectors = doc, vectors
