"""Parsing and translating on several workers, by the folder, and after an interruption."""

import gzip
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from distributed import LocalCluster
from thinc.util import has_gpu
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.cli.progress import on_terminal, progress_bar
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import input_encoding
from spacy_bitrerank.pipeline import inputs
from spacy_bitrerank.pipeline.loading import find_reranker, load_base
from spacy_bitrerank.scfg import workers
from spacy_bitrerank.scfg.jobs import Resources
from spacy_bitrerank.workflows import parsing, pipelines

LINES = [f"他有{number}本书。我喜欢猫。\n" for number in range(6)]
TEXT = "".join(LINES)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Each of the lines is a batch."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inputs, "BATCH_TOKENS", 10)
    write({"in/a.txt": TEXT, "in/deep/b": TEXT})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def parse(source="in", output="out", workers=1, scheduler=None, model="zh-sm", **options):
    where = Resources(workers, scheduler=scheduler)
    parsing.parse(source, output, model, resources=where, **options)


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


@pytest.fixture
def parsed(monkeypatch):
    """The texts of the batches that are parsed. The one numbered `stop` is a Ctrl-C."""

    class Log(list):
        stop = None

    def answer(batch, *rest):
        if len(log) == log.stop:
            log.clear()
            log.stop = None
            raise KeyboardInterrupt
        log.append("".join(unit.text for unit in batch))
        return real(batch, *rest)

    log, real = Log(), parsing._answer
    monkeypatch.setattr(parsing, "_answer", answer)
    return log


def interrupt(parsed, after, **options):
    parsed.stop = after
    with pytest.raises(KeyboardInterrupt):
        parse(**options)


@pytest.mark.parametrize(
    ("format", "last"),
    [("conllu", "# sent_id = 13\n"), ("jsonl", '{"id": "13"'), ("html", "<bdi>13</bdi>")],
)
def test_a_pipe_and_a_folder_give_the_same_numbered_sentences(format, last, capsys):
    write({"in/a.txt": TEXT + "{number}"})
    parse(format=format)
    parse("in/a.txt", "-", format=format)
    output = capsys.readouterr().out
    assert tree("out")[f"a.txt.{format}"] == output
    assert "number" in output.partition(last)[2]


def test_another_process_and_a_cluster_change_no_byte(monkeypatch):
    started, processes = [], workers.processes
    monkeypatch.setattr(workers, "processes", lambda size: started.append(size) or processes(size))
    parse(output="one", format="jsonl")
    parse(output="two", format="jsonl", workers=2)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as cluster:
        parse(output="far", format="jsonl", scheduler=cluster.scheduler_address)
    assert started == [1]
    assert tree("one") == tree("two") == tree("far")
    assert {path.name for path in Path().iterdir()} == {"in", "one", "two", "far"}


def test_each_file_is_read_as_its_name_says(toy):
    write({"in/empty": "", "in/.hidden": "\0", "out/mine": "kept"})
    Path("in/a.conllu.gz").write_bytes(gzip.compress(toy.read_bytes()))
    parse()
    found = tree("out")
    names = {"a.txt.conllu", "deep/b.conllu", "empty.conllu", "a.conllu.gz.conllu", "mine"}
    assert set(found) == names
    assert (found["empty.conllu"], found["mine"]) == ("", "kept")
    assert found["a.conllu.gz.conllu"].count("# text =") == 12


def test_a_run_resumes_inside_a_file(parsed):
    interrupt(parsed, after=8)
    assert list(tree("out")) == ["a.txt.conllu"]
    write({"in/0": "猫"})
    parse()
    assert parsed == ["猫", *map(str.strip, LINES[2:])]
    parse(output="fresh")
    assert tree("out") == tree("fresh")
    assert not Path("out.partial").exists()


def test_a_fault_in_the_input_keeps_the_earlier_work(parsed):
    interrupt(parsed, after=2, source="in/a.txt")
    write({"in/a.txt": TEXT + "\0"})
    with pytest.raises(BitrerankError, match="a.txt, line 7: this is not UTF-8"):
        parse("in/a.txt")
    write({"in/a.txt": TEXT})
    parse("in/a.txt")
    assert len(parsed) == 4


def test_a_changed_input_or_output_is_made_again(parsed):
    write({"in/a.txt": LINES[0], "in/b.txt": LINES[0]})
    interrupt(parsed, after=4)
    before = Path("in/a.txt").stat()
    write({"in/a.txt": LINES[1], "in/deep/b": TEXT.replace("0", "7"), "out/b.txt.conllu": "?"})
    os.utime("in/a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    parse()
    parse(output="fresh")
    assert tree("out") == tree("fresh")


@pytest.mark.parametrize("change", ["kind", "rerank", "model", "encoding"])
def test_a_changed_setting_uses_no_old_result(change, parsed, monkeypatch):
    for name in "in/a.txt", "in/deep/b":
        Path(name).write_text("他有一本书。我喜欢猫。\n" * 2, "gbk")
    with input_encoding("gbk"):
        interrupt(parsed, after=3)
    if change == "model":
        monkeypatch.setattr(pipelines, "stamp_of", lambda files: "retrained")
    with input_encoding("latin-1" if change == "encoding" else "gbk"):
        parse(**{"kind": {"kind": "lines"}, "rerank": {"rerank": False}}.get(change, {}))
    assert len(parsed) == 4


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ("in", {}, "Name one for its outputs with -o"),
        ("in -o in", {}, "neither folder may be, or hold"),
        ("in -o in/out", {}, "neither folder may be, or hold"),
        ("in/a.txt -o in/deep/../a.txt", {}, "this is an input"),
        ("in/a.txt --input lines --translations en -o en", {"en": ""}, "this is an input"),
        ("in/a.txt -o in", {}, "Name a file"),
        ("in -o out", {"in/A.txt": ""}, "A.txt and in/a.txt: their outputs would collide"),
        ("in -o out", {"in/a.txt.conllu/c": ""}, "their outputs would collide"),
        ("in -o out", {"in/z.conllu": "\n1\t猫"}, "in/z.conllu, line 2: expected 10"),
        ("in -o out --input lines --translations en", {"en": ""}, "pair with one file"),
        ("none -o out", {"none/.hidden": ""}, "has no files"),
        ("in/a.txt --scheduler tcp://127.0.0.1:1", {}, "--scheduler needs files"),
    ],
)
def test_what_is_refused_changes_nothing(arguments, files, message):
    write(files)
    before = tree(".")
    with pytest.raises(BitrerankError, match=message):
        CliRunner().invoke(app, f"parse {arguments} --model zh-sm", catch_exceptions=False)
    assert tree(".") == before


def test_an_output_that_links_to_an_input_is_refused():
    Path("out").mkdir()
    Path("out/a.txt.conllu").symlink_to("../in/deep/b")
    with pytest.raises(BitrerankError, match="this is an input"):
        parse()


@contextmanager
def standard_input(monkeypatch, text):
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    with os.fdopen(reading) as stream, os.fdopen(writing) as other_end:
        monkeypatch.setattr(sys, "stdin", stream)
        yield other_end


def test_a_pipe_is_answered_while_it_is_open(monkeypatch, capsys):
    def progress(steps, title):
        for step in steps:
            yield step
            seen.append((pipe.closed, capsys.readouterr().out.count("# text =")))
            pipe.close()

    seen = []
    with standard_input(monkeypatch, LINES[0]) as pipe:
        parsing.parse("-", model="zh-sm", kind="lines", resources=Resources(2, progress=progress))
    assert seen == [(False, 1)]


def test_a_pipe_pairs_with_a_file(monkeypatch):
    write({"en": "One.\nTwo.\n"})
    with standard_input(monkeypatch, "".join(LINES[:2])) as pipe:
        pipe.close()
        parse("-", kind="lines", translations="en")
    assert "# text_en = Two." in Path("out").read_text("utf-8")


def test_a_folder_is_translated_line_for_line():
    parsing.translate("in", "out", "zh-sm", resources=Resources(1))
    lines = tree("out")["deep/b.txt"].splitlines()
    assert [str(number) in line for number, line in enumerate(lines)] == [True] * 6


@pytest.mark.parametrize(
    ("terminals", "output", "is_shown"),
    [("", "out", False), ("stderr", "-", True), ("stderr stdout", "-", False)],
)
def test_progress_is_for_a_terminal_that_has_no_output(terminals, output, is_shown, monkeypatch):
    for name in "stdout", "stderr":
        monkeypatch.setattr(getattr(sys, name), "isatty", lambda name=name: name in terminals)
    assert (on_terminal(Path(output)) is progress_bar) == is_shown


def test_the_base_parser_comes_without_the_translator():
    nlp = load_base("zh-sm")
    assert "bitrerank" in nlp.disabled
    assert not find_reranker(nlp).gather.translating.has_system
    assert nlp("我喜欢猫。")[1].dep_ == "ROOT"


@pytest.mark.parametrize(
    "command",
    [
        "parse",
        "translate",
        "evaluate x",
        "align x y --method encoder",
        "grammar trees --pipeline zh",
    ],
)
def test_a_missing_gpu_is_refused_in_one_line(command):
    number = 999 if has_gpu else 0
    with pytest.raises(BitrerankError, match=rf"^--gpu-id {number}: .* to use the CPU\.$"):
        CliRunner().invoke(app, f"{command} --gpu-id {number}", catch_exceptions=False)


def test_a_gpu_has_one_process():
    assert Resources().alone().at_once(1) == 1
    with pytest.raises(BitrerankError, match="one process"):
        Resources(workers=2).alone()


def test_a_file_may_have_a_long_name_or_that_of_standard_input(monkeypatch):
    names = "-", "名" * 80
    write({f"odd/{name}": LINES[0] for name in names})
    monkeypatch.chdir("odd")
    parse(".", "../out")
    found = tree("../out")
    assert set(found) == {f"{name}.conllu" for name in names}
    assert all("# text = 我喜欢猫。" in text for text in found.values())


def test_a_run_that_is_killed_while_parsing_has_no_draft_to_leave(monkeypatch):
    def answer(*_):
        drafts.extend(Path().glob(".out*"))
        return []

    drafts = []
    monkeypatch.setattr(parsing, "_answer", answer)
    parse("in/a.txt", "out")
    assert Path("out").is_file()
    assert drafts == []


def test_text_without_blank_lines_comes_in_batches_of_the_usual_size(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "BATCH_TOKENS", 100)
    (tmp_path / "long").write_text("我喜欢猫和狗。\n" * 65, "utf-8")
    batches = inputs.Source(tmp_path / "long").batches()
    assert [sum(unit.size for unit in batch) for batch in batches] == [104] * 5
