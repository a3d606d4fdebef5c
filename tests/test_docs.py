"""The manual's examples, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import spacy
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.files import read_lines

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/parsing.md", "docs/training.md", "docs/mt.md"])
def test_python_examples_run(page, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks(page, "python")), {})
    assert "Beijing" in capsys.readouterr().out


def test_the_grammar_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    page = "docs/grammars.md"
    listing = subprocess.check_output(["bash", "-ec", blocks(page, "sh")[0]], encoding="utf-8")
    assert re.search(r"^\[NP::NP].*", (ROOT / page).read_text("utf-8"), re.M)[0] in listing
    exec(blocks(page, "python")[0], {})
    assert capsys.readouterr().out.endswith("[('cars', 1)]\n")
    assert ("N A", "NN JJ", 1) in duckdb.sql(blocks(page, "sql")[0]).fetchall()


def test_the_label_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    for line in blocks("docs/labels.md", "sh")[0].replace("\\\n", "").splitlines():
        assert CliRunner().invoke(app, line.split()[1:], catch_exceptions=False).exit_code == 0
    exec(blocks("docs/labels.md", "python")[0], {})
    assert capsys.readouterr().out.endswith(" 3]\n")


@pytest.mark.corpora
def test_the_recipe_for_another_language_pair(data, tmp_path):
    for split in ("train", "dev"):
        text = (data / f"treebanks/UD_French-Sequoia/fr_sequoia-ud-{split}.conllu").read_text(
            "utf-8"
        )
        (tmp_path / f"{split}.conllu").write_text("\n\n".join(text.split("\n\n")[:60]), "utf-8")
    for lang in ("fr", "en"):
        lines = list(read_lines(data / f"bitext/fr-en/tatoeba.{lang}.gz"))[::100]
        (tmp_path / f"bitext.{lang}").write_text("\n".join(lines), "utf-8")
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    (recipe,) = [block for block in blocks("docs/training.md", "sh") if "--nlp.lang fr" in block]
    short = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SPACY_CONFIG_OVERRIDES": "--training.max_steps 30 --training.eval_frequency 10",
    }
    subprocess.run(["bash", "-ec", recipe], cwd=tmp_path, env=os.environ | short, check=True)
    doc = spacy.load(tmp_path / "reranked" / "model-best")("Je vois la maison. Elle est grande.")
    assert "house" in doc._.translation
    assert [len(sentence._.candidates) for sentence in doc.sents] == [12, 12]


def test_the_two_reranker_configs_differ_only_in_the_segmenter():
    chinese, spaced = (
        spacy.util.load_config(ROOT / "configs" / f"{name}.cfg", interpolate=False)
        for name in ("rerank", "rerank-spaced")
    )
    del chinese["paths"]["segmenter"], chinese["components"]["segmenter"]
    del chinese["training"]["score_weights"]["token_f"], chinese["nlp"]["tokenizer"]
    del spaced["components"]["sentencizer"], spaced["nlp"]["tokenizer"]
    chinese["nlp"]["pipeline"][0] = "sentencizer"
    chinese["training"]["frozen_components"].remove("segmenter")
    chinese["nlp"]["lang"] = "xx"
    assert chinese == spaced
