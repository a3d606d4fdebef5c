"""Missing translations, damaged models, full disks and a hub that does not answer."""

import errno
import os
import pickle
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from spacy.tokens import Doc

import spacy_bitrerank
from spacy_bitrerank import errors, hub, networks
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import atomic_path, write_text
from spacy_bitrerank.parsing.bilstm import BiLSTM
from spacy_bitrerank.pretrained import locate

FREE = "No space left on device. Free some space or write to another disk, and run this again."


class Trap:
    """Makes a folder if it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(locate("zh-sm"), tmp_path / "copy")


@pytest.fixture
def trees(toy):
    """Run a quick command, with output buffered as it is for users."""

    def run(stdout, *options):
        command = [sys.executable, "-m", "spacy_bitrerank.cli", "grammar", "trees", toy, *options]
        env = os.environ | {"PYTHONUNBUFFERED": ""}
        return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=env, text=True)

    return run


@pytest.mark.parametrize(("text", "links"), [("", None), (" ", None), ("I like cats", [])])
def test_an_empty_or_unlinked_translation_gives_a_parse(nlp, text, links):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫", "。"], [False] * 4)
    doc._.translation = text
    if links is not None:
        doc[:]._.alignment = links
    doc = nlp(doc)
    assert [token.head.i for token in doc] == [1, 1, 1, 1]
    assert not doc[:]._.alignment


def test_a_closed_pipe_ends_quietly(trees):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as closed:
        assert trees(closed).stderr == ""


def test_a_full_standard_output_gets_one_message(trees):
    with Path("/dev/full").open("w") as full:
        done = trees(full)
    assert (done.returncode, done.stderr) == (1, f"Error: standard output: {FREE}\n")


def test_naming_standard_output_keeps_what_it_appends_to(trees, tmp_path):
    (tmp_path / "all").write_text("earlier\n")
    with (tmp_path / "all").open("a") as out:
        trees(out, "-o", "/dev/stdout")
    assert (tmp_path / "all").read_text("utf-8").startswith("earlier\n(")


def test_a_full_disk_is_named_in_spacys_commands_too(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "excepthook", None)
    errors.report_without_traceback()
    with pytest.raises(OSError) as caught, write_text("/dev/full") as out:
        out.write("a")
    sys.excepthook(caught.type, caught.value, None)
    assert capsys.readouterr().err == f"Error: /dev/full: {FREE}\n"
    with pytest.raises(OSError) as caught, atomic_path(tmp_path / "model") as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert errors.describe(caught.value) == f"Error: {tmp_path / 'model'}: {FREE}"
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "file", ["config.cfg", "meta.json", "vocab/strings.json", "segmenter/model", "tagger/cfg"]
)
def test_a_pipeline_that_was_cut_short_says_what_to_do(copy, file):
    os.truncate(copy / file, (copy / file).stat().st_size // 2)
    with pytest.raises(BitrerankError, match="copy: .* copy or train it again"):
        spacy_bitrerank.load(copy)


def test_one_wrong_bit_in_weights_is_noticed():
    model = networks.wrap(BiLSTM(16, 16, 1, 0.0))
    data = bytearray(model.to_bytes())
    data[len(data) // 2] ^= 1
    with pytest.raises(BitrerankError, match="damaged.*checksum"):
        model.from_bytes(bytes(data))


def test_weights_of_another_size_are_refused():
    with pytest.raises(BitrerankError, match="do not fit the config"):
        networks.wrap(BiLSTM(4, 4, 1, 0.0)).from_bytes(
            networks.wrap(BiLSTM(8, 8, 1, 0.0)).to_bytes()
        )


def test_no_pickle_in_a_pipeline_is_run(copy, tmp_path):
    trap = Trap(tmp_path / "ran")
    with (copy / "vocab" / "vectors").open("wb") as file:
        np.save(file, np.array([trap]))
    with pytest.raises(BitrerankError):
        spacy_bitrerank.load(copy)
    torch.save(trap, tmp_path / "weights")
    for data in pickle.dumps(trap), (tmp_path / "weights").read_bytes():
        with pytest.raises(BitrerankError, match="damaged"):
            networks._deserialize(BiLSTM(4, 4, 1, 0.0), data, torch.device("cpu"))
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def encoder(tiny_encoder, tmp_path):
    return Path(
        shutil.copytree(tiny_encoder["components__transformer__model__name"], tmp_path / "e")
    )


def test_an_encoder_that_is_not_whole_is_refused(encoder):
    os.truncate(encoder / "model.safetensors", 1000)
    with pytest.raises(BitrerankError, match="Cannot load .* copy it again"):
        hub.from_pretrained("AutoModel", str(encoder))
    for file in [*encoder.glob("tokenizer*"), *encoder.glob("vocab*")]:
        file.unlink()
    with pytest.raises(BitrerankError, match="tokenizer's files are missing"):
        hub.from_pretrained("AutoTokenizer", str(encoder))


def test_an_encoders_pickle_is_not_run(encoder, tmp_path):
    (encoder / "model.safetensors").unlink()
    torch.save(Trap(tmp_path / "ran"), encoder / "pytorch_model.bin")
    with pytest.raises(BitrerankError, match="Cannot load"):
        hub.from_pretrained("AutoModel", str(encoder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["AutoTokenizer", "AutoConfig"])
def test_a_hub_that_does_not_answer_says_how_to_do_without(kind, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(BitrerankError, match="Cannot load .*connection.*BITRERANK_ENCODER.*zh-sm"):
        hub.from_pretrained(kind, "nobody/nothing", cache_dir=tmp_path)
