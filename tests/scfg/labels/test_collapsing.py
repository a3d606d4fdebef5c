from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.labels import collapsing
from spacy_bitrerank.scfg.labels.merging import merges, mutual_information
from spacy_bitrerank.scfg.labels.options import Collapsing, Distance
from spacy_bitrerank.scfg.labels.properties import grammar_properties
from spacy_bitrerank.scfg.labels.relabelling import collapse_grammar


def measured(name, counts, i, j):
    p, q = counts[i] / counts[i].sum(), counts[j] / counts[j].sum()
    if name == "information":
        pooled = np.vstack([np.delete(counts, [i, j], 0), counts[i] + counts[j]])
        return mutual_information(counts) - mutual_information(pooled)
    if name == "jensen-shannon":
        return mutual_information(np.stack([p, q]))
    return np.abs(p - q).sum() if name == "l1" else 1 - np.sqrt(p * q).sum()


@st.composite
def tables(draw):
    rows, columns = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    cells = draw(st.lists(st.integers(0, 9), min_size=rows * columns, max_size=rows * columns))
    counts = np.array(cells, float).reshape(rows, columns)
    counts[counts.sum(1) == 0, 0] = 1
    counts[0, counts.sum(0) == 0] = 1
    return counts


@given(tables(), st.sampled_from(list(Distance)), st.booleans())
def test_each_merge_is_of_the_closest_pair(counts, name, at_once):
    groups = [{n: [n] for n in range(size)} for size in counts.shape]

    def distance(side, a, b):
        own, table = groups[side], counts.T if side else counts
        if at_once:
            pairs = [(i, j) for i in own[a] for j in own[b]]
            weights = [table[i].sum() * table[j].sum() for i, j in pairs]
            return np.average([measured(name, table, *pair) for pair in pairs], weights=weights)
        columns = groups[1 - side].values()
        now = np.array([[table[np.ix_(r, c)].sum() for c in columns] for r in own.values()])
        return measured(name, now, list(own).index(a), list(own).index(b))

    for side, kept, gone, found, _ in merges(counts, name, at_once):
        least = min(distance(s, *pair) for s in range(2) for pair in combinations(groups[s], 2))
        assert found == pytest.approx(least, abs=1e-7)
        assert distance(side, kept, gone) == pytest.approx(least, abs=1e-7)
        groups[side][kept] += groups[side].pop(gone)
    assert list(map(len, groups)) == [1, 1]


@pytest.fixture(scope="module")
def rows(phrase):
    """NN and <NNS> translate N alike, and JJ and JJR translate A alike."""
    kinds = [("NN", "JJ")] * 4 + [("<NNS>", "JJ")] * 2 + [("NN", "JJR"), ("<NNS>", "JJR")]
    return [phrase(f"n{n % 3}", "a", False, ("N", k, "A", a)) for n, (k, a) in enumerate(kinds)]


def counts(grammar):
    return Counter({str(rule): rule.count for rule in grammar})


def test_the_grammar_is_that_of_trees_with_the_merged_labels(grammar_of, rows, listed, tmp_path):
    collapsed = collapse_grammar(grammar_of(rows), tmp_path / "out")
    merged = [(s, t.replace("<NNS>", "NN").replace("JJR", "JJ"), links) for s, t, links in rows]
    assert sorted(collapsed, key=str) == sorted(grammar_of(merged), key=str)
    assert [list(row.values()) for row in listed(collapsed, "renames.tsv")] == [
        ["target", "<NNS>", "NN"],
        ["target", "JJR", "JJ"],
    ]
    history = listed(collapsed, "merges.tsv")
    assert [row["joint_labels"] for row in history[:4]] == ["5", "4", "3", "3"]
    assert [row["applied"] for row in history[:3] + history[-1:]] == ["True"] * 3 + ["False"]
    picture = ElementTree.parse(collapsed.path / "merges.svg")
    assert {"<NNS>", "JJR", "A"} <= {each.text for each in picture.iterfind(".//{*}text")}
    assert len(picture.findall(".//{*}path/{*}title")) == len(history) - 1 == 6


@pytest.mark.parametrize(
    ("limits", "labels"),
    [({"merges": 0}, 5), ({"merges": 1}, 4), ({"labels": 4}, 4), ({"labels": 1}, 1)]
    + [
        ({"max_distance": 1.9}, 3),
        ({"keep": 0}, 1),
        ({"keep": 1}, 3),
        ({"keep": 1, "labels": 1}, 3),
    ],
)
def test_each_limit_stops_it(grammar_of, rows, tmp_path, limits, labels):
    collapsed = collapse_grammar(grammar_of(rows), tmp_path / "out", Collapsing(**limits))
    assert collapsed.sql("select count(*) from labels") == [(labels,)]
    assert collapsed.about["relabelling"][0]["after"][2] == labels


def test_collapsing_twice_goes_on_from_the_first(grammar_of, rows, tmp_path):
    first = collapse_grammar(grammar_of(rows), tmp_path / "first", Collapsing(merges=1))
    twice = collapse_grammar(first, tmp_path / "twice", Collapsing(labels=1))
    assert len({rule.label for rule in twice}) == 1
    assert counts(twice).total() == counts(first).total()


def test_rare_labels_join_the_nearest(grammar_of, rows, listed, tmp_path, monkeypatch):
    monkeypatch.setattr(collapsing, "MAX_LABELS", 3)
    collapsed = collapse_grammar(grammar_of(rows), tmp_path / "out", Collapsing(merges=0))
    renames = {row["label"]: row["becomes"] for row in listed(collapsed, "renames.tsv")}
    assert renames == {"<NNS>": "NN", "JJR": "JJ"}


@pytest.mark.parametrize("settings", [{"max_virtual": 2}, {"scheme": "samt"}])
def test_a_compound_label_merges_with_a_plain_one(grammar_of, listed, tmp_path, settings):
    english = "(S (NP (DT the) (NN car)) (V goes))"
    trees = ["(S (NP (D la) (N auto)) (V va))"] * 2 + ["(S (D la) (N auto) (V va))"]
    grammar = grammar_of([(tree, english, "0-0 1-1 2-2") for tree in trees], **settings)
    collapsed = collapse_grammar(grammar, tmp_path / "out", Collapsing(keep=1))
    assert {"side": "source", "label": "D+N", "becomes": "NP"} in listed(collapsed, "renames.tsv")
    assert counts(collapsed)["[NP::NP] ||| la auto ||| the car"] == 3


def test_one_side_of_labels_is_refused(grammar_of, rows, tmp_path):
    with pytest.raises(BitrerankError, match="needs both"):
        collapse_grammar(grammar_of(rows, scheme="target"), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.corpora
def test_real_labels(french, listed, tmp_path):
    collapsed = collapse_grammar(french, tmp_path / "out")
    renames = {
        r["label"]: r["becomes"] for r in listed(collapsed, "renames.tsv") if "t" in r["side"]
    }
    assert renames["NNS"] == renames.get("NN", "NN") and renames["VBP"] == renames["VBD"]
    assert renames.get("JJ", "JJ") != renames["NNS"]
    before, after = map(grammar_properties, (french, collapsed))
    assert after.labels < before.labels / 2
    assert after.spurious_ambiguity < 0.8 * before.spurious_ambiguity
