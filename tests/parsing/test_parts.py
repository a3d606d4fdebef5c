import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.parsing.parts import NOBODY, WIDTH, fill_parts, tree_parts
from spacy_bitrerank.reranking.search import Tables, search


def subtree(heads, word):
    below = [d for d, h in enumerate(heads, 1) if h == word]
    return [word, *(each for d in below for each in subtree(heads, d))]


@pytest.mark.parametrize("n", range(1, 6))
def test_parts_follow_their_definitions(brute_force, n):
    trees = brute_force.trees(n, False)
    for heads, parts in zip(trees, tree_parts(np.array(trees)).tolist(), strict=True):
        siblings = {d: s for _, s, d in brute_force.triples(heads)}
        for d, h in enumerate(heads, 1):
            own, above = subtree(heads, d), heads[h - 1] if h else NOBODY
            assert parts[d - 1] == [h, siblings.get(d, NOBODY), above, min(own), max(own), len(own)]
        gaps = fill_parts(np.array(heads), np.empty((n, WIDTH), np.int64))
        assert (gaps == 0) == brute_force.is_projective(heads)


def test_a_cycle_is_reported():
    assert fill_parts(np.array([0, 3, 2]), np.empty((3, WIDTH), np.int64)) == -1


def random_tables(seed, n, higher):
    rng = np.random.default_rng(seed)
    shapes = [(n + 1, 2, 3, 2), (2, n + 1, n + 1), (n + 1, 4)]
    others = [(higher * rng.normal(size=shape)).astype("f") for shape in shapes]
    spans = rng.integers(4, size=(n + 1, n + 1)).astype(np.int8)
    return Tables(rng.normal(size=(n + 1, n + 1)).astype("f"), *others, spans)


def total(brute_force, tables, heads):
    arcs, triples, edges, by_span, spans = tables

    def triple(kind, *words):
        return np.prod([triples[word, kind, role] for role, word in enumerate(words)], 0).sum()

    score = sum(triple(0, d, h, s) for h, s, d in brute_force.triples(heads))
    for d, h in enumerate(heads, 1):
        first, last = min(subtree(heads, d)), max(subtree(heads, d))
        score += (
            arcs[d, h] + edges[0, d, first] + edges[1, d, last] + by_span[d, spans[first, last]]
        )
        score += triple(1, d, h, heads[h - 1]) if h else 0
    return score


@given(st.integers(0, 999), st.integers(1, 4), st.booleans())
def test_no_listed_tree_and_no_single_move_beats_the_search(brute_force, seed, n, projective):
    tables, trees = random_tables(seed, n, 1), brute_force.trees(n, projective)
    listed = trees[seed % len(trees) :][:3]
    found = tuple(search(tables, np.array(listed), projective).tolist())
    assert found in trees
    moves = [tree for tree in trees if np.not_equal(tree, found).sum() == 1]
    rivals = [total(brute_force, tables, tree) for tree in listed + moves]
    assert total(brute_force, tables, found) >= max(rivals) - 1e-3


@given(st.integers(0, 999), st.integers(1, 5), st.booleans())
def test_the_search_is_exact_over_arcs(brute_force, seed, n, projective):
    tables, trees = random_tables(seed, n, 0), brute_force.trees(n, projective)
    best = max(trees, key=lambda tree: brute_force.score(tree, tables.arcs.T))
    assert tuple(search(tables, np.array(trees[:1]), projective).tolist()) == best
