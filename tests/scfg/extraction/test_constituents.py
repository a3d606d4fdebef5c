import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.scfg.extraction.constituents import bracketed, penn_brackets
from spacy_bitrerank.scfg.extraction.records import CLOSE, OPEN


@st.composite
def forests(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 12)))))
    heads = [0] * len(order)
    for place, word in enumerate(order):
        heads[word] = order[draw(st.integers(0, place))]
    return heads


def subtree(heads, top):
    below = (word for word, head in enumerate(heads) if head == top != word)
    return sorted([top, *(each for word in below for each in subtree(heads, word))])


def lifted(heads):
    """Raise the deepest crossing arc one step, until none is left."""
    heads = list(heads)
    while crossing := [
        (sum(word in subtree(heads, top) for top in range(len(heads))), word)
        for word, head in enumerate(heads)
        if not set(range(min(word, head), max(word, head))) <= set(subtree(heads, head))
    ]:
        word = max(crossing)[1]
        above = heads[heads[word]]
        heads[word] = word if above == heads[word] else above
    return heads


def nodes(tree):
    """The words under each label."""
    found, open_nodes = {}, []
    for token in tree.replace(")", " )").split():
        if token == ")":
            open_nodes.pop()
        elif token.startswith("("):
            assert open_nodes or not found
            open_nodes.append(found.setdefault(token[1:], []))
        else:
            for words in open_nodes:
                words.append(int(token))
    assert not open_nodes
    return found


@given(forests())
def test_constituents_are_the_subtrees_once_crossing_arcs_are_lifted(heads):
    words, projective = [str(word) for word in range(len(heads))], lifted(heads)
    tags = [f"T{word}" for word in words]
    spans = {word: subtree(projective, int(word)) for word in words}
    common = {f"T{word}": [int(word)] for word in words}
    if sum(word == head for word, head in enumerate(heads)) > 1:
        common["ROOT"] = list(range(len(heads)))
    phrases = {f"T{word}_P": span for word, span in spans.items() if span[1:]}
    for tree, own in [
        (bracketed(words, tags, heads), phrases),
        (bracketed(words, tags, heads, words, "relation"), spans),
    ]:
        assert nodes(tree) == common | own
        assert [found for label, found in nodes(tree).items() if label in tags] == [
            [word] for word in range(len(heads))
        ]


def test_fine_labels_add_the_relation():
    tree = bracketed("abc", ["DET", "NOUN", "VERB"], [1, 2, 2], ["det", "nsubj", "root"], "fine")
    assert tree == "(VP-root (NP-nsubj (DET-det a) (NOUN-head b)) (VERB-head c))"


def test_a_crossing_arc_is_lifted():
    words, tags = ["a", "talk", "began", "on", "it"], ["DET", "NOUN", "VERB", "ADP", "PRON"]
    assert bracketed(words, tags, [1, 2, 2, 4, 1]) == (
        "(VP (NP (DET a) (NOUN talk)) (VERB began) (NP (ADP on) (PRON it)))"
    )


def test_words_and_labels_cannot_break_the_brackets():
    tree = bracketed(["(", "10 000", ":)", "\u3000"], ["(", "N N", "", ":"], [1, 1, 1, 1])
    assert tree == f"(N_N_P (-LRB- {OPEN}) (N_N 10\u00a0000) (X :{CLOSE}) (: \u00a0))"
    assert penn_brackets(tree).startswith("(N_N_P (-LRB- -LRB-) (N_N 10\u00a0000) (X :-RRB-)")


@pytest.mark.parametrize("heads", [[1, 0, 2], [1, 2, 0], [0, 0, 3], [0, 0, -2]])
def test_a_word_that_reaches_no_root_makes_no_tree(heads):
    assert bracketed("abc", "NNN", heads) is None


def test_a_long_chain_needs_no_recursion():
    tree = bracketed(["w"] * 5000, ["NOUN"] * 5000, [0, *range(4999)])
    assert tree == "(NP (NOUN w) " * 4999 + "(NOUN w)" + ")" * 4999
