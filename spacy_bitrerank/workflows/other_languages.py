"""The data and the tables of the `english` and `czech` workflows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import typer
from spacy.language import Language

from .. import load
from ..errors import report_without_traceback
from ..files import atomic_folder, write_text
from ..pipeline.conllu import Sentence, read_conllu
from ..pipeline.convert import words_doc
from ..pipeline.evaluation import bootstrap, evaluate
from ..pipeline.running import in_batches
from .sources import Corpora, find_corpora
from .tables import markdown

STEMS = {"english": "UD_English-EWT/en_ewt-ud", "czech": "UD_Czech-CLTT/cs_cltt-ud"}
SPLITS = ("train", "dev", "test")
#: Corpora are dealt out in runs of sentences, so that each part has every genre but few documents
#: are in two parts.
_RUN = 50

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def deal(sentences: Sequence[Sentence], one_in: int) -> tuple[list[Sentence], list[Sentence]]:
    """One run in every `one_in`, and the rest."""
    parts: tuple[list[Sentence], list[Sentence]] = [], []
    for number, sentence in enumerate(sentences):
        parts[number // _RUN % one_in != one_in - 1].append(sentence)
    return parts


def divide(corpora: Corpora, language: str) -> dict[str, list[Sentence]]:
    """The reranker learns from sentences that the base has not, so no folds are needed."""
    paths = (corpora.treebank(f"{STEMS[language]}-{split}.conllu") for split in SPLITS)
    train, dev, test = (list(read_conllu(path)) for path in paths)
    if language == "english":
        (reranker, base), dev = deal(train, 6), deal(dev, 4)[0]
    else:
        # Its 467 training sentences are too few to share.
        base, (dev, reranker) = train, deal(dev, 3)
    return {"base": base, "reranker": reranker, "dev": dev, "test": test}


@app.command()
def prepare(language: Literal["english", "czech"], output: Path) -> None:
    """Write base.conllu, reranker.conllu, dev.conllu and test.conllu to OUTPUT."""
    with atomic_folder(output, marker="base.conllu") as folder:
        for name, sentences in divide(find_corpora(), language).items():
            with write_text(folder / f"{name}.conllu") as out:
                out.writelines(sentence.format() for sentence in sentences)
            print(
                f"{name}: {len(sentences)} sentences, {sum(len(s.lines) for s in sentences)} words"
            )


@dataclass
class Share:
    """How many things in each sentence are right, and out of how many."""

    right: np.ndarray
    total: np.ndarray

    def __sub__(self, other: "Share") -> "Share":
        return Share(self.right - other.right, self.total)

    def __format__(self, style: str) -> str:
        """A percentage with its 95% interval, by the bootstrap over sentences."""
        low, high = 100 * bootstrap(self.right, self.total)
        share = 100 * self.right.sum() / max(1, self.total.sum())
        return f"{share:{style}} ({low:{style}}, {high:{style}})"


def non_projective(heads: Sequence[int]) -> list[int]:
    """The words whose arc passes over a word that is not below their head."""

    def line(word: int) -> Iterator[int]:
        while heads[word] != word:
            yield (word := heads[word])

    above = [set(line(word)) for word in range(len(heads))]
    return [
        word
        for word, head in enumerate(heads)
        if any(head not in above[other] for other in range(min(word, head) + 1, max(word, head)))
    ]


def _crossing_arcs(nlp: Language, path: Path) -> dict[str, Share]:
    counts = []
    docs = ((words_doc(nlp.vocab, [each]), each.tree()[0]) for each in read_conllu(path))
    for doc, gold in in_batches(nlp, docs):
        heads = [token.head.i for token in doc]
        hits = [heads[word] == gold[word] for word in non_projective(gold)]
        counts.append([sum(hits), len(hits), len(non_projective(heads)), len(heads)])
    found, wanted, made, words = np.transpose(counts)
    return {"recall": Share(found, wanted), "crossing": Share(made, words)}


def attachment(right: np.ndarray, lengths: np.ndarray) -> dict[str, Share]:
    return {"UAS": Share(right[:, 0], lengths), "LAS": Share(right[:, 1], lengths)}


def table(rows: dict[str, dict[str, Share]], differences: Sequence[tuple[str, str]]) -> str:
    columns = list(next(iter(rows.values())))
    cells = {name: {c: f"{s:.2f}" for c, s in row.items()} for name, row in rows.items()}
    for ours, theirs in differences:
        cells[f"{ours} − {theirs}"] = {
            column: f"{share - rows[theirs][column]:+.2f}" for column, share in rows[ours].items()
        }
    lines = [[name, *(row.get(column, "") for column in columns)] for name, row in cells.items()]
    return markdown(["trees", *columns], lines)


def report(text: str, output: Path) -> None:
    with write_text(output) as out:
        out.write(text)
    print(text)


@app.command()
def english(training: Path, gold: Path, output: Path) -> None:
    """Score the reranker with machine French and its two controls, each in its own setting."""
    rows = {}
    for setting in "none", "shuffled", "machine":
        found = evaluate(load(training / setting / "model-best"), gold, translation=setting)
        for name, system in {"base": "base", setting: "reranked"}.items():
            rows[name] = attachment(found.right[system], found.lengths)
    differences = [(name, "base") for name in rows if name != "base"]
    report(table(rows, [*differences, ("machine", "none"), ("machine", "shuffled")]), output)


@app.command()
def czech(training: Path, gold: Path, output: Path) -> None:
    """Score both parsers and the reranker, on all arcs and on the non-projective ones."""
    rows = {}
    for name in "projective", "non-projective", "reranked":
        nlp = load(training / name / "model-best")
        found = evaluate(nlp, gold)
        rows[name] = attachment(found.right["reranked"], found.lengths) | _crossing_arcs(nlp, gold)
    differences = [("non-projective", "projective"), ("reranked", "non-projective")]
    report(table(rows, [*differences, ("reranked", "projective")]), output)


if __name__ == "__main__":
    report_without_traceback()
    app()
