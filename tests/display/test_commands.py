"""`parse --format html` and the breakdown of `evaluate`, on the small bundle."""

import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
from lxml import html
from typer.testing import CliRunner

import spacy_bitrerank
from spacy_bitrerank.cli import app
from spacy_bitrerank.pipeline import loading
from spacy_bitrerank.workflows import pipelines

TEXT = """老师有一个朋友在银行工作。

　　我等了半天车还没来，\t只好走路去学校。
他用望远镜看见了山上的人。
经理和他的助理讨论了公司明年在北京开新店的计划。
"""


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture
def run(nlp, monkeypatch, tmp_path):
    """Run a command among files given as keywords, and return its output."""
    monkeypatch.setattr(loading, "load_pipeline", lambda name, **options: nlp)
    base = cache(lambda: loading.load_base("zh-sm"))
    monkeypatch.setattr(pipelines, "_load", lambda each: nlp if each.reranks else base())
    monkeypatch.chdir(tmp_path)

    def run(command, fails=False, **files):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=fails)
        assert bool(result.exit_code) == fails, result.output
        return result.stdout

    return run


def texts(root, path):
    return [each.text_content() for each in root.xpath(path)]


def arcs(record):
    return list(zip(record["heads"], record["deps"], strict=True))


@pytest.mark.parametrize("kind", ["text", "lines"])
def test_the_page_marks_where_the_output_differs_from_no_rerank(run, kind):
    command = f"parse a --input {kind} --format"
    page = html.fromstring(run(f"{command} html", a=TEXT))
    chosen, base = (
        list(map(json.loads, run(f"{command} jsonl {option}").splitlines()))
        for option in ("", "--no-rerank")
    )
    for section, ours, theirs in zip(page.xpath("//section"), chosen, base, strict=True):
        assert texts(section, "h2/bdi | p") == [ours["id"], ours["text"], ours["translation"]]
        expected = [
            None if one == other else "new-label" if one[0] == other[0] else "new-head"
            for one, other in zip(arcs(ours), arcs(theirs), strict=True)
        ]
        arrows = section.xpath(".//svg/g")[len(expected) :]
        assert [arrow.text_content() for arrow in arrows] == ours["deps"]
        assert [arrow.get("class") if arrow.get("color") else None for arrow in arrows] == expected
        spans = section.xpath('p[@class="translation"]/span')
        links = [(int(i[1:]), j) for j, span in enumerate(spans) for i in span.classes]
        assert sorted(links) == list(map(tuple, ours["alignment"]))
    assert page.xpath('//g[@class="new-head"]')


def test_no_rerank_shows_the_trees_and_only_a_given_translation(run, toy):
    page = html.fromstring(run("parse a --format html --no-rerank", a=TEXT))
    assert len(page.xpath("//svg")) == 4
    assert not page.xpath('//table | //p[@class="translation"]')
    first = re.sub("# sent_id.*\n", "", toy.read_text("utf-8").split("\n\n")[0])
    files = {"a": f"# sent_id = <a>\n{first}", "t": "Cats, I like", "l": "0-1 2-0"}
    command = "parse a --input conllu --translations t --alignments l --format html --no-rerank"
    page = html.fromstring(run(command, **files))
    assert texts(page, "//h2/bdi") == ["<a>"]
    assert page.xpath('//p[@class="source"]/span/@title') == ["I", "Cats,"]


def test_an_empty_file_is_a_page_and_a_faulty_one_writes_nothing(run):
    assert "0 sentences" in run("parse a --format html", a="")
    assert run("parse a --format html", a=TEXT.encode("gbk"), fails=True) == ""


def test_both_commands_read_other_encodings(run, toy):
    for command, text in [("parse a --format html", TEXT), ("evaluate a", toy.read_text("utf-8"))]:
        assert run(f"{command} --encoding gbk", a=text.encode("gbk")) == run(command, a=text)


def test_conllx_is_known_by_its_name_and_gives_no_words_away_as_raw_text(run, toy):
    conllu = toy.read_text("utf-8")
    files = {
        "a.conllu": conllu,
        "a.CONLL": re.sub("#.*\n", "", conllu).replace("SpaceAfter=No", "_"),
    }
    assert "12 sentences" in run("parse a.CONLL --format html", **files)
    assert run("evaluate a.CONLL --raw") == run("evaluate a.conllu --raw")


def test_evaluate_breaks_its_scores_down_by_length(run, toy):
    table = run("evaluate a", a=toy.read_text("utf-8"))
    assert re.search(r"^length +words( +base +fixed +broken +net){2}\n1-10 +71 ", table, re.M)
