from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.networks import unwrap, wrap
from spacy_bitrerank.parsing.trees import Candidate, find_fault
from spacy_bitrerank.reranking import agreement, bilingual
from spacy_bitrerank.reranking.contextual import ContextualScorer, Sizes
from spacy_bitrerank.reranking.instances import Batch, Instance, Pull
from spacy_bitrerank.reranking.prior import arc_scores
from spacy_bitrerank.translation.protocols import Constituent, Link, Translation


def instance(trees, links=(), size=6, constituents=None, **fields):
    n = len(trees[0])
    links = tuple(Link(*pair) for pair in links)
    translation = Translation("", tuple("uvwxyz"[:size]), links, constituents)
    deps = [["ROOT" if head == i else "dep" for i, head in enumerate(tree)] for tree in trees]
    return Instance(["字"] * n, [""] * n, translation, np.array(trees), deps, **fields)


def image(links, n=4, **fields):
    own = instance([[0] * n], links, **fields)
    return bilingual.image(own, list(own.translation.links))


@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 5))))
def test_a_span_is_whole_when_no_other_word_links_into_its_image(links):
    spans = image(links).spans
    for first, last in ((a, b) for a in range(4) for b in range(a, 4)):
        own = [j for i, j in links if first <= i <= last]
        others = sum(min(own) <= j <= max(own) for _, j in links) - len(own) if own else None
        expected = {None: bilingual.NO_LINKS, 0: bilingual.WHOLE, 1: bilingual.NEARLY_WHOLE}
        assert spans[first + 1, last + 1] == expected.get(others, bilingual.SCATTERED)


def test_a_pair_shows_its_order_distance_and_relation():
    links = [(0, 0), (1, 1), (2, 2)]
    orders = image(links).orders
    swapped, further = image([(0, 1), (1, 0)]).orders, image([(0, 0), (1, 3)]).orders
    assert len({orders[1, 2], swapped[1, 2], further[1, 2], orders[1, 4], orders[2, 1]}) == 5
    assert orders[1, 2] == orders[2, 3]
    assert orders.max() < bilingual.ORDERS
    relations = image(links, size=3, target_tree=Candidate([1, 1, 1], ["a"] * 3)).relations
    assert relations[1, 2] == relations[2, 0] == bilingual.CHILD
    assert (relations[2, 1], relations[1, 3]) == (bilingual.PARENT, bilingual.SIBLING)
    assert relations[1, 4] == image(links).relations[1, 2] == bilingual.UNKNOWN


def test_the_prior_rebuilds_listed_scores_and_adds_independent_changes():
    heads = np.array([[1, 1, 1, 1], [2, 1, 1, 1], [1, 1, 3, 1]])
    arcs = arc_scores(heads, np.array([-1.0, -2.0, -4.0]), spread=0.5)
    totals = [arcs[range(4), tree].sum() for tree in [*heads, [2, 1, 3, 1], [3, 1, 1, 1]]]
    assert totals == [0, -1, -3, -4, -3.5]


SIZES = Sizes(16, 1, 8, 4, 4, 8, 0.1, 0.1, 0.1)
DERIVED = Constituent(1, 4, "VP"), Constituent(2, 4, "NP"), Constituent(3, 4, "N")


def started(**sizes):
    torch.manual_seed(0)
    network = ContextualScorer(replace(SIZES, **sizes))
    network.start(Batch([instance([[0] * 4], constituents=DERIVED)], "zh", "en"), inputs=5)
    return network


@pytest.fixture(scope="module", params=[False, True])
def scorer(request):
    network = started(agreement=request.param)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.4)
    return network


def score(scorer, *instances):
    rows = [np.random.default_rng(len(i.words)).normal(size=(len(i.words), 5)) for i in instances]
    batch = Batch(list(instances), "zh", "en")
    with torch.no_grad():
        scores = scorer(torch.tensor(np.vstack(rows), dtype=torch.float), batch)
    return batch.instances, batch.split(scores.numpy())


TREES = [list(tree) for tree in product(range(4), repeat=4) if find_fault(tree) is None]


@pytest.mark.parametrize("start", range(0, len(TREES), 9))
def test_the_search_climbs_the_scores_that_the_network_gives(scorer, start):
    links = [(0, 2), (1, 0), (3, 1)]
    _, (everything,) = score(scorer, instance(TREES, links, constituents=DERIVED))
    pull = Pull(np.zeros((4, 4)), 0.0, projective=False)
    own = instance([TREES[start]], links, constituents=DERIVED, pulls=[pull])
    (searched,), (scores,) = score(scorer, own)
    found = searched.heads[1].tolist()
    assert scores[1] == pytest.approx(everything[TREES.index(found)], abs=1e-4)
    near = [np.not_equal(tree, found).sum() <= 1 for tree in TREES]
    assert scores[1] >= everything[near].max() - 1e-3


def test_a_strong_pull_wins(scorer):
    arcs = -1000 * (1 - np.eye(4)[TREES[7]])
    (searched,), _ = score(scorer, instance(TREES[:1], pulls=[Pull(arcs, 0.0, False)]))
    assert searched.heads[1].tolist() == TREES[7]
    assert searched.deps[1].index("ROOT") == next(i for i, h in enumerate(TREES[7]) if h == i)


def test_scores_do_not_depend_on_the_batch(scorer):
    own = instance(TREES[:5], [(0, 1), (2, 0)], constituents=DERIVED)
    others = [instance([[0] * n], [(0, 0)]) for n in (1, 3, 7, 300)]
    together = score(scorer, *others, replace(own, memo={}))[1]
    assert together[-1] == pytest.approx(score(scorer, own)[1][0], abs=1e-4)
    assert together[3].tolist() == [0]


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda s: s[0] < s[1])))
def test_a_span_matches_a_constituent_or_counts_those_it_crosses(spans):
    classes = agreement.Agreement([], 1).classify(6, [Constituent(*span, "X") for span in spans])
    for start, stop in ((a, b) for a in range(6) for b in range(a + 1, 7)):
        crossed = sum(start < a < stop < b or a < start < b < stop for a, b in spans)
        expected = min(agreement.CROSSES_NONE + crossed, agreement.CROSSES_MORE)
        if (start, stop) in spans:
            expected = agreement.MATCHES + (stop - start > 1)
        assert classes[start + 1, stop] == expected


def test_only_the_commonest_labels_are_told_apart(monkeypatch):
    monkeypatch.setattr(agreement, "LABELS", 2)
    found = [Constituent(n, n + 1, label) for n, label in enumerate("cabbad")]
    labels = agreement.Agreement.common_labels([instance([[0] * 6], constituents=found)])
    c, a, b, _, _, d = agreement.Agreement(labels, 1).classify(6, found).diagonal()[1:]
    assert c == d and len({a, b, c}) == 3


@pytest.mark.parametrize(
    ("constituents", "gains"),
    [
        (DERIVED, [100 + 1100 + 100, -10 - 1]),
        (DERIVED[:1], [100, -1 - 1]),
        ((), [0, 0]),
        (None, [4 * 0.5, 4 * 0.5]),
    ],
)
def test_each_subtree_adds_the_score_of_its_agreement(constituents, gains):
    # Subtrees: 0-4, 1-4, 2-4 and 3-4; then 0-4, 0-3, 0-2 and 0-1.
    own = instance([[0, 0, 1, 2], [1, 2, 3, 3]], [(0, 1)], constituents=constituents)
    network = started(agreement=True)
    (plain,) = score(started(), own)[1]
    assert score(network, own)[1][0].tolist() == plain.tolist()
    # No derivation; crossing none, one, more; one word, longer; VP, NP, N.
    network.agreement.bias.data = torch.tensor([0.5, 0, -1, -10, 100, 100, 0, 1000, 0])
    assert score(network, own)[1][0] - plain == pytest.approx(gains, abs=1e-3)


def test_a_hidden_translation_hides_its_derivation():
    network = started(agreement=True, translation_dropout=1.0)
    own = instance(TREES[:1], constituents=DERIVED, gold=Candidate(TREES[0], ["dep"] * 4))
    network(torch.ones(4, 5), Batch([own], "zh", "en")).sum().backward()
    assert network.agreement.bias.grad.nonzero().tolist() == [[agreement.NO_DERIVATION]]


def test_weights_load_only_under_the_setting_that_they_were_trained_with(scorer):
    saved, own = wrap(scorer).to_bytes(), instance(TREES, constituents=DERIVED)
    (copy,) = unwrap(wrap(ContextualScorer(scorer.sizes)).from_bytes(saved))
    assert score(copy, own)[1][0].tolist() == score(scorer, own)[1][0].tolist()
    other = ContextualScorer(replace(SIZES, agreement=not scorer.sizes.agreement))
    with pytest.raises(BitrerankError, match="agreement, and its config says otherwise"):
        wrap(other).from_bytes(saved)
