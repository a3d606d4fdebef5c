from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.rows import Rows
from spacy_bitrerank.scfg.symmetrisation import METHODS, directional_links, positions, symmetrize

LINKS = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=14)


def combined(pairs, method):
    def rows(lists):
        values = np.array([i << 32 | j for links in lists for i, j in links], np.int64)
        return Rows.from_lengths(np.array(list(map(len, lists)), int), values)

    return list(positions(symmetrize(*(rows([p[side] for p in pairs]) for side in (0, 1)), method)))


def oracle(forward, reverse, method):
    plain = {"forward": forward, "reverse": reverse, "union": forward | reverse}
    chosen = plain.get(method, forward & reverse)

    def free(i, j):
        return all(i != a for a, _ in chosen) + all(j != b for _, b in chosen)

    for _ in range(len(forward | reverse) if "grow" in method else 0):
        for i, j in sorted(forward | reverse):
            if free(i, j) and chosen & set(product(range(i - 1, i + 2), range(j - 1, j + 2))):
                chosen.add((i, j))
    for link in sorted(forward) + sorted(reverse) if "final" in method else ():
        if free(*link) > method.endswith("and"):
            chosen.add(link)
    return sorted(chosen)


@given(st.lists(st.tuples(LINKS, LINKS), max_size=4))
def test_agrees_with_the_definitions(pairs):
    for method in METHODS:
        assert combined(pairs, method) == [oracle(set(f), set(r), method) for f, r in pairs]


@pytest.mark.parametrize(
    ("method", "links"),
    [
        ("intersection", [(2, 2)]),
        ("grow-diag", [(0, 0), (1, 1), (2, 2)]),
        ("grow-diag-final", [(0, 0), (0, 4), (1, 1), (2, 2), (5, 6), (6, 6)]),
        ("grow-diag-final-and", [(0, 0), (1, 1), (2, 2), (6, 6)]),
    ],
)
def test_growth_goes_backwards_too_and_forward_links_come_first(method, links):
    pair = [(0, 0), (2, 2), (0, 4), (6, 6)], [(1, 1), (2, 2), (5, 6)]
    assert combined([pair], method) == [links]


def test_a_huge_position_costs_nothing():
    last = 2**31 - 1
    pair = [(0, last), (1, 0), (last, last)], [(0, last)]
    assert combined([pair], "grow-diag") == [[(0, last)]]


def test_a_word_takes_its_best_partner_if_that_scores_above_zero():
    scores = np.array([[[1, 2, -1], [3, 1, 0]], [[0, -1, -1], [1, 1, 2]]])
    forward, reverse = directional_links([np.zeros((2, 0, 3)), scores, np.zeros((2, 3, 0))])
    assert list(positions(forward)) == [[], [(1, 0), (0, 1)], []]
    assert list(positions(reverse)) == [[], [(1, 2)], []]


def test_an_unknown_method_is_refused():
    with pytest.raises(BitrerankError, match="by 'agreement'. Choose from forward, reverse"):
        combined([], "agreement")
