import json
import os
import subprocess
import sys

import numpy as np
import pytest
import typer
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest
from typer.testing import CliRunner

from spacy_bitrerank.cli.score import score as command
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.metrics import score

PROGRAM = "import typer; from spacy_bitrerank.cli.score import score; typer.run(score)"


@pytest.fixture(autouse=True)
def without_nltk(monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk", None)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "ref": "The cat sat on the mat.\n\nIt was a red car.\n",
        "same": "\ufeffThe cat sat on the mat.\r\n\r\nIt was a red car.",
        "lower": "the cat sat on the mat.\n\nit was a red car.\n",
        "short": "The cat sat on the mat.\nIt was a red car.\n",
        "empty": "",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())


def run(arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize("seed", [12345, 7])
def test_scores_intervals_and_p_values_are_sacrebleus(seed, monkeypatch):
    random = np.random.default_rng(0)
    words = random.choice(["cat", "Dog", "sat,", "on", "a", "mat"], (30, 7))
    texts = [
        [" ".join(row[random.random(7) > lost]) for row in words] for lost in (0, 0.1, 0.2, 0.25)
    ]
    references, systems = texts[:2], texts[2:]
    report = score(references, systems, resamples=200, seed=seed)
    assert "SACREBLEU_SEED" not in os.environ
    monkeypatch.setenv("SACREBLEU_SEED", str(seed))
    metrics = {"BLEU": BLEU(), "chrF2": CHRF(), "TER": TER()}
    signatures, theirs = PairedTest(list(enumerate(systems)), metrics, references, "bs", 200)()
    assert list(report.signatures.values()) == [str(each) for each in signatures.values()]
    for name in metrics:
        first, second = (system[name.removesuffix("2")] for system in report.systems)
        for ours, result in zip((first, second), theirs[name], strict=True):
            assert ours.score.value == pytest.approx(result.score)
            assert (ours.score.high - ours.score.low) / 2 == pytest.approx(result.ci, abs=1e-3)
            assert ours.p == result.p_value
        assert second.difference.value == second.score.value - first.score.value
        assert second.difference.low < second.difference.value < second.difference.high


def test_the_table(files):
    done = run("ref same lower ref --metrics bleu")
    assert done.stdout.splitlines()[1:] == [
        "  same  100.00 (0.00 to 100.00)",
        "  lower  78.75 (0.00 to 80.91)  -21.25 (-24.02 to +0.00)  p = 0.0010",
        "  ref   100.00 (0.00 to 100.00)  +0.00 (+0.00 to +0.00)  p = 1.0000",
    ]


@pytest.mark.parametrize("options", ["--lowercase", "--reference lower"])
def test_json_and_what_makes_case_not_matter(files, options):
    done = run(f"ref same lower --json {options}")
    report = json.loads(done.stdout)
    system = report["systems"][1]
    assert (report["sentences"], system.pop("name")) == (3, "lower")
    values = {name: result["value"] for name, result in system.items()}
    assert values == pytest.approx({"BLEU": 100, "chrF": 100, "TER": 0})
    assert system["BLEU"]["difference"] == {"value": 0, "low": 0, "high": 0}
    assert done.stderr.startswith("Left out: METEOR needs nltk") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("language", ["zh", "zh-CN", None])
def test_chinese_is_scored_by_character(language):
    texts = [["我们今天去北京看朋友。"]], [["我们 今天 去 北京 看 朋友 ！"]]
    report = score(*texts, language=language)
    assert report.systems[0]["BLEU"].score.value == pytest.approx(100 * (7 / 11) ** 0.25)
    assert report.systems[0]["TER"].score.value == pytest.approx(100 / 11)
    assert ("Scored as language 'zh'" in report.notes[0]) == (language is None)
    with pytest.raises(BitrerankError, match="given as 'en', but the reference looks like 'zh'"):
        score(*texts, language="en")


def test_other_text_that_needs_a_note():
    thai = score([["ฉันรักแมว"]], [["ฉันรักแมว"]])
    assert list(thai.signatures) == ["BLEU", "chrF"] and "tok:char" in thai.signatures["BLEU"]
    tokenised = score(
        [["We flew to 北京 on Monday."]], [["We flew to 北京 on Monday ."]], metrics=["BLEU"]
    )
    assert tokenised.notes == ["System 1 looks tokenised. Published scores are of raw text."]
    (note,) = score([["caf\u00e9"]], [["cafe\u0301"]], metrics=["chrf"]).notes
    assert note.startswith("System 1 has decomposed accents (line 1)")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (
            "ref same short",
            "ref, line 3: this line has no partner. ref has 3 lines and short has 2",
        ),
        ("short ref", "ref, line 3: this line has no partner"),
        ("ref same --reference short", "short has 2"),
        ("empty empty", "empty: this is empty"),
        ("ref missing", "missing: cannot be read"),
        ("-", "Only one of the files can be standard input"),
        ("ref same --metrics bleu,rouge", "no metric 'rouge'"),
        ("ref same --metrics meteor", "METEOR needs nltk and WordNet"),
        ("ref same --metrics meteor --language fr", "METEOR is for English"),
        ("ref same --resamples 0", "at least 40 resamples"),
    ],
)
def test_bad_input(files, arguments, message):
    with pytest.raises(BitrerankError, match=message):
        run(arguments)


def test_meteor_of_standard_input_with_a_stand_in_for_wordnet(files, tmp_path):
    wordnet = tmp_path / "corpora" / "wordnet"
    wordnet.mkdir(parents=True)
    for part in "noun", "verb", "adj", "adv":
        for name in f"index.{part}", f"data.{part}", f"{part}.exc", "index.sense":
            (wordnet / name).touch()
    (wordnet / "lexnames").write_text("00 noun.all 1\n")
    (wordnet / "data.adj").write_text("  1 WordNet 0.1 Copyright\n")
    (wordnet / "data.noun").write_text("00000000 00 n 02 car 0 auto 0 000 | a vehicle\n")
    (wordnet / "index.noun").write_text("auto n 1 0 1 0 00000000\ncar n 1 0 1 0 00000000\n")
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, "ref", "--json"],
        input=b"The cats sat on the mat.\n\nIt was a red auto.\n",
        env=os.environ | {"NLTK_DATA": str(tmp_path)},
    )
    # Every word matches, by stem or synonym, in one chunk; nltk gives an empty line 0.
    expected = 100 * ((1 - 0.5 / 7**3) + 0 + (1 - 0.5 / 6**3)) / 3
    assert json.loads(output)["systems"][0]["METEOR"]["value"] == pytest.approx(expected)
