import gzip
from itertools import product

import pytest
import spacy
import typer
from typer.testing import CliRunner

from spacy_bitrerank.cli import mt
from spacy_bitrerank.cli.align import align
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.translation.builtin import SCFGTranslator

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


@pytest.mark.parametrize(
    ("command", "pairs", "message"),
    [
        (TRAIN, [], "no pair to train on"),
        (TRAIN, [("a", "")], "no pair to train on; line 1 has an empty side"),
        (TRAIN, [("a", "b\nc")], "t, line 2: this line has no partner. s has 1 lines and t has 2"),
        (TRAIN.replace("fr", "qq"), PAIRS, "no tokenizer ready for the language 'qq'"),
        (f"{TRAIN} --lm-text absent", PAIRS, "absent: cannot be read"),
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
