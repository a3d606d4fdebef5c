from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.scfg.cycles import closes_cycle
from spacy_bitrerank.scfg.grammar import Label, Rule
from spacy_bitrerank.scfg.table import from_rules

# Joined with "::", the first two would be one label.
LABELS = [Label("N", "::V"), Label("N::", "V"), *(Label(s, t) for s in "AB" for t in "AB")]


@settings(max_examples=200)
@given(st.lists(st.tuples(*[st.sampled_from(LABELS)] * 2), min_size=6, max_size=25))
def test_a_rule_goes_only_if_it_closes_a_cycle_of_better_ones_that_stay(edges):
    paths, expected = {(label, label) for label in LABELS}, []
    for parent, child in edges:
        expected.append((child, parent) in paths)
        if not expected[-1]:
            paths |= {(a, d) for a, b in paths if b == parent for c, d in paths if c == child}
    rules = from_rules([Rule(parent, (child,), (0,)) for parent, child in edges], [])
    assert closes_cycle(rules).tolist() == expected
