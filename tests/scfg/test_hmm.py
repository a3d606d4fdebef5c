from itertools import product

import numpy as np
import pytest

from spacy_bitrerank.scfg.hmm import N_JUMPS, REACH, UNLINKED, link_posteriors


@pytest.mark.parametrize(("n_words", "size"), [(1, 1), (4, 2), (3, 4), (3, REACH + 4)])
def test_matches_a_sum_over_all_paths(n_words, size):
    rng = np.random.default_rng(0)
    linked, unlinked, jumps = rng.random((n_words, size)), rng.random(n_words), rng.random(N_JUMPS)

    def weight(step):
        return jumps[REACH + step] if abs(step) <= REACH else jumps[-1]

    def move(origin, end):
        return weight(end - origin) / sum(weight(i - origin) for i in range(size))

    expected, total = np.zeros((n_words, size)), 0.0
    for path in product(product(range(size), [True, False]), repeat=n_words):
        chance, at = 1.0, -1
        for j, (i, is_linked) in enumerate(path):
            if is_linked:
                chance *= (1 - UNLINKED) * move(at, i) * linked[j, i]
            else:
                chance *= UNLINKED * unlinked[j] * (i == at if j else move(at, i))
            at = i
        chance *= weight(size - at)
        total += chance
        for j, (i, is_linked) in enumerate(path):
            expected[j, i] += chance * is_linked
    assert link_posteriors(linked, unlinked, jumps) == pytest.approx(expected / total)
