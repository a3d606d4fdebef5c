"""A model for spacy-transformers' `transformer` component that can run before the segmenter.

It encodes the atoms of a Doc's text, whatever its tokens are, and `trf_data` has one row for
each. So one pass serves the segmenter, which reads atoms, and the listeners after it, which
read words. A saved pipeline holds the adapters and the encoder's name, but not the encoder.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc
from spacy.util import registry
from spacy_transformers.data_classes import FullTransformerBatch, TransformerData, WordpieceBatch
from spacy_transformers.layers import TransformerListener, trfs2arrays
from thinc.api import Model, chain, reduce_first, torch2xp
from thinc.types import Ragged
from thinc.util import get_torch_default_device
from transformers.utils.generic import ModelOutput

from .. import languages
from ..errors import BitrerankError
from ..languages.writing import visible
from ..networks import unwrap, wrap
from ..parsing.adapters import AdaptedEncoder, Passages
from .encoders import Encoder
from .punctuation import passage_ends
from .sentences import START, sentence_starts
from .tokenizer import find_atoms


@registry.architectures("spacy_bitrerank.AdaptedTransformer.v1")
def adapted_transformer(
    name: str,
    lang: str,
    width: int = 768,
    layers: int = 8,
    adapted: int = 0,
    mixed: int = 1,
    rank: int = 32,
    masking: float = 0.1,
    dropout: float = 0.1,
    bfloat16: bool = True,
    int8: bool = False,
) -> Model[list[Doc], FullTransformerBatch]:
    if not (0 <= adapted <= layers and 1 <= mixed <= layers):
        raise BitrerankError(
            f"Of {layers} layers, 0 to {layers} can be adapted and 1 to {layers} mixed, not "
            f"{adapted} and {mixed}."
        )
    sizes = width, layers, adapted, mixed, rank
    network = AdaptedEncoder(name, *sizes, masking, dropout, bfloat16, int8)
    return Model(
        "adapted_transformer",
        _forward,
        init=_init,
        layers=[wrap(network.to(get_torch_default_device()))],
        dims={"nO": width},
        attrs={"lang": lang},
    )


def _init(model: Model, X: Any = None, Y: None = None) -> None:
    (network,) = unwrap(model)
    network.start()
    network.to(get_torch_default_device())


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    spell = languages.get(model.attrs["lang"]).spell_for_encoder
    passages, layouts = [], []
    for doc in docs:
        text = doc.text
        atoms, offsets = find_atoms(text)
        starts = doc.to_array(IDX)[sentence_starts(doc) == START].tolist()
        # Training reads one sentence at a time, so running text is cut into the like.
        ends = passage_ends(text)
        bounds = np.unique(offsets.searchsorted([0, *starts, *ends, len(text)])).tolist()
        spelt = [spell(visible(atom)) for atom in atoms]
        passages += [spelt[start:end] for start, end in pairwise(bounds)]
        layouts.append((len(atoms), _align(doc, offsets)))
    vectors, backprop = model.layers[0]((None, Passages(passages)), is_train)
    own = model.ops.xp.split(vectors, np.cumsum([size for size, _ in layouts])[:-1].tolist())
    data = [_data(rows.copy(), align) for rows, (_, align) in zip(own, layouts, strict=True)]

    def backward(gradient: FullTransformerBatch) -> list[Doc]:
        backprop(torch2xp(gradient.model_output.to_tuple()[0][:, 0]))
        return docs

    batch = FullTransformerBatch.empty(len(docs))
    batch.cached_doc_data = data
    return batch, backward


def _align(doc: Doc, offsets: np.ndarray) -> Ragged:
    """The atoms that each token overlaps."""
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).reshape(-1, 2).T
    first = offsets.searchsorted(starts, side="right") - 1
    counts = offsets.searchsorted(starts + lengths) - first
    atoms = np.arange(counts.sum()) + (first - (counts.cumsum() - counts)).repeat(counts)
    return _ragged(atoms, counts)


def _ragged(rows: Any, counts: Any) -> Ragged:
    return Ragged(rows.astype("i"), counts.astype("i"))


def _data(vectors: Any, align: Ragged) -> TransformerData:
    if not len(vectors):
        return TransformerData.empty()
    output = ModelOutput(last_hidden_state=vectors[:, None])
    return TransformerData(WordpieceBatch.empty(), output, align)


class _AnyTokensListener(TransformerListener):
    def verify_inputs(self, inputs: list[Doc]) -> bool:
        """In training the encoder saw gold words and the segmenter sees atoms, of one text."""
        return True


@registry.architectures("spacy_bitrerank.AtomListener.v1")
def atom_listener(upstream: str = "*", grad_factor: float = 1.0) -> Encoder:
    """For the segmenter: the rows of an `AdaptedTransformer`, as they are."""
    listener = _AnyTokensListener(upstream)
    by_atom: Model = Model("by_atom", _by_atom)
    model: Encoder = chain(listener, by_atom, trfs2arrays(reduce_first(), grad_factor))
    model.set_ref("listener", listener)
    return model


def _by_atom(model: Model, data: list[TransformerData], is_train: bool) -> tuple[list, Callable]:
    realigned = []
    for each in data:
        size = len(each.tensors[0]) if each.model_output else 0
        align = _ragged(np.arange(size), np.ones(size))
        realigned.append(TransformerData(each.wordpieces, each.model_output, align))
    return realigned, lambda gradients: gradients
