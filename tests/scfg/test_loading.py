import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.scfg.decoder import Decoder
from spacy_bitrerank.scfg.grammar import Label, Rule, X
from spacy_bitrerank.scfg.kneser_ney import estimate
from spacy_bitrerank.scfg.loading import load_grammar
from spacy_bitrerank.scfg.pruning import PruneSettings, prune_grammar
from spacy_bitrerank.scfg.table import from_rules, publish, write_part
from spacy_bitrerank.workflows.grammar import Trees, extract_grammar

LABELS = [X, Label("N", "::V"), Label("N::", "V"), Label("[1]", ",")]
WORDS = ["a", "[1]", "\\", "é"]


@st.composite
def rules(draw):
    source = draw(st.lists(st.sampled_from(WORDS + LABELS), min_size=1, max_size=4))
    gaps = range(sum(symbol in LABELS for symbol in source))
    target = draw(st.permutations([*gaps, *draw(st.lists(st.sampled_from(WORDS), max_size=2))]))
    links = [(0, j, 1.0) for j, word in enumerate(target) if word in WORDS and source[0] in WORDS]
    label, value = draw(st.sampled_from(LABELS)), draw(st.integers(-4, 4)) / 2
    return Rule(label, tuple(source), tuple(target), tuple(links), (("f", value),))


def grammar(folder, parts, features):
    paths = [folder / f"{number}.parquet" for number in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        write_part(from_rules(part, features), path)
    return publish(folder / "grammar", {"rules": paths}, features, {})


@settings(max_examples=30)
@given(parts=st.lists(st.lists(rules(), max_size=5), max_size=3))
def test_the_arrays_hold_the_rules_of_the_table(tmp_path_factory, parts):
    table = grammar(tmp_path_factory.mktemp("load"), parts, ["glue", "f", "words"])
    loaded = load_grammar(table)
    expected = [r for part in parts for r in part]
    assert [loaded[number] for number in range(len(loaded))] == expected


def test_a_link_too_far_along_is_left_out_and_not_moved(tmp_path):
    long = Rule(X, ("a",) * 300, ("b",), ((255, 0, 1.0), (256, 0, 1.0)))
    short = Rule(X, ("a",), ("b",), ((0, 0, 1.0),))
    loaded = load_grammar(grammar(tmp_path, [[long, short]], []).path)
    assert [loaded[0].links, loaded[1].links] == [((255, 0, 1.0),), ((0, 0, 1.0),)]


def test_an_extracted_and_pruned_grammar_translates_a_new_phrase(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "fr": "(S (NP (D les) (N voitures) (A bleues)))\n(S (NP (D les) (N vélos) (A rouges)))\n",
        "en": "(S (NP (JJ blue) (NNS cars)))\n(S (NP (JJ red) (NNS bikes)))\n",
        "links": "1-1 2-0\n1-1 2-0\n",
        "test": "les vélos bleues !\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    table = extract_grammar(Trees("fr"), Trees("en"), "links", "full")
    loaded = load_grammar(prune_grammar(table, "small", PruneSettings(test_set="test")))
    assert sorted(loaded.source_words) == ["bleues", "les", "vélos"]
    own = {"lm": 0.5, "words": 0.25, "glue": -1.0, "pass_through": -10.0}
    weights = dict.fromkeys(table.features, 0.1) | own
    lm = estimate([["blue", "cars"], ["red", "bikes"]], 2)
    decoder = Decoder(loaded, lm, weights, pop_limit=20, max_span=5)
    (best,) = found = decoder(files["test"].split()).n_best(1)
    assert [output.word for output in best.outputs()] == ["blue", "bikes", "!"]
    values = dict(zip(decoder.feature_names, *found.features(decoder.feature_names), strict=True))
    assert [values[name] for name in ("words", "glue", "pass_through")] == [3, 1, 1]
    assert "target_words" not in values
    assert best.score == pytest.approx(sum(weights.get(n, 0) * v for n, v in values.items()))
