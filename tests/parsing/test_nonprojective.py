import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.parsing.eisner import k_best_projective
from spacy_bitrerank.parsing.nonprojective import k_best_nonprojective


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 5),
    k=st.sampled_from([1, 2, 12, 64, 10**12]),
    ties=st.booleans(),
    forbidden=st.sampled_from([0.0, 0.1, 0.4]),
    mark=st.sampled_from([-np.inf, np.nan]),
    root_bonus=st.sampled_from([-10, 0, 10]),
)
def test_agrees_with_brute_force(brute_force, seed, n, k, ties, forbidden, mark, root_bonus):
    arcs = brute_force.random_scores(seed, (n + 1, n + 1), ties, forbidden, mark)
    arcs[0] += root_bonus
    brute_force.assert_k_best(k_best_nonprojective(arcs, k), k, arcs, projective=False)


def test_enumerates_every_tree_once_when_all_tie():
    n = 6
    heads, _ = k_best_nonprojective(np.zeros((n + 1, n + 1), np.float32), 10**6)
    assert len(heads) == len(np.unique(heads, axis=0)) == n ** (n - 1)


@pytest.mark.parametrize("ties", [False, True])
def test_long_sentence(brute_force, ties):
    arcs = brute_force.random_scores(0, (251, 251), ties)
    result = k_best_nonprojective(arcs, 64)
    assert len(result[0]) == 64
    brute_force.assert_valid(result, arcs, projective=False)


@pytest.mark.parametrize("seed", range(5))
def test_its_projective_trees_are_those_of_eisner(brute_force, seed):
    positions = np.arange(15)
    distance = np.abs(positions[:, None] - positions).astype(np.float32)
    arcs = brute_force.random_scores(seed, distance.shape) - distance
    heads, _ = k_best_nonprojective(arcs, 500)
    projective = [tree for tree in heads.tolist() if brute_force.is_projective(tree)]
    assert projective == k_best_projective(arcs, len(projective))[0].tolist()
