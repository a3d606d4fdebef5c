"""The `graph_parser` component: a biaffine parser over any spaCy encoder."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Config, Model, Optimizer, set_dropout_rate
from thinc.util import get_torch_default_device

from ..errors import BitrerankError
from ..networks import unwrap, wrap
from ..parsing.biaffine import MISSING, Biaffine, Sentences, conll_heads
from ..parsing.trees import ROOT, UNSPECIFIED, Candidate
from .encoders import Encoder, join_docs, split_by_doc
from .gold import gold_trees
from .listening import TRF_DATA, encode_for, encoders_of, is_encoded
from .sentences import flat_rows, parse_in_pieces, sentence_words, set_trees

DEFAULT_CONFIG = """
[model]
@architectures = "spacy_bitrerank.Biaffine.v1"

[model.tok2vec]
@architectures = "spacy.HashEmbedCNN.v2"
pretrained_vectors = null
width = 96
depth = 4
embed_size = 2000
window_size = 1
maxout_pieces = 3
subword_features = true

[scorer]
@scorers = "spacy_bitrerank.tree_scorer.v1"
"""


class Parse(NamedTuple):
    """A parser's trees for a Doc, kept so that a reranker need not have them made again."""

    parser: "GraphParser"
    #: Which output of a shared encoder they were made from.
    encoding: tuple[Any, int]
    k: int
    #: By the token numbers of each sentence.
    trees: dict[bytes, list[Candidate]]


_PARSED: WeakKeyDictionary[Doc, Parse] = WeakKeyDictionary()


def _encoding(doc: Doc) -> tuple[Any, int]:
    # A transformer's output is too large to keep alive.
    return doc.tensor, id(doc.user_data.get(TRF_DATA))


def _is_unchanged(parse: Parse, doc: Doc) -> bool:
    now = _encoding(doc)
    return parse.encoding[0] is now[0] and parse.encoding[1] == now[1]


@registry.architectures("spacy_bitrerank.Biaffine.v1")
def biaffine(
    tok2vec: Encoder,
    arc_width: int = 256,
    label_width: int = 64,
    sibling_width: int = 0,
    projective: bool = True,
    dropout: float = 0.3,
) -> Model:
    if sibling_width and not projective:
        raise BitrerankError(
            "Sibling scores need projective trees. Set sibling_width = 0 or projective = true."
        )
    network = wrap(Biaffine(arc_width, label_width, sibling_width, projective, dropout))
    refs: dict[str, Model | None] = {"tok2vec": tok2vec, "network": network}
    return Model("biaffine", _forward, layers=[tok2vec, network], refs=refs)


def _forward(model: Model, inputs: tuple[list[Doc], Sentences], is_train: bool) -> tuple:
    docs, sentences = inputs
    tok2vec, network = model.layers
    vectors, backprop_encoder = tok2vec(docs, is_train)
    output, backprop = network((join_docs(model, vectors), sentences), is_train)

    def backward(gradient: Any) -> Any:
        return backprop_encoder(split_by_doc(backprop(gradient), docs))

    return output, backward


@Language.factory(
    "graph_parser",
    assigns=["token.head", "token.dep"],
    default_config=Config().from_str(DEFAULT_CONFIG),
    default_score_weights={"dep_uas": 0.5, "dep_las": 0.5, "dep_las_per_type": None},
)
def make_parser(nlp: Language, name: str, model: Model, scorer: Callable | None) -> "GraphParser":
    return GraphParser(nlp.vocab, model, name, scorer=scorer)


class GraphParser(TrainablePipe):
    """Gives each sentence one tree. A Doc without sentence boundaries is one sentence."""

    def __init__(self, vocab: Vocab, model: Model, name: str, *, scorer: Callable | None) -> None:
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.cfg: dict[str, Any] = {}
        self._wanted = 1

    @property
    def _network(self) -> Biaffine:
        return unwrap(self.model.get_ref("network"))[0]

    @property
    def labels(self) -> tuple[str, ...]:
        return (ROOT, *self._network.labels) if self._network.memory else ()

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        validate_get_examples(get_examples, "GraphParser.initialize")
        labels = {
            token.dep_
            for example in get_examples()
            for token in example.reference
            if token.dep and token.head != token and not token.is_space
        }
        tok2vec = self.model.get_ref("tok2vec")
        docs = [example.predicted for example in islice(get_examples(), 10)]
        tok2vec.initialize(X=docs)
        width = tok2vec.maybe_get_dim("nO") or tok2vec.predict(docs)[0].shape[1]
        self._network.remember({"inputs": width, "labels": sorted(labels) or [UNSPECIFIED]})
        self._network.to(get_torch_default_device())

    def k_best(
        self, docs: Sequence[Doc], sentences: Sequence[list[np.ndarray]], k: int
    ) -> list[list[Candidate]]:
        """The k best trees, best first, for each sentence of each Doc in turn."""
        if not self._network.memory:
            raise BitrerankError(f"{self.name!r} has no weights. Train it, or load a trained one.")

        def parse(pieces: list[list[np.ndarray]]) -> list[list[Candidate]]:
            rows = flat_rows(docs, pieces)
            return self.model.predict((docs, Sentences(rows, k))) if rows else []

        return parse_in_pieces(docs, sentences, parse)

    def predict(self, docs: Iterable[Doc]) -> list[Parse]:
        docs, k = list(docs), self._wanted
        sentences = [sentence_words(doc) for doc in docs]
        parsed = iter(self.k_best(docs, sentences, k))
        return [
            Parse(self, _encoding(doc), k, {words.tobytes(): next(parsed) for words in own})
            for doc, own in zip(docs, sentences, strict=True)
        ]

    def set_annotations(self, docs: Iterable[Doc], parses: list[Parse]) -> None:
        for doc, parse in zip(docs, parses, strict=True):
            set_trees(doc, sentence_words(doc), [trees[0] for trees in parse.trees.values()])
            _PARSED[doc] = parse

    def candidates(
        self, docs: Sequence[Doc], sentences: Sequence[list[np.ndarray]], k: int, nlp: Language
    ) -> list[list[Candidate]]:
        """`k_best` for a component that runs after this one, and will ask for k trees again."""
        self._wanted = k
        parses = [_PARSED.pop(doc, None) for doc in docs]
        encoders, kept = encoders_of(nlp, self.name), []
        for doc, own, parse in zip(docs, sentences, parses, strict=True):
            is_own = parse and parse.parser is self and _is_unchanged(parse, doc)
            if not (parse and is_own and all(is_encoded(each, doc) for each in encoders)):
                # A listener would silently read zeros, or another encoder's output.
                copies = encode_for(nlp, self.name, [doc.copy() for doc in docs])
                return self.k_best(copies, sentences, k)
            kept += [parse.trees.get(words.tobytes(), []) if parse.k == k else [] for words in own]
        return kept if all(kept) else self.k_best(docs, sentences, k)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = list(examples)
        validate_examples(examples, "GraphParser.update")
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        docs = [example.predicted for example in examples]
        trees = [gold_trees(example) for example in examples]
        rows = flat_rows(docs, [[tree.words for tree in doc] for doc in trees])
        if not rows:
            return losses
        numbers = {label: number for number, label in enumerate(self._network.labels)}
        gold = []
        for tree in chain.from_iterable(trees):
            heads = conll_heads(tree.heads)
            gold.append(np.array([heads, [numbers.get(dep or "", MISSING) for dep in tree.deps]]))
        set_dropout_rate(self.model, drop)
        loss, backprop = self.model.begin_update((docs, Sentences(rows, gold=gold)))
        backprop(self.model.ops.asarray1f([1.0]))
        if sgd:
            self.finish_update(sgd)
        losses[self.name] += float(loss[0])
        return losses
