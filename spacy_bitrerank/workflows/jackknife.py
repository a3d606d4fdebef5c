"""Training candidates from parsers that have not seen the sentence.

On its own training data a parser is nearly always right, and a reranker would learn nothing
there. So the base pipeline is trained again for each fold, without that fold, and parses it.
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import spacy
from filelock import FileLock
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.util import dict_to_dot, load_config, minibatch, registry
from thinc.api import Config
from thinc.util import get_torch_default_device
from tqdm import tqdm

from .. import __version__
from ..devices import CPU
from ..errors import BitrerankError
from ..files import atomic_path, digest_of
from ..pipeline import records
from ..pipeline.controls import Setting
from ..pipeline.corpus import Corpus, read_docbin, required
from ..pipeline.evidence import Gatherer, readings
from ..pipeline.loading import find_reranker, reranker_names
from ..pipeline.running import in_batches
from ..pipeline.sentences import sentence_words
from ..pipeline.translating import Translating
from ..translation.builtin import SCFGTranslator
from ..translation.encoder import EncoderAligner
from ..translation.keeping import KeptTranslator
from ..translation.neural import NeuralTranslator

_DONE = "done"
_DOCS_AT_ONCE = 64
#: The ends of the names of the settings that can name a file or folder that training reads.
_PRETRAINED = ("vectors", "init_tok2vec", "model.name")


@registry.readers("spacy_bitrerank.JackknifedCorpus.v1")
def jackknifed_corpus(
    path: Path | None,
    dev: Path | None,
    base: str | None,
    cache: Path,
    folds: int = 3,
    translation: Setting = "machine",
    target_lang: str = "en",
    encoding: str | None = None,
) -> Corpus:
    if folds < 0 or folds == 1:
        raise BitrerankError(
            f"folds is 2 or more, or 0 if the base parser never saw this corpus, not {folds}."
        )
    plan = Jackknife(required(base, "base"), required(dev, "dev"), Path(cache), folds)
    return JackknifedCorpus(
        required(path, "train"), translation, target_lang, encoding=encoding, plan=plan
    )


@dataclass
class Jackknife:
    """Results are kept under `cache`, named by a digest of all that they depend on."""

    base: Path
    dev: Path
    cache: Path
    folds: int

    def parse(
        self, corpus: Corpus, docs: list[Doc], gold: list[Doc], gather: Gatherer
    ) -> list[Doc]:
        """The Docs with each fold's tags, and its candidates as given ones."""
        if len(docs) < self.folds:
            raise BitrerankError(f"{corpus.path}: {len(docs)} Docs are too few for the folds.")
        config = self._fold_config()
        dev = Corpus(self.dev, encoding=corpus.encoding).references(gather.nlp)
        inputs = [__version__, self.folds, config.to_str(interpolate=False)]
        inputs += [corpus.encoding] if corpus.encoding else []
        folder = self.cache / _digest(inputs, [corpus.path, self.dev, *self._files_read(config)])
        parsed = folder / f"candidates-{_digest([gather.source, gather.k], [])}.spacy"
        if not parsed.exists():
            folder.mkdir(parents=True, exist_ok=True)
            # Sentences of one article go into one fold, as dev articles are unseen too.
            bounds = [len(docs) * fold // self.folds for fold in range(self.folds + 1)]
            parts = list(map(slice, bounds, bounds[1:]))
            # A second run waits for the folds, and does not write over them.
            with FileLock(folder / "lock"):
                models = self._train(folder, config, gold, parts, dev)
            stored = DocBin(["TAG", "POS", "MORPH", "SENT_START"], store_user_data=True)
            for model, part in zip(models, parts, strict=True):
                for doc in _with_candidates(spacy.load(model), docs[part], gather):
                    stored.add(doc)
            with atomic_path(parsed) as draft:
                stored.to_disk(draft)
        return read_docbin(parsed, gather.nlp.vocab)

    def _fold_config(self) -> Config:
        """The base's own config, for as many passes over a smaller corpus."""
        folder = self.base
        if not (folder / "config.cfg").is_file():
            raise BitrerankError(
                f"{folder}: jackknifing trains the base pipeline again, so it needs its folder. If "
                "the base has not seen the training corpus, pass --corpora.train.folds 0."
            )
        config = load_config(folder / "config.cfg", interpolate=False)
        config["paths"].update(train=None, dev=None)
        training = config.interpolate()["training"]
        steps = training["max_steps"] * (self.folds - 1) // self.folds
        if steps:
            # The last step has to be one at which spaCy evaluates and saves.
            evaluations = max(1, steps // training["eval_frequency"])
            frequency = steps // evaluations
            config["training"].update(eval_frequency=frequency, max_steps=frequency * evaluations)
        for name in training["frozen_components"]:
            config["components"][name] = {"source": str(folder.resolve())}
        return config

    def _files_read(self, config: Config) -> list[Path]:
        """Frozen components, and any local vectors or encoder."""
        read = [self.base / name for name, own in config["components"].items() if "source" in own]
        for key, value in dict_to_dot(config.interpolate()).items():
            if key.endswith(_PRETRAINED) and value and isinstance(value, str):
                read.append(Path(value))
        return sorted({path for top in read for path in [top, *top.rglob("*")] if path.is_file()})

    def _train(
        self, folder: Path, config: Config, gold: list[Doc], parts: list[slice], dev: list[Doc]
    ) -> list[Path]:
        outputs = [folder / f"fold-{number}" for number in range(1, len(parts) + 1)]
        config.to_disk(folder / "config.cfg", interpolate=False)
        DocBin(docs=dev).to_disk(folder / "dev.spacy")
        unfinished = []
        for output, part in zip(outputs, parts, strict=True):
            if not (output / _DONE).exists():
                output.mkdir(exist_ok=True)
                DocBin(docs=gold[: part.start] + gold[part.stop :]).to_disk(output / "train.spacy")
                unfinished.append(output)
        # One more job than cores keeps them all busy to the end.
        with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
            device = get_torch_default_device()
            gpu_id = device.index if device.type == "cuda" else CPU
            list(pool.map(_train_fold, unfinished, repeat(gpu_id)))
        return [output / "model-best" for output in outputs]


@dataclass(kw_only=True)
class JackknifedCorpus(Corpus):
    plan: Jackknife

    def inputs(self, nlp: Language, references: list[Doc]) -> list[Doc]:
        docs = super().inputs(nlp, references)
        if reranker_names(nlp):
            _keep_translations(find_reranker(nlp).gather.translating, self.plan.cache)
        if not self.plan.folds:
            return docs
        gather = find_reranker(nlp).gather
        if self.translation in ("machine", "shuffled"):
            # Say so now, and not after the folds have been trained.
            gather.translating.require_system([token.text for token in docs[0]])
        return self.plan.parse(self, docs, references, gather)


def _keep_translations(translating: Translating, folder: Path) -> None:
    """For this run alone: a saved pipeline knows nothing of the folder."""
    if type(translating.translator) is SCFGTranslator:
        translating.translator = KeptTranslator(translating.translator, folder)
    for part in translating.translator, translating.aligner:
        if isinstance(part, NeuralTranslator | EncoderAligner):
            part.cache.keep_in(folder)


def _digest(values: Sequence[object], files: Sequence[Path]) -> str:
    digest = hashlib.sha256(repr(values).encode())
    for path in files:
        digest.update(digest_of(path))
    return digest.hexdigest()[:16]


def _train_fold(output: Path, gpu_id: int) -> None:
    command = [sys.executable, "-u", "-m", "spacy", "train", output.parent / "config.cfg"]
    command += ["--output", output, "--paths.train", output / "train.spacy"]
    command += ["--paths.dev", output.parent / "dev.spacy", "--gpu-id", gpu_id]
    with subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        for line in process.stdout or ():
            if line.strip():
                print(f"[{output.name}] {line}", end="", file=sys.stderr)
    if process.returncode:
        raise BitrerankError(
            f"Training the base parser for {output} failed, as shown above. If the base has not "
            "seen the training corpus, no folds are needed: pass --corpora.train.folds 0."
        )
    (output / _DONE).touch()


def _with_candidates(base: Language, docs: Sequence[Doc], gather: Gatherer) -> Iterator[Doc]:
    own = ((Doc(base.vocab).from_bytes(doc.to_bytes()), None) for doc in docs)
    parsed = (doc for doc, _ in in_batches(base, own))
    for batch in minibatch(tqdm(parsed, "candidates", len(docs), mininterval=5), _DOCS_AT_ONCE):
        sentences = [sentence_words(doc) for doc in batch]
        found = gather.source(base, base.pipe_names, batch, sentences, gather.k)
        for each, candidates in zip(readings(batch, sentences), found, strict=True):
            records.write(records.GIVEN, each.tokens, {"candidates": candidates})
        yield from batch
