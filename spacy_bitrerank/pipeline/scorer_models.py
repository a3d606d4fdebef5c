"""Architectures for the `bitrerank` component: thinc models from a `Batch` to tree scores."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats1d
from thinc.util import get_torch_default_device

from ..networks import unwrap, wrap
from ..reranking.contextual import ContextualScorer, Sizes
from ..reranking.instances import Batch
from ..reranking.window import WindowMLP
from .encoders import Encoder, join_docs, split_by_doc

_SAMPLE_DOCS = 10


@registry.architectures("spacy_bitrerank.WindowMLP.v1")
def window_mlp(
    width: int = 50,
    hidden_width: int = 200,
    source_vectors: Path | None = None,
    target_vectors: Path | None = None,
    children: bool = True,
) -> Model[Batch, Floats1d]:
    vectors = {"source": source_vectors, "target": target_vectors}
    network = WindowMLP(width, hidden_width, vectors, children)
    return Model("window_mlp", _window_forward, init=_window_init, layers=[wrap(network)])


def _window_init(model: Model, X: Batch | None = None, Y: None = None) -> None:
    if X is not None:
        (network,) = unwrap(model)
        network.start(X)
        network.to(get_torch_default_device())


def _window_forward(model: Model, batch: Batch, is_train: bool) -> tuple[Floats1d, Callable]:
    return model.layers[0]((None, batch), is_train)


@registry.architectures("spacy_bitrerank.ContextualScorer.v1")
def contextual_scorer(
    tok2vec: Encoder,
    width: int = 256,
    depth: int = 2,
    arc_width: int = 192,
    label_width: int = 48,
    rank: int = 32,
    target_width: int = 64,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    translation_dropout: float = 0.1,
    agreement: bool = False,
) -> Model[Batch, Floats1d]:
    rates = dropout, word_dropout, translation_dropout
    sizes = Sizes(width, depth, arc_width, label_width, rank, target_width, *rates, agreement)
    network = wrap(ContextualScorer(sizes))
    return Model(
        "contextual_scorer",
        _contextual_forward,
        init=_contextual_init,
        layers=[tok2vec, network],
        refs={"tok2vec": tok2vec},
        attrs={"can_search": True},
    )


def _contextual_init(model: Model, X: Batch | None = None, Y: None = None) -> None:
    if X is not None:
        tok2vec, network = model.layers[0], unwrap(model.layers[1])[0]
        vectors = X.instances[0].vectors
        if vectors is None:
            docs = _docs(X)[:_SAMPLE_DOCS]
            vectors = tok2vec.initialize(X=docs).predict(docs)[0]
        network.start(X, vectors.shape[1])
        network.to(get_torch_default_device())


def _docs(batch: Batch) -> list[Doc]:
    return batch.docs or list({id(each.doc): each.doc for each in batch.instances}.values())


def _contextual_forward(model: Model, batch: Batch, is_train: bool) -> tuple[Floats1d, Callable]:
    tok2vec, network = model.layers
    xp, instances = model.ops.xp, batch.instances
    if not batch.docs and instances[0].vectors is not None:
        return network((xp.concatenate([each.vectors for each in instances]), batch), is_train)
    docs = _docs(batch)
    starts = dict(zip(map(id, docs), np.cumsum([0, *map(len, docs)]), strict=False))
    rows: Any = np.concatenate([each.numbers + starts[id(each.doc)] for each in instances])
    encoded, backprop_encoder = tok2vec(docs, is_train)
    tokens = join_docs(model, encoded)
    scores, backprop = network((tokens[rows], batch), is_train)

    def backward(gradient: Floats1d) -> Any:
        by_token = xp.zeros_like(tokens)
        # A Doc that comes twice in a batch is encoded once.
        model.ops.scatter_add(by_token, rows, backprop(gradient))
        return backprop_encoder(split_by_doc(by_token, docs))

    return scores, backward
