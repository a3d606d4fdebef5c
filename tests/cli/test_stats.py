import json
import re

import pytest
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.decoder import ChartTooLarge
from spacy_bitrerank.scfg.forest import ChartStatistics
from spacy_bitrerank.scfg.grammar import Label, Rule
from spacy_bitrerank.scfg.table import from_rules, publish, write_part
from spacy_bitrerank.workflows.decoding import Decoded, Decoding
from spacy_bitrerank.workflows.label_stats import Chart, chart_properties

N, A, NP = Label("N", "NN"), Label("A", "JJ"), Label("NP", "NP")
RULES = [
    Rule(N, ("voiture",), ("car",), count=2),
    Rule(NP, ("voiture",), ("car",), count=1),
    Rule(A, ("rouge",), ("red",), count=1),
    Rule(NP, (N, A), (1, 0), count=2),
]


def run(*arguments):
    done = CliRunner().invoke(app, ["grammar", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def report(*arguments):
    return json.loads(run("stats", *arguments, "--json"))


def grammar(folder, rules=RULES):
    write_part(from_rules(rules, []), folder / "part")
    return publish(folder / "grammar", {"rules": [folder / "part"]}, [], {}).path


def options(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
        yield from (f"--{name.replace('_', '-')}", folder / name)


def trial(folder, source="voiture rouge\n\nvoiture rouge\n", target="red car\n\nCar red .\n"):
    return list(options(folder, test_source=source, test_target=target))


@pytest.mark.parametrize("has_counts", [True, False])
def test_the_grammar_itself_decodes(tmp_path, has_counts):
    rules = RULES if has_counts else [rule._replace(count=None) for rule in RULES]
    found = report(grammar(tmp_path, rules), *trial(tmp_path))
    assert (found["rules"], found["labels"], found["spurious_ambiguity"]) == (4, 3, 1.5)
    # Each sentence has N and NP over its first word, A over its second, and NP over both.
    assert found["chart"] == {
        "sentences": 2,
        "entries_per_cell": 4 / 3,
        "label_variants_per_cell": 1 / 3,
        "rule_applications_per_sentence": 4,
    }
    assert found["reachability"] == {
        "max_words": 20,
        "tried": 2,
        "reached": 1,
        "given_up": 0,
        "share": 0.5,
    }
    assert found["out_of_order"] == {"matched": 4, "misplaced": 1, "share": 0.25}


def test_the_table_says_which_way_is_better_and_nothing_is_left_behind(tmp_path):
    folder, arguments = grammar(tmp_path), trial(tmp_path)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    text = run("stats", folder, *arguments, "--max-words", 1, "--scratch", tmp_path)
    assert re.search(r"spurious ambiguity .* 1\.50 +lower", text)
    assert re.search(r"references reachable +n/a +higher", text)
    assert re.search(r"\[1] \[2] :: \[2] \[1] +2 +1 +11\.1% +25%", text)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before
    assert "chart" not in run("stats", folder)


def test_without_references_or_a_matching_rule_there_is_a_chart(tmp_path):
    found = report(grammar(tmp_path, RULES[:3]), *options(tmp_path, test_source="chien\n"))
    assert found["chart"]["entries_per_cell"] == 1
    assert found["reachability"] is found["out_of_order"] is found["rule_sparsity"] is None


def test_the_kept_corpus_gives_the_language_model(tmp_path):
    corpus = options(
        tmp_path, source="a\nb\nc\n", target="x\ny\ny x\n", alignments="0-0\n0-0\n0-0 0-1\n"
    )
    run("extract", *corpus, "--scheme", "hiero", "-o", tmp_path / "hiero")
    found = report(tmp_path / "hiero", *trial(tmp_path, "b a\n", "y x\n"))
    assert (found["labels"], found["spurious_ambiguity"]) == (1, 1)
    assert (found["reachability"]["share"], found["out_of_order"]["share"]) == (1, 0)


def test_a_search_that_is_too_large_is_given_up(tmp_path, monkeypatch):
    decode = Decoding.decode

    def cramped(self, words, reference=None, details=True):
        if reference or len(words) > 2:
            raise ChartTooLarge("Too large.")
        return decode(self, words)

    monkeypatch.setattr(Decoding, "decode", cramped)
    folder = grammar(tmp_path)
    found = report(folder, *trial(tmp_path))["reachability"]
    assert (found["tried"], found["given_up"], found["share"]) == (2, 2, 0)
    with pytest.raises(BitrerankError, match="test_source, line 2: Too large"):
        report(folder, *trial(tmp_path, "a\na b c\n", "a\nb\n"))


@pytest.mark.parametrize(
    "texts, message",
    [
        ({"test_source": "a\nb\n", "test_target": "a\n"}, "test_source, line 2: .* no partner"),
        ({"test_source": "\n"}, "test_source: there are no words"),
        ({"test_target": "a\n"}, "need --test-source"),
    ],
)
def test_bad_input_is_named(tmp_path, texts, message):
    with pytest.raises(BitrerankError, match=message):
        run("stats", grammar(tmp_path), *options(tmp_path, **texts))


def test_charts_are_summed_before_they_are_divided():
    charts = ChartStatistics(1, 4, 2, 10), ChartStatistics(3, 4, 0, 20)
    assert chart_properties([Decoded(["a"], [], each) for each in charts]) == Chart(2, 2, 0.5, 15)
    assert chart_properties([]) == Chart(0, None, None, None)
    with pytest.raises(BitrerankError, match="with details"):
        chart_properties([Decoded(["a"], [], None)])
