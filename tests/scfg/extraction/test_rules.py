import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.extraction.extractor import skipped_pairs
from spacy_bitrerank.workflows.grammar import Settings, extract_again

CARS = ["(NP (D les) (N voitures) (A bleues))"], ["(NP (JJ blue) (NNS cars))"], ["1-1 2-0"]
BASELINE = {
    "[N::NNS] ||| voitures ||| cars": 1,
    "[A::JJ] ||| bleues ||| blue": 1,
    "[NP::NP] ||| les voitures bleues ||| blue cars": 1,
    "[NP::NP] ||| les [N::NNS,1] [A::JJ,2] ||| [A::JJ,2] [N::NNS,1]": 1,
}


def test_the_worked_example(extract, rules):
    assert rules(extract(*CARS, minimal=True)) == BASELINE
    assert rules(extract(*CARS)) == BASELINE | {
        "[NP::NP] ||| les voitures [A::JJ,1] ||| [A::JJ,1] cars": 1,
        "[NP::NP] ||| les [N::NNS,1] bleues ||| blue [N::NNS,1]": 1,
    }


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"max_virtual": 2}, "[NP::NP] ||| [D+N::NNS,1] [A::JJ,2] ||| [A::JJ,2] [D+N::NNS,1]"),
        ({"scheme": "hiero"}, "[X::X] ||| les voitures [X::X,1] ||| [X::X,1] cars"),
        ({"scheme": "target"}, "[X::NNS] ||| les voitures ||| cars"),
        ({"scheme": "source"}, "[NP::X] ||| les [N::X,1] [A::X,2] ||| [A::X,2] [N::X,1]"),
        ({"scheme": "samt"}, "[N+A::NP] ||| voitures bleues ||| blue cars"),
        ({"scheme": "samt", "source_labels": False}, "[X::NP] ||| voitures bleues ||| blue cars"),
    ],
)
def test_each_scheme_on_the_worked_example(extract, rules, options, rule):
    assert rules(extract(*CARS, **options))[rule] == 1


def test_samt_names_what_a_constituent_lacks(extract, rules):
    tree = "(S (A a) (B b) (C c) (D d) (E e))"
    found = rules(
        extract(["a b c d e"], [tree], ["0-0 1-1 2-2 3-3 4-4"], scheme="samt", max_gaps=0)
    )
    labels = {rule.split(" ||| ")[1]: rule.split()[0] for rule in found}
    assert [labels[words] for words in ("a b", "a b c d", "b c d e", "b c d")] == [
        "[X::A+B]",
        "[X::S/E]",
        "[X::S\\A]",
        "[X::X]",
    ]


@st.composite
def trees(draw, size, is_root=True):
    if size == 1 and draw(st.integers(0, 2)):
        word = draw(st.sampled_from("abc"))
        is_bare = not is_root and not draw(st.integers(0, 9))
        return word if is_bare else f"({draw(st.sampled_from('NV'))} {word})"
    cuts = sorted(draw(st.sets(st.integers(1, size), max_size=4)) | {0, size})
    children = [draw(trees(b - a, False)) for a, b in zip(cuts, cuts[1:], strict=False)]
    return f"({draw(st.sampled_from('SP'))} {' '.join(children)})"


@st.composite
def pairs(draw):
    m, n = draw(st.integers(1, 6)), draw(st.integers(1, 6))
    order = draw(st.permutations(range(n)) | st.just(range(n)))
    links = {(i, j) for i, j in zip(range(m), order, strict=False) if draw(st.integers(0, 3))}
    anywhere = st.tuples(st.integers(0, m - 1), st.integers(0, n - 1))
    links |= draw(st.sets(anywhere, min_size=not links, max_size=2))
    return draw(trees(m)), draw(trees(n)), " ".join(f"{i}-{j}" for i, j in links)


@pytest.mark.parametrize(
    ("scheme", "minimal"),
    [(scheme, False) for scheme in ("hiero", "target", "source", "joint", "samt")]
    + [(scheme, True) for scheme in ("target", "source", "joint")],
)
@settings(max_examples=12)
@given(corpus=st.lists(pairs(), min_size=8, max_size=8), draw=st.data())
def test_every_instance_of_the_definition_counts_once(
    extract, rules, oracle, scheme, minimal, corpus, draw
):
    options = {
        "max_rule": st.none() | st.integers(1, 6),
        "max_phrase": st.integers(1, 7),
        "max_virtual": st.integers(1, 1 if minimal or scheme in ("hiero", "samt") else 4),
        "max_gaps": st.none() | st.integers(1, 3),
        "unary": st.booleans(),
        "tight": st.booleans(),
        "tight_gaps": st.booleans(),
    }
    chosen = draw.draw(st.fixed_dictionaries(options)) | {"scheme": scheme, "minimal": minimal}
    files = list(zip(*corpus, strict=True))
    assert rules(extract(*files, **chosen)) == oracle(*files, **chosen)


def test_a_rule_can_count_once_for_each_pair(extract, rules):
    corpus = ["a a a"] * 2, ["x x x"] * 2, ["0-0 1-1 2-2"] * 2
    assert rules(extract(*corpus, scheme="hiero"))["[X::X] ||| a ||| x"] == 6
    once = extract(*corpus, scheme="hiero", once_per_pair=True)
    assert set(rules(once).values()) == {2}
    assert once.about["instances"] == 2 * len(once)


def flat(size):
    return [f"(S {' '.join(f'(W w{n})' for n in range(size))})"]


def test_a_huge_flat_node_costs_nothing_at_the_default_limits(extract):
    links = " ".join(f"{n}-{n}" for n in range(1000))
    assert len(extract(flat(1000), flat(1000), [links])) == 1000
    (longest,) = [
        r for r in extract(flat(1000), flat(1000), [links], minimal=True) if r.links == ()
    ]
    assert longest.target == tuple(range(1000))


@pytest.mark.parametrize("options", [{"max_rule": 100}, {"max_virtual": 100}])
def test_a_pair_with_too_many_rules_is_listed_and_leaves_none(extract, rules, options):
    links = " ".join(f"{n}-{n}" for n in range(90))
    corpus = [flat(90) + CARS[0], flat(90) + CARS[1], [links, *CARS[2]]]
    grammar = extract(*corpus, **options)
    assert [(each.line, each.reason[:14]) for each in skipped_pairs(grammar)] == [
        (1, "too many rules")
    ]
    assert rules(grammar) == rules(extract(*CARS, **options))
    assert grammar.about["pairs"] == 1


def test_the_kept_corpus_gives_any_other_scheme(extract, rules, tmp_path):
    again = extract_again(
        extract(*CARS, scheme="hiero").path, tmp_path / "g", Settings(minimal=True)
    )
    assert rules(again) == BASELINE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "joint"}, "needs source trees"),
        ({"scheme": "hiero", "minimal": True}, "no minimal rules"),
        ({"scheme": "target", "minimal": True, "max_virtual": 2}, "Virtual nodes overlap"),
        ({"scheme": "ghkm"}, "Choose from hiero"),
        ({"max_phrase": 0}, "at least 1"),
    ],
)
def test_settings_that_mean_nothing_are_refused(extract, options, message):
    with pytest.raises(BitrerankError, match=message):
        extract(["les voitures bleues"], *CARS[1:], **options)


@pytest.mark.corpora
@pytest.mark.parametrize(("phrase", "virtual", "size"), [(10, 1, 56_269), (5, 2, 168_190)])
def test_agreement_with_grex_and_the_definition(
    data, extract, rules, oracle, phrase, virtual, size
):
    folder = data / "tree-pairs" / "fr-en"
    names = "src-trees", "tgt-trees", "word-aligns"
    files = [(folder / f"test-fren-{name}.txt").read_text("utf-8").splitlines() for name in names]
    ours = rules(extract(*files, max_phrase=phrase, max_virtual=virtual))
    assert len(ours) == size
    assert ours == oracle(*files, max_phrase=phrase, max_virtual=virtual)
    with gzip.open(folder / f"grex-rule5-phrase{phrase}-virtual{virtual}.txt.gz", "rt") as lines:
        fields = [line.split(" ||| ") for line in lines if " ||| " in line]
    # It also pairs four virtual nodes that have no link at all.
    theirs = {" ||| ".join(each[1:4]) for each in fields if each[4].strip()}
    assert len({" ||| ".join(each[1:4]) for each in fields} - theirs) <= 4
    spelt = {re.sub(r"\[\S+::\S+]", lambda label: label[0].replace("+", "-"), r) for r in ours}
    assert theirs - spelt == set()
