"""Architectures for the `bitrerank` component: thinc models from a `Batch` to tree scores."""

from collections.abc import Callable
from pathlib import Path

from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats1d
from thinc.util import get_torch_default_device

from ..networks import unwrap, wrap
from ..reranking.instances import Batch
from ..reranking.window import WindowMLP


@registry.architectures("spacy_bitrerank.WindowMLP.v1")
def window_mlp(
    width: int = 50,
    hidden_width: int = 200,
    source_vectors: Path | None = None,
    target_vectors: Path | None = None,
) -> Model[Batch, Floats1d]:
    network = WindowMLP(width, hidden_width, {"source": source_vectors, "target": target_vectors})
    return Model("window_mlp", _forward, init=_init, layers=[wrap(network)])


def _init(model: Model, X: Batch | None = None, Y: None = None) -> None:
    if X is not None:
        (network,) = unwrap(model)
        network.start(X)
        network.to(get_torch_default_device())


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Floats1d, Callable]:
    return model.layers[0]((None, batch), is_train)
