"""Text files as people save them, through the one reader and through each command."""

import gzip
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import input_encoding, read_lines
from spacy_bitrerank.scfg.table import RuleTable

LINES = ["謝謝", "", "我 喜歡 貓"]
TEXT = "\n".join(LINES) + "\n"
CONLLU = (
    "# text = 貓 跑\n1\t貓\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t跑\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def pipe(content):
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with os.fdopen(reading) as stream:
        yield stream


def read(content, encoding=None):
    Path("f").write_bytes(content)
    return list(read_lines("f", encoding))


def run(command, encoding="utf-8", **files):
    for name, text in files.items():
        Path(name).write_text(text, encoding)
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TEXT.encode("utf-8-sig"), None),
        ("謝謝\n\n".encode("utf-8-sig") + "我 喜歡 貓".encode("utf-8-sig"), None),
        (TEXT.replace("\n", "\r\n").encode(), None),
        (TEXT.replace("\n", "\r\n").encode()[:-1], None),
        (TEXT.replace("\n", "\r\n", 1).encode(), None),
        (TEXT.replace("\n", "\r").encode(), None),
        (TEXT.rstrip().encode(), None),
        (gzip.compress(TEXT.encode()), None),
        (gzip.compress(TEXT.encode("gbk")), "GBK"),
        (TEXT.encode("big5"), "big5"),
        (f"\ufeff{TEXT}".encode("gb18030"), "gb18030"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
    ],
)
def test_a_file_and_standard_input_give_the_same_lines(content, encoding, monkeypatch):
    assert read(content, encoding) == LINES
    with pipe(content) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert list(read_lines("-", encoding)) == LINES


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"a\n" + TEXT.encode("gbk"), None, "f, line 2: this is not UTF-8 text.* --encoding"),
        (TEXT.encode("utf-16"), None, "f, line 1: this is not UTF-8 text.* --encoding"),
        (TEXT.encode("utf-16")[:-1], "utf-16", "f, line 3: this is not UTF-16"),
        (TEXT.encode(), "utf-16", "f, line 1: this is not UTF-16"),
        (TEXT.encode("gbk")[:-2], "gbk", "f, line 3: this is not GBK"),
        ("a\nit’s\n".encode(), "gbk", "f, line 2: this is UTF-8 text, and --encoding is gbk"),
        (b"a\nb\rc\nd\n", None, "f, line 2: this has a carriage return"),
        (b"a\rb\nc\n", None, "f, line 1: this has a carriage return"),
        (gzip.compress(TEXT.encode())[:-9], None, "f: cannot be read"),
        (b"a", "hex", "'hex' is not a text encoding"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused(content, encoding, message):
    with pytest.raises(BitrerankError, match=message):
        read(content, encoding)


def test_gbk_that_happens_to_be_utf8_is_read():
    assert read("谢谢".encode("gbk"), "gbk") == ["谢谢"]


def test_an_encoding_ends_with_its_block_or_command():
    with input_encoding("big5"):
        assert read(TEXT.encode("big5")) == LINES
    assert run("grammar trees c --encoding gbk", "gbk", c=CONLLU).exit_code == 0
    assert run("grammar trees c --encoding gbk --labels wrong").exit_code == 2
    assert "is not a text encoding" in run("grammar trees c --encoding wrong").output
    assert read(TEXT.encode()) == LINES


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("grammar trees c", "(noun 貓)"),
        ("mt score s s --metrics chrf --resamples 40", "100.00"),
        ("align s s", "0-0 1-1"),
        ("translate s --model zh-sm", "cat"),
        ("mt decode s --model zh-sm --tokenized", "cat"),
    ],
)
def test_commands_read_big5(command, expected):
    assert (
        expected in run(f"{command} --encoding big5", "big5", c=CONLLU, s="貓 跑\n").stdout.lower()
    )


def test_grammars_from_gbk_are_kept_and_written_as_utf8(tmp_path):
    files = {"s": "貓 跑\n", "t": "cats run\n", "a": "0-0 1-1\n", "test": "貓\n"}
    extract = "grammar extract --source s --target t --alignments a --scheme hiero -o g"
    run(f"{extract} --encoding gbk", "gbk", **files)
    run("grammar prune g --test-set test -o small --encoding gbk")
    assert [rule.source for rule in RuleTable("small")] == [("貓",)]
    run("grammar filter g test -o each --encoding gbk")
    listing = (tmp_path / "each" / "grammar.0").read_text("utf-8")
    run("grammar import rules --format plain -o again --encoding gbk", "gbk", rules=listing)
    assert [rule.source for rule in RuleTable("again")] == [("貓",)]


def test_a_system_from_gbk_has_the_words():
    train = "mt train s t -o system --source-lang fr --target-lang en --workers 1 --encoding gbk"
    run(train, "gbk", s="貓 跑\n貓\n", t="cats run\ncats\n")
    assert run("mt decode s --model system --workers 2", s="貓\n").stdout.lower() == "cats\n"


def test_conllu_through_a_pipe_gives_the_grammar_of_the_file():
    rest = "--target-trees c --alignments a"
    run(f"grammar extract --source-trees c {rest} -o g", c=CONLLU, a="0-0 1-1\n")
    with pipe(CONLLU.encode()) as stream:
        run(f"grammar extract --source-trees /dev/fd/{stream.fileno()} {rest} -o piped")
    assert list(RuleTable("piped")) == list(RuleTable("g")) != []
    with pipe(CONLLU.encode()) as stream, pytest.raises(BitrerankError, match="Give it as trees"):
        run(f"grammar extract --source /dev/fd/{stream.fileno()} --target a --scheme hiero -o x")


@pytest.mark.parametrize(
    "command",
    [
        "parse --input lines --translations -",
        "mt decode --model zh-sm --references -",
        "align - -",
        "mt train - t --lm-text - -o o --source-lang fr --target-lang en",
        "grammar stats g --test-source - --test-target -",
    ],
)
def test_standard_input_is_one_file(command):
    with pytest.raises(BitrerankError, match="Only one of the files"):
        run(command)
