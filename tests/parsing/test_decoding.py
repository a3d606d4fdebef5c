"""The contract that both decoders keep."""

import numpy as np
import pytest

from spacy_bitrerank.parsing.eisner import k_best_projective
from spacy_bitrerank.parsing.nonprojective import k_best_nonprojective

pytestmark = pytest.mark.parametrize("decode", [k_best_projective, k_best_nonprojective])


def test_no_words_give_one_empty_tree(decode):
    heads, scores = decode(np.full((1, 1), np.nan, np.float32), 3)
    assert (heads.shape, heads.dtype, scores.tolist()) == ((1, 0), np.int32, [0.0])


@pytest.mark.parametrize("mark", [-np.inf, np.nan])
def test_no_tree_when_only_the_root_may_be_a_head(decode, mark):
    arcs = np.full((4, 4), mark, np.float32)
    arcs[0] = 0
    heads, scores = decode(arcs, 3)
    assert (heads.shape, scores.shape) == ((0, 3), (0,))


@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf, 1e30])
def test_column_zero_and_diagonal_are_ignored(brute_force, decode, junk):
    arcs = brute_force.random_scores(0, (9, 9))
    expected = decode(arcs, 20)
    arcs[:, 0] = junk
    np.fill_diagonal(arcs, junk)
    np.testing.assert_equal(decode(arcs, 20), expected)


def test_takes_a_read_only_view(brute_force, decode):
    view = brute_force.random_scores(0, (20, 20)).T[:9, :9]
    view.flags.writeable = False
    np.testing.assert_equal(decode(view, 20), decode(view.copy(), 20))


def test_ties_break_the_same_way_for_every_k(brute_force, decode):
    arcs = brute_force.random_scores(0, (13, 13), ties=True)
    np.testing.assert_array_equal(decode(arcs, 100)[0][:12], decode(arcs, 12)[0])


@pytest.mark.parametrize("seed", range(10))
def test_diverged_scores_still_give_distinct_trees(brute_force, decode, seed):
    values = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 0, 1], np.float32)
    heads, _ = decode(np.random.default_rng(seed).choice(values, (13, 13)), 50)
    assert len(np.unique(heads, axis=0)) == 50
    assert all(map(brute_force.is_tree, heads.tolist()))


@pytest.mark.parametrize(
    ("shape", "k", "message"),
    [((3, 4), 1, "shape"), ((0, 0), 1, "shape"), ((3,), 1, "shape"), ((3, 3), 0, "k is 0")],
)
def test_bad_requests_are_refused(decode, shape, k, message):
    with pytest.raises(ValueError, match=message):
        decode(np.zeros(shape, np.float32), k)
