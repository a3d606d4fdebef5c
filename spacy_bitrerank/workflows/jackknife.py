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
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.util import load_config, minibatch, registry
from thinc.api import Config
from tqdm import tqdm

from .. import __version__
from ..errors import BitrerankError
from ..files import atomic_path
from ..pipeline import records
from ..pipeline.controls import Setting
from ..pipeline.corpus import Corpus, required
from ..pipeline.evidence import Gatherer, readings
from ..pipeline.loading import find_reranker
from ..pipeline.running import in_batches
from ..pipeline.sentences import sentence_words

_DONE = "done"
_DOCS_AT_ONCE = 64


@registry.readers("spacy_bitrerank.JackknifedCorpus.v1")
def jackknifed_corpus(
    path: Path | None,
    dev: Path | None,
    base: str | None,
    cache: Path,
    folds: int = 3,
    translation: Setting = "machine",
    target_lang: str = "en",
) -> Corpus:
    if folds < 0 or folds == 1:
        raise BitrerankError(
            f"folds is 2 or more, or 0 if the base parser never saw this corpus, not {folds}."
        )
    plan = Jackknife(required(base, "base"), required(dev, "dev"), Path(cache), folds)
    return JackknifedCorpus(required(path, "train"), translation, target_lang, plan=plan)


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
        config, dev = self._fold_config(), Corpus(self.dev).references(gather.nlp)
        inputs = [__version__, self.folds, config.to_str(interpolate=False)]
        folder = self.cache / _digest(inputs, [corpus.path, self.dev, *self._frozen_files(config)])
        parsed = folder / f"candidates-{_digest([gather.source, gather.k], [])}.spacy"
        if not parsed.exists():
            # Sentences of one article go into one fold, as dev articles are unseen too.
            bounds = [len(docs) * fold // self.folds for fold in range(self.folds + 1)]
            parts = list(map(slice, bounds, bounds[1:]))
            models = self._train(folder, config, gold, parts, dev)
            stored = DocBin(["TAG", "POS", "MORPH", "SENT_START"], store_user_data=True)
            for model, part in zip(models, parts, strict=True):
                for doc in _with_candidates(spacy.load(model), docs[part], gather):
                    stored.add(doc)
            with atomic_path(parsed) as draft:
                stored.to_disk(draft)
        return list(DocBin().from_disk(parsed).get_docs(gather.nlp.vocab))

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

    def _frozen_files(self, config: Config) -> list[Path]:
        frozen = [self.base / name for name, own in config["components"].items() if "source" in own]
        return sorted(path for folder in frozen for path in folder.rglob("*") if path.is_file())

    def _train(
        self, folder: Path, config: Config, gold: list[Doc], parts: list[slice], dev: list[Doc]
    ) -> list[Path]:
        outputs = [folder / f"fold-{number}" for number in range(1, len(parts) + 1)]
        folder.mkdir(parents=True, exist_ok=True)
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
            list(pool.map(_train_fold, unfinished))
        return [output / "model-best" for output in outputs]


@dataclass(kw_only=True)
class JackknifedCorpus(Corpus):
    plan: Jackknife

    def inputs(self, nlp: Language, references: list[Doc]) -> list[Doc]:
        docs = super().inputs(nlp, references)
        if not self.plan.folds:
            return docs
        gather = find_reranker(nlp).gather
        if self.translation in ("machine", "shuffled"):
            # Say so now, and not after the folds have been trained.
            gather.translating.require_system([token.text for token in docs[0]])
        return self.plan.parse(self, docs, references, gather)


def _digest(values: Sequence[object], files: Sequence[Path]) -> str:
    digest = hashlib.sha256(repr(values).encode())
    for path in files:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def _train_fold(output: Path) -> None:
    command = [sys.executable, "-u", "-m", "spacy", "train", output.parent / "config.cfg"]
    command += ["--output", output, "--paths.train", output / "train.spacy"]
    command += ["--paths.dev", output.parent / "dev.spacy"]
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
