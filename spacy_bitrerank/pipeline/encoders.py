"""Encoder architectures for spaCy's `tok2vec` that know a language's spellings as one."""

from collections.abc import Callable
from itertools import accumulate, pairwise

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..networks import Network, wrap
from ..parsing.bilstm import BiLSTM, Sequences
from ..parsing.embeddings import CharacterEmbedder, Texts, WordEmbedder
from .sentences import flat_rows, sentence_words, token_texts

Encoder = Model[list[Doc], list[Floats2d]]


@registry.architectures("spacy_bitrerank.WordEmbed.v1")
def word_embed(
    lang: str, width: int, words: int = 8000, characters: int = 4000, dropout: float = 0.3
) -> Encoder:
    return _embed(WordEmbedder(lang, width, words, characters, dropout), width)


@registry.architectures("spacy_bitrerank.CharacterEmbed.v1")
def character_embed(
    lang: str, width: int, characters: int = 4000, pairs: int = 20000, dropout: float = 0.4
) -> Encoder:
    return _embed(CharacterEmbedder(lang, width, characters, pairs, dropout), width)


@registry.architectures("spacy_bitrerank.SentenceBiLSTM.v1")
def sentence_bilstm(embed: Encoder, width: int, depth: int, dropout: float = 0.3) -> Encoder:
    layers = [embed, wrap(BiLSTM(embed.get_dim("nO"), width, depth, dropout))]
    return Model("sentence_bilstm", _encode_forward, init=_init, layers=layers, dims={"nO": width})


def _embed(network: Network, width: int) -> Encoder:
    return Model("embed", _embed_forward, layers=[wrap(network)], dims={"nO": width})


def _init(model: Encoder, X: list[Doc] | None = None, Y: None = None) -> None:
    model.layers[0].initialize(X=X)


def join_docs(model: Model, vectors: list[Floats2d]) -> Floats2d:
    """One array for all the Docs. A transformer's listener gives an empty Doc no width."""
    return model.ops.xp.concatenate([own for own in vectors if len(own)])


def split_by_doc(vectors: Floats2d, docs: list[Doc]) -> list[Floats2d]:
    bounds = accumulate(map(len, docs), initial=0)
    return [vectors[start:end] for start, end in pairwise(bounds)]


def _nothing(model: Encoder, docs: list[Doc]) -> tuple[list[Floats2d], Callable]:
    return [model.ops.alloc2f(len(doc), model.get_dim("nO")) for doc in docs], lambda _: []


def _embed_forward(model: Encoder, docs: list[Doc], is_train: bool) -> tuple[list, Callable]:
    if not any(map(len, docs)):
        return _nothing(model, docs)
    texts = Texts(list(map(token_texts, docs)))
    vectors, backprop = model.layers[0]((None, texts), is_train)

    def backward(gradients: list[Floats2d]) -> list:
        backprop(model.ops.xp.concatenate(gradients))
        return []

    return split_by_doc(vectors, docs), backward


def _encode_forward(model: Encoder, docs: list[Doc], is_train: bool) -> tuple[list, Callable]:
    embed, bilstm = model.layers
    rows = flat_rows(docs, [sentence_words(doc) for doc in docs])
    if not rows:
        return _nothing(model, docs)
    embedded, backprop_embed = embed(docs, is_train)
    vectors, backprop = bilstm((join_docs(model, embedded), Sequences(rows)), is_train)

    def backward(gradients: list[Floats2d]) -> list:
        return backprop_embed(split_by_doc(backprop(model.ops.xp.concatenate(gradients)), docs))

    return split_by_doc(vectors, docs), backward
