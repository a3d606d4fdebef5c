"""Brute-force oracles for the k-best decoders."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest


class BruteForce:
    """Trees by their definitions, with nothing taken from the decoders."""

    @staticmethod
    def is_tree(heads):
        ancestors = np.arange(len(heads) + 1)
        parents = np.array([0, *heads])
        for _ in heads:
            ancestors = parents[ancestors]
        return list(heads).count(0) == 1 and not ancestors.any()

    @staticmethod
    def is_projective(heads):
        spans = sorted(sorted(arc) for arc in enumerate(heads, start=1))
        return not any(a < c < b < d for (a, b), (c, d) in combinations(spans, 2))

    @staticmethod
    def triples(heads):
        found = []
        for d, h in enumerate(heads, start=1):
            nearer = [s for s in range(d, h, 1 if d < h else -1)[1:] if heads[s - 1] == h]
            if h and nearer:
                found.append((h, nearer[0], d))
        return found

    @classmethod
    @cache
    def trees(cls, n, projective):
        trees = filter(cls.is_tree, product(range(n + 1), repeat=n))
        return [heads for heads in trees if not projective or cls.is_projective(heads)]

    @classmethod
    def score(cls, heads, arcs, siblings=None):
        total = sum(float(arcs[h, d]) for d, h in enumerate(heads, start=1))
        if siblings is not None:
            total += sum(float(siblings[triple]) for triple in cls.triples(heads))
        return total

    @staticmethod
    def random_scores(seed, shape, ties=False, forbidden=0.0, mark=-np.inf):
        rng = np.random.default_rng(seed)
        scores = rng.integers(-1, 2, shape) if ties else rng.normal(size=shape)
        return np.where(rng.random(shape) < forbidden, mark, scores).astype(np.float32)

    @classmethod
    def assert_valid(cls, result, arcs, siblings=None, *, projective):
        heads, scores = result
        assert (heads.dtype, scores.dtype) == (np.int32, np.float64)
        assert heads.shape == (len(scores), len(arcs) - 1)
        trees = [tuple(row) for row in heads.tolist()]
        assert len(set(trees)) == len(trees)
        assert all(map(cls.is_tree, trees))
        assert not projective or all(map(cls.is_projective, trees))
        assert (scores[:-1] >= scores[1:]).all()
        assert scores.tolist() == pytest.approx([cls.score(t, arcs, siblings) for t in trees])

    @classmethod
    def assert_k_best(cls, result, k, arcs, siblings=None, *, projective):
        cls.assert_valid(result, arcs, siblings, projective=projective)
        scores = (cls.score(t, arcs, siblings) for t in cls.trees(len(arcs) - 1, projective))
        expected = sorted((score for score in scores if score > -np.inf), reverse=True)
        assert result[1].tolist() == pytest.approx(expected[:k])


@pytest.fixture(scope="session")
def brute_force():
    return BruteForce
