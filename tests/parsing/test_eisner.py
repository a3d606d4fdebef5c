from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.parsing.eisner import k_best_projective, sibling_triples


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 6),
    k=st.sampled_from([1, 2, 12, 64, 10**12]),
    ties=st.booleans(),
    forbidden=st.sampled_from([0.0, 0.1, 0.4]),
    mark=st.sampled_from([-np.inf, np.nan]),
    second_order=st.booleans(),
)
def test_agrees_with_brute_force(brute_force, seed, n, k, ties, forbidden, mark, second_order):
    arcs = brute_force.random_scores(seed, (n + 1,) * 2, ties, forbidden, mark)
    siblings = None
    if second_order:
        siblings = brute_force.random_scores(seed + 1, (n + 1,) * 3, ties, forbidden, mark)
    result = k_best_projective(arcs, k, siblings)
    brute_force.assert_k_best(result, k, arcs, siblings, projective=True)


def test_enumerates_every_tree_once_when_all_tie():
    n = 8
    heads, _ = k_best_projective(np.zeros((n + 1, n + 1), np.float32), 10**6)
    assert len(heads) == len(np.unique(heads, axis=0)) == comb(3 * n - 2, n - 1) // n


@pytest.mark.parametrize("second_order", [False, True])
def test_long_sentence(brute_force, second_order):
    arcs = brute_force.random_scores(0, (251, 251))
    siblings = None
    if second_order:
        siblings = np.random.default_rng(0).standard_normal((251,) * 3, np.float32)
    result = k_best_projective(arcs, 64, siblings)
    assert len(result[0]) == 64
    brute_force.assert_valid(result, arcs, siblings, projective=True)


def test_zero_sibling_scores_change_nothing(brute_force):
    arcs = brute_force.random_scores(1, (41, 41))
    heads, scores = k_best_projective(arcs, 64, np.zeros((41,) * 3, np.float32))
    first_order_heads, first_order_scores = k_best_projective(arcs, 64)
    np.testing.assert_array_equal(heads, first_order_heads)
    np.testing.assert_allclose(scores, first_order_scores)


def test_sibling_scores_may_be_a_view(brute_force):
    arcs = brute_force.random_scores(2, (6, 6))
    siblings = brute_force.random_scores(3, (9, 9, 9)).T[:6, :6, :6]
    result = k_best_projective(arcs, 12, siblings)
    brute_force.assert_k_best(result, 12, arcs, siblings, projective=True)


def test_sibling_scores_of_another_shape_are_refused():
    with pytest.raises(ValueError, match=r"siblings has shape \(3, 3, 3\).*\(4, 4, 4\)"):
        k_best_projective(np.zeros((4, 4)), 1, np.zeros((3, 3, 3)))


def test_sibling_triples_of_every_small_tree(brute_force):
    for heads in brute_force.trees(5, False):
        triples = sibling_triples(np.array(heads))
        assert sorted(map(tuple, triples.tolist())) == sorted(brute_force.triples(heads))


@pytest.mark.parametrize("heads", [[], [0], [2, 0, 2]])
def test_no_sibling_triples(heads):
    assert sibling_triples(np.array(heads)).shape == (0, 3)
