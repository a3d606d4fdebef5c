import gzip
import json
import math
from itertools import product

import pytest
import spacy
import typer
from typer.testing import CliRunner

from spacy_bitrerank.cli import grammar, mt
from spacy_bitrerank.cli.align import align
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.scfg import decoder, jobs
from spacy_bitrerank.scfg.grammar import X
from spacy_bitrerank.scfg.table import RuleTable
from spacy_bitrerank.translation.builtin import SCFGTranslator
from spacy_bitrerank.translation.system import System
from spacy_bitrerank.workflows import mt as workflow

NOUNS = {"chat": "cat", "chien": "dog", "livre": "book", "vélo": "bike"}
COLOURS = {"noir": "black", "bleu": "blue", "vert": "green"}
PAIRS = [
    *((f"Marie voit un {n}.", f"Mary sees a {NOUNS[n]}.") for n in NOUNS),
    *(
        (f"Marie voit un {n} {c}.", f"Mary sees a {COLOURS[c]} {NOUNS[n]}.")
        for n, c in list(product(NOUNS, COLOURS))[1:]
    ),
]
TRAIN = "mt train s t -o system --source-lang fr --target-lang en"

app = typer.Typer()
app.add_typer(mt.app, name="mt")
app.add_typer(grammar.app, name="grammar")
app.command()(align)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, pairs=None):
        for side, name in enumerate("st" if pairs is not None else ""):
            (tmp_path / name).write_text("".join(f"{pair[side]}\n" for pair in pairs), "utf-8")
        return CliRunner().invoke(app, command.split(), catch_exceptions=False)

    return run


def test_trains_a_system_that_reorders_an_unseen_phrase(run, tmp_path):
    unusable = [("", "Nothing."), ("mot " * 101, "word " * 101), ("Oui", "yes " * 10)]
    result = run(TRAIN, [*unusable, *PAIRS])
    assert "with an empty side: line 1\n" in result.stderr
    assert "on a side: line 2\n" in result.stderr
    assert "as long as the other: line 3\n" in result.stderr
    assert f"from {len(PAIRS)} pairs" in result.stdout
    translator = SCFGTranslator().from_disk(tmp_path / "system")
    [translation] = translator([["Marie", "voit", "un", "chat", "noir", "."]])
    assert translation.text == "Mary sees a black cat."
    assert {(3, 4), (4, 3)} <= {link[:2] for link in translation.links}


def test_takes_a_segmenter_and_more_text_and_replaces_its_own_output(run, tmp_path):
    spacy.blank("fr").to_disk(tmp_path / "words")
    (tmp_path / "more.gz").write_bytes(gzip.compress(b"We saw Zanzibar.\n"))
    run(TRAIN, PAIRS)
    run(f"{TRAIN} --segmenter words --lm-text more.gz --lm-order 2")
    system = SCFGTranslator().from_disk(tmp_path / "system").engine.system
    assert (system.lm.order, system.spellings["zanzibar"]) == (2, "Zanzibar")
    with pytest.raises(BitrerankError, match="neither folder"):
        run("mt tune s t --model system -o system/tuned")
    (tmp_path / "system" / "notes").write_text("mine")
    with pytest.raises(BitrerankError, match="notes: this is no part of an earlier output"):
        run(TRAIN)


def test_decodes_raw_text_line_for_line(run, tmp_path):
    run(TRAIN, PAIRS)
    (tmp_path / "in").write_text(f"Marie voit un chat noir.\n\n \t\n{'Marie voit un vélo. ' * 120}")
    run("mt decode in --model system -o out")
    lines = (tmp_path / "out").read_text().split("\n")
    assert lines == ["Mary sees a black cat.", "", "", " ".join(["Mary sees a bike."] * 120), ""]

    (tmp_path / "in").write_text("Marie voit un chat noir.\nMarie voit 1999.\nMarie voit 1999.")
    run("mt decode in --model system --n-best 3 --format jsonl -o out")
    first = json.loads((tmp_path / "out").read_text().splitlines()[0])
    weights = System.load(tmp_path / "system").weights
    assert len({each["text"] for each in first["translations"]}) == 3
    for each in first["translations"]:
        total = sum(weights.get(name, 0) * value for name, value in each["features"].items())
        assert each["score"] == pytest.approx(total, abs=1e-3)
    assert [3, 4] in first["translations"][0]["links"]
    assert first["chart"]["rule_applications"] >= first["chart"]["entries"] > 6
    (tmp_path / "wanted").write_text("Mary sees a cat black.\nMary sees 1999.\nMary sees 2000.")
    assert "2 of 3" in run("mt decode in --model system --references wanted -o out").stderr
    (tmp_path / "in").write_text("un " * 1001)
    with pytest.raises(BitrerankError, match="in, line 1: this has over 1,000 words"):
        run("mt decode in --model system -o out")


@pytest.mark.parametrize("method", ["mira", "mert"])
def test_tuning_learns_what_the_dev_set_prefers(run, tmp_path, method):
    run(TRAIN, [*PAIRS, *((s, t.replace("sees", "can see")) for s, t in PAIRS[::3])])
    dev = [(s, t.replace("sees", "can see")) for s, t in PAIRS[1::3]]
    run("mt decode s --model system -o out", dev)
    assert "can see" not in (tmp_path / "out").read_text()
    untuned = System.load(tmp_path / "system").weights
    assert "to 100.00" in run(f"mt tune s t --model system -o tuned --method {method}").stdout
    assert System.load(tmp_path / "system").weights == untuned
    run("mt decode s --model tuned -o out")
    assert (tmp_path / "out").read_text() == (tmp_path / "t").read_text()
    run(f"mt tune s t --model system --method {method} --workers 1")
    assert System.load(tmp_path / "system").weights == System.load(tmp_path / "tuned").weights


def test_a_chart_past_the_limit_names_its_line_or_leaves_a_reference_open(
    run, tmp_path, monkeypatch
):
    run(TRAIN, PAIRS)
    monkeypatch.setattr(decoder, "MAX_EDGES", 20)
    with pytest.raises(BitrerankError, match="s, line 2: The chart .* lower the pop limit"):
        run("mt decode s --model system -o out", [("Marie", "Mary"), ("un " * 30, "a " * 30)])
    run("mt decode s --model system --references t -o out")
    lines = (tmp_path / "out").read_text().splitlines()
    assert [json.loads(line)["reachable"] for line in lines] == [True, None]


def test_a_length_ratio_makes_perfect_translations_too_short(run):
    run(TRAIN, PAIRS)
    assert "from 100.00" in run("mt tune s t --model system --rounds 0").stdout
    penalty = f"from {100 * math.exp(1 - 1.5):.2f}"
    assert penalty in run("mt tune s t --model system --rounds 0 --length-ratio 1.5").stdout


def test_training_holds_out_a_dev_set_and_resumes(run, tmp_path, monkeypatch):
    monkeypatch.setattr(workflow, "_ONE_IN", 5)
    monkeypatch.setattr(workflow, "_FEWEST_HELD_OUT", 2)
    performed, perform = [], jobs._perform

    def counted(function, *arguments):
        performed.append(function.__name__)
        if performed.count("_decode") == 1 and function.__name__ == "_decode":
            raise OSError("No space left on device")
        perform(function, *arguments)

    monkeypatch.setattr(jobs, "_perform", counted)
    with pytest.raises(OSError, match="No space"):
        run(TRAIN, PAIRS)
    before = len(performed)
    assert "from 12 pairs.\nTuned on 3 sentences" in run(TRAIN).stdout
    assert set(performed[before:]) == {"_decode"}


def test_a_labelled_system_from_parsers(run, tmp_path, bases, segmenter, toy):
    sentences = list(read_conllu(toy))
    # Any trees will do for the English.
    parsers = f"--source-pipeline {bases['graph']} --target-pipeline {bases['graph']}"
    command = f"{TRAIN.replace('fr', 'zh')} --scheme joint --max-virtual 2 --min-gapped 1 {parsers}"
    pairs = [(each.text, each.comment("text_en")) for each in sentences]
    run(f"{command} --segmenter {segmenter} --grammar whole", pairs)
    system = System.load(tmp_path / "system")
    assert X not in {*system.grammar.labels, *system.open_labels}
    assert len(RuleTable(tmp_path / "whole")) > len(system.grammar)
    run("mt decode s --model system -o out")
    assert (tmp_path / "out").read_text().splitlines()[0] == pairs[0][1]
    done = run(f"{command} --segmenter {segmenter} --labels fine --relabel fine", pairs)
    assert done.stdout.index("Collapsed") < done.stdout.index("Corrected")
    labels = System.load(tmp_path / "system").grammar.labels
    assert any("-" in label.source for label in labels) and len(labels) < len(system.grammar.labels)
    found = json.loads(run("grammar stats whole --model system --test-source s --json").stdout)
    assert found["chart"]["sentences"] == len(pairs)


@pytest.mark.parametrize(
    ("command", "pairs", "message"),
    [
        (TRAIN, [], "no pair to train on"),
        (TRAIN, [("a", "")], "no pair to train on; line 1 has an empty side"),
        (TRAIN, [("a", "b\nc")], "t, line 2: this line has no partner. s has 1 lines and t has 2"),
        (TRAIN.replace("fr", "qq"), PAIRS, "no tokenizer ready for the language 'qq'"),
        (f"{TRAIN} --lm-text absent", PAIRS, "absent: cannot be read"),
        (f"{TRAIN} --scheme joint", PAIRS, "needs source trees"),
        (f"{TRAIN} --relabel default", PAIRS, "no labels to improve"),
        (f"{TRAIN} --relabel split", PAIRS, "'split' is no way to relabel"),
        (
            f"{TRAIN} --dev-source s --dev-target t",
            PAIRS,
            "line 1 has a side that is in the dev set",
        ),
        (f"{TRAIN} --dev-source s", PAIRS, "Give both"),
        (f"{TRAIN} --grammar system/whole", PAIRS, "neither folder may be, or hold, the other"),
        ("mt tune s t --model zh-sm", PAIRS, "this is a pipeline"),
        ("mt decode s", PAIRS, "Give either --model"),
        ("align s t -o out", [("a\nb", "c")], "s, line 2: this line has no partner"),
        ("align s t -o out", [("a " * 3000, "b " * 3000)], "s, line 1: .* too long to align"),
        ("align s t -o out --model absent", PAIRS, "absent: there is no translation system"),
    ],
)
def test_bad_input_leaves_nothing_behind(run, tmp_path, command, pairs, message):
    with pytest.raises(BitrerankError, match=message):
        run(command, pairs)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s", "t"]


def test_align_learns_from_the_files(run, tmp_path):
    pairs = [(s.replace(".", " ."), t.replace(".", " .")) for s, t in PAIRS]
    run("align s t -o out", [("", ""), ("seul", ""), *pairs, *NOUNS.items(), *COLOURS.items()])
    lines = (tmp_path / "out").read_text().splitlines()
    assert lines[:3] == ["", "", "0-0 1-1 2-2 3-3 4-4"]
    assert lines[len(pairs) + 1] == "0-0 1-1 2-2 3-4 4-3 5-5"


@pytest.mark.parametrize(
    ("pair", "links"),
    [
        (("chat chien vélo", "dog bike cat"), "0-2 1-0 2-1"),
        (("dog bike cat", "chat chien vélo"), "0-1 1-2 2-0"),
    ],
)
def test_align_starts_from_a_lexicon_either_way_round(run, tmp_path, pair, links):
    run(TRAIN.replace("system", "pipeline/bitrerank/translation"), [*NOUNS.items()] * 20)
    run("align s t -o out --model pipeline", [pair])
    assert (tmp_path / "out").read_text() == f"{links}\n"
