import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.scfg.cycles import closes_cycle

LABELS = range(6)


@settings(max_examples=200)
@given(st.lists(st.tuples(*[st.sampled_from(LABELS)] * 2), min_size=6, max_size=25))
def test_a_rule_goes_only_if_it_closes_a_cycle_of_better_ones_that_stay(edges):
    paths, expected = {(label, label) for label in LABELS}, []
    for parent, child in edges:
        expected.append((child, parent) in paths)
        if not expected[-1]:
            paths |= {(a, d) for a, b in paths if b == parent for c, d in paths if c == child}
    assert closes_cycle(*np.transpose(edges)).tolist() == expected
