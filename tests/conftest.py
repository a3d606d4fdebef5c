import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real corpora, for tests marked `corpora`."""
    folder = os.environ.get("BITRERANK_DATA")
    assert folder, "Set BITRERANK_DATA to the folder of corpora."
    return Path(folder).resolve()


ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def toy():
    """Twelve short sentences with trees and translations."""
    return ROOT / "samples" / "toy.conllu"


@pytest.fixture(scope="session")
def train(tmp_path_factory, toy):
    """Run `spacy train` on one of the project's configs, and return the best pipeline's folder."""
    from spacy.cli.train import train as spacy_train

    def run(name, **overrides):
        output = tmp_path_factory.mktemp(name)
        settings = {"paths.train": str(toy), "paths.dev": str(toy)}
        settings |= {key.replace("__", "."): value for key, value in overrides.items()}
        spacy_train(ROOT / "configs" / f"{name}.cfg", output, overrides=settings)
        return output / "model-best"

    return run


@pytest.fixture(scope="session")
def bases(train):
    """Both base pipelines, small, and fitted to the toy treebank."""
    short = {"training__max_steps": 60, "training__eval_frequency": 60}
    lstm = {"components__tok2vec__model__width": 64, "components__tok2vec__model__depth": 1}
    cnn = {"components__tok2vec__model__encode__depth": 1, "components__parser__min_action_freq": 1}
    return {
        "graph": train("graph-base", **short, **lstm),
        "transition": train("transition-base", **short, **cnn),
    }


@pytest.fixture(scope="session")
def segmenter(train):
    return train("segmenter", training__max_steps=60, training__eval_frequency=60)


@pytest.fixture(scope="session")
def system(tmp_path_factory, toy, segmenter):
    """A translation system made from the toy treebank."""
    from spacy_bitrerank.pipeline.conllu import read_conllu

    folder = tmp_path_factory.mktemp("system")
    sentences = list(read_conllu(toy))
    (folder / "zh").write_text("".join(f"{s.text}\n" for s in sentences), "utf-8")
    (folder / "en").write_text("".join(f"{s.comment('text_en')}\n" for s in sentences), "utf-8")
    languages = ["--source-lang", "zh", "--target-lang", "en", "--segmenter", segmenter]
    done = run_cli("mt", "train", folder / "zh", folder / "en", "-o", folder / "out", *languages)
    assert done.returncode == 0, done.stderr
    return folder / "out"


@pytest.fixture(scope="session")
def train_reranker(train, bases, segmenter, system, tmp_path_factory):
    def run(base, config="rerank", **overrides):
        settings = {
            "paths__base": str(bases[base]),
            "paths__segmenter": str(segmenter),
            "paths__translator": str(system),
            "paths__cache": str(tmp_path_factory.mktemp("cache")),
            "corpora__train__folds": 0,
        }
        length = {"training__max_epochs": 4} if config == "rerank" else {}
        return train(config, **settings | length | overrides)

    return run


@pytest.fixture(scope="session", params=["graph", "transition"])
def trained(request, train_reranker):
    """The folder of a whole pipeline over each base."""
    return train_reranker(request.param)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, toy):
    """Settings that put a small, random BERT in the place of a config's transformer."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(toy.read_text("utf-8")))]
    BertTokenizer({piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 48, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=2, **sizes)).save_pretrained(
        folder
    )
    settings = {"name": str(folder), "width": 48, "layers": 2, "mixed": 2}
    return {f"components__transformer__model__{name}": value for name, value in settings.items()}


@pytest.fixture(scope="session")
def contextual(train_reranker, tiny_encoder):
    """The folders of a pipeline with the contextual scorer over each base."""
    small = {"components__bitrerank__model__width": 32, "components__bitrerank__model__depth": 1}
    short = {"training__max_steps": 10, "training__eval_frequency": 10}
    return {
        base: train_reranker(base, "contextual", **tiny_encoder, **small, **short)
        for base in ("graph", "transition")
    }


def run_cli(*arguments, stdin=""):
    command = [sys.executable, "-m", "spacy_bitrerank.cli", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="session")
def cli():
    return run_cli
