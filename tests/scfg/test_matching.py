import gzip

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.grammar import Rule, X
from spacy_bitrerank.scfg.matching import Matcher, Sides, read_test_set
from spacy_bitrerank.scfg.table import from_rules

WORDS = ["a", "b", "[1]", "\\"]


def covers(side, words):
    if not side or not words:
        return not side and not words
    if side[0] == X:
        return any(covers(side[1:], words[n:]) for n in range(1, len(words) + 1))
    return side[0] == words[0] and covers(side[1:], words[1:])


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from([*WORDS, X, X, "z"]), max_size=4), max_size=12),
    st.lists(st.lists(st.sampled_from(WORDS), max_size=7), max_size=4),
    st.none() | st.integers(1, 6),
)
def test_matching_agrees_with_trying_every_span(sides, sentences, max_span):
    spans = [s[i:j] for s in sentences for j in range(len(s) + 1) for i in range(j)]
    spans = [span for span in spans if len(span) <= (max_span or len(span))]
    rules = from_rules([Rule(X, tuple(side), ()) for side in sides], [])
    found = Matcher(sentences, max_span)(Sides.of(rules["source"]))
    assert found.tolist() == [any(covers(side, span) for span in spans) for side in sides]


@pytest.mark.parametrize(
    ("source", "max_span", "expected"),
    [
        ("ne [1] pas", None, True),
        ("ne [1] pas", 4, True),
        ("ne [1] pas", 3, False),
        ("ne [1] [2] [3] pas", None, False),
        ("[1] il", None, False),
        ("pas [1]", None, False),
        ("pas elle", None, False),
        ("il [1] dort", None, False),
        ("Il", None, False),
    ],
)
def test_a_match_lies_in_one_sentence_and_fills_every_gap(source, max_span, expected):
    matcher = Matcher([["il", "ne", "le", "voit", "pas"], ["elle", "dort"]], max_span)
    assert matcher(Sides.of(pa.array([source]))).tolist() == [expected]


def test_gaps_that_can_fall_in_countless_ways_cost_nothing_more():
    gaps = " ".join(f"a [{n}]" for n in range(1, 21))
    sides = Sides.of(pa.array([f"{gaps} b", f"b {gaps}"]))
    assert Matcher([["b"] + ["a"] * 1000])(sides).tolist() == [False, True]


def test_a_test_set_keeps_its_blank_lines_and_no_break_spaces(tmp_path):
    path = tmp_path / "test.gz"
    path.write_bytes(gzip.compress("\ufeff10\u00a0000\t€ \r\n\r\n a".encode()))
    assert read_test_set(path) == [["10\u00a0000", "€"], [], ["a"]]
    path.write_bytes(gzip.compress(b" \n"))
    with pytest.raises(BitrerankError, match="test.gz: there are no words"):
        read_test_set(path)
