"""The commands, run in this process on the bundled pipeline."""

import json
import os
import subprocess
import sys

import pytest
import spacy

import spacy_bitrerank
from spacy_bitrerank import cli as command_line
from spacy_bitrerank.pipeline import loading
from spacy_bitrerank.pipeline.conllu import HEAD, read_conllu


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh")


@pytest.fixture
def run(nlp, monkeypatch, capsys, tmp_path):
    """Run a command among files given as keywords. Returns its output and its error message."""
    load = loading.load_pipeline
    monkeypatch.setattr(
        loading, "load_pipeline", lambda name, **given: nlp if name == "zh" else load(name, **given)
    )
    monkeypatch.chdir(tmp_path)

    def run(command, **files):
        for name, content in files.items():
            (tmp_path / name).write_text(content, "utf-8")
        monkeypatch.setattr(sys, "argv", ["bitrerank", *command.split()])
        with pytest.raises(SystemExit) as end:
            command_line.main()
        return capsys.readouterr().out, end.value.code or ""

    return run


def comments(output, key):
    return [
        line.partition(" = ")[2] for line in output.splitlines() if line.startswith(f"# {key} =")
    ]


def test_running_text_from_standard_input(cli, tmp_path):
    done = cli(
        "parse", "-o", tmp_path / "out", stdin="\ufeff我喜欢猫。他在北京工作。\r\n\r\n這是 A  書"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    sentences = list(read_conllu(tmp_path / "out"))
    assert [s.comment("text") for s in sentences] == ["我喜欢猫。", "他在北京工作。", "這是 A  書"]
    assert sentences[0].tree() == ([1, 1, 1, 1], ["nsubj", "ROOT", "obj", "punct"])
    assert "Beijing" in sentences[1].comment("text_en")


def test_the_small_bundle_starts_without_transformers():
    command = [sys.executable, "-X", "importtime", "-m", "spacy_bitrerank.cli", "parse"]
    done = subprocess.run(
        [*command, "--model", "zh-sm"], input="猫", capture_output=True, encoding="utf-8"
    )
    assert comments(done.stdout, "text") == ["猫"]
    assert "thinc" in done.stderr and "transformers" not in done.stderr


def test_a_closed_pipe_is_no_error(tmp_path):
    (tmp_path / "in").write_text("我喜欢猫。", "utf-8")
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "spacy_bitrerank.cli", "parse", tmp_path / "in"]
    assert subprocess.run(command, stdout=writing, stderr=subprocess.PIPE).stderr == b""


def test_lines_are_sentences_and_pair_with_translations(run):
    output, _ = run(
        "parse zh.txt --input lines --translations en.txt",
        **{
            "zh.txt": "我喜欢猫。你呢？\n\n他来了。\n",
            "en.txt": "I like cats. You?\n\nHe came.\n\n",
        },
    )
    assert comments(output, "text") == ["我喜欢猫。你呢？", "他来了。"]
    assert comments(output, "text_en") == ["I like cats. You?", "He came."]
    assert comments(output, "sent_id") == ["1", "3"]


def test_conllu_keeps_its_words_and_its_human_translation(run, toy):
    text = toy.read_text("utf-8")
    run("parse gold --input conllu -o out", gold=text)
    for before, after in zip(read_conllu(toy), read_conllu("out"), strict=True):
        assert after.words == before.words
        assert before.comment("text_en") in (
            after.comment("text_en"),
            after.comment("text_en_original"),
        )
    assert comments(run("parse gold --input conllu")[0], "text_en") != comments(text, "text_en")
    given, _ = run("parse gold --input conllu --translation given")
    assert comments(given, "text_en") == comments(text, "text_en")


def test_jsonl_has_given_links_and_candidates(run, toy):
    one = next(read_conllu(toy)).format()
    command = "parse one --input conllu --translation given --alignments links --format jsonl"
    record = json.loads(run(command, one=one, links="0-0 2-2\n")[0])
    assert record["alignment"] == [[0, 0], [2, 2]]
    assert record["translation_tokens"] == ["I", "like", "cats."]
    assert record["candidates"][0]["heads"] == record["heads"] == [2, 0, 2, 2]


def test_no_rerank_does_not_translate(run):
    output, _ = run("parse text --no-rerank --model zh-sm", text="我喜欢猫。")
    assert comments(output, "text_en") == []
    assert [row.split("\t")[HEAD] for row in output.splitlines()[2:-1]] == ["2", "0", "2", "2"]


def test_translate_gives_a_line_for_each_line(run):
    lines = run("translate text", text="我喜欢猫。\n \n他有 Zxq 和 1,234 本書。\n")[0].splitlines()
    assert len(lines) == 3
    assert "cat" in lines[0]
    assert lines[1] == ""
    assert "Zxq" in lines[2] and "1,234" in lines[2]


ROW = "1\t猫\t_\t_\t_\t_\t0\troot\t_\t_\n\n"


@pytest.mark.parametrize(
    ("command", "files", "message"),
    [
        ("parse a --input conllu", {"a": ROW * 9000 + "1\t猫\n"}, "a, line 18001: expected 10"),
        ("parse a --translations b", {"a": "猫", "b": "cat"}, "cannot be paired with running text"),
        (
            "parse a --input lines --translations b",
            {"a": "猫\n狗", "b": "cat"},
            "b has 1 lines, but a has 2",
        ),
        (
            "parse a --input conllu --translations b",
            {"a": ROW, "b": "a\nb\nc"},
            "b has 3 lines, but a has 1",
        ),
        (
            "parse a --input lines --translations b",
            {"a": "\n猫", "b": "cat\ndog"},
            "b, line 1: this translates a blank",
        ),
        (
            "parse a --input conllu --translation given",
            {"a": ROW},
            "a, line 1: given translations were",
        ),
        (
            "parse a --input conllu --translations b --alignments c",
            {"a": ROW, "b": "cat", "c": "0-1"},
            "c, line 1: the link 0-1 is out of range",
        ),
        (
            "parse a --input conllu --translations b --alignments c",
            {"a": ROW, "b": "cat", "c": "0:0"},
            "c, line 1: '0:0' is not a link",
        ),
        ("parse a", {"a": "猫" * 1_000_001}, "a, line 1: this line has 1,000,001 characters"),
        ("parse a --model nowhere", {"a": "猫"}, "nowhere: there is no pipeline here"),
        ("parse absent", {}, "absent: cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_no_output(run, tmp_path, command, files, message):
    for ending in ("", " -o out"):
        output, error = run(command + ending, **files)
        assert message in error
        assert output == ""
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_a_pipeline_without_a_parser_is_refused(run, segmenter):
    assert "has no parser" in run(f"parse a --model {segmenter}", a="猫")[1]


def test_evaluate_names_its_setting(run, toy):
    report = json.loads(run("evaluate g --json --translation given", g=toy.read_text("utf-8"))[0])
    assert (report["translation"], report["raw"], report["words"]) == ("given", False, 71)
    assert report["oracle"]["uas"] >= max(report["base"]["uas"], report["reranked"]["uas"]) > 60
    assert "translation: none" in run("evaluate g --raw --translation none")[0]


def test_translate_checks_the_file_before_it_writes(run, tmp_path):
    (tmp_path / "a").write_bytes("猫\n".encode() * 9000 + "中文".encode("gbk"))
    assert run("translate a") == (
        "",
        "Error: a, line 9001: this is not UTF-8 text. Save the file as UTF-8, or name its "
        "encoding with --encoding.",
    )


def test_a_conllu_file_is_not_read_as_text(run):
    assert comments(run("parse a.conllu", **{"a.conllu": ROW})[0], "text") == ["猫"]


def test_align_starts_from_the_bundled_lexicon(run):
    output, _ = run("align a b", a="他 在 北京 工作\n", b="He works in Beijing\n\n")
    assert output == "0-0 1-2 2-3 3-1\n"


@pytest.mark.parametrize(
    "command",
    [
        "parse text",
        "parse text --no-rerank",
        "translate text",
        "evaluate gold",
        "evaluate gold --translation shuffled",
        "evaluate gold --raw --translation none",
    ],
)
def test_a_saved_untrained_pipeline_does_as_its_bundle(run, toy, command):
    blank = spacy.blank("zh")
    blank.add_pipe("bitrerank", config={"bundled": "zh-sm"})
    blank.to_disk("blank")
    files = {"text": "我喜欢猫。他在北京工作。", "gold": toy.read_text("utf-8")}
    output, error = run(f"{command} --model blank", **files)
    assert output and not error
    assert output.replace("model: blank", "model: zh-sm") == run(f"{command} --model zh-sm")[0]
