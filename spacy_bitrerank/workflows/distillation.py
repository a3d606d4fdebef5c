"""Open Chinese text for a large pipeline to label, and a small one's corpora from the result."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random

import typer

from ..errors import report_without_traceback
from ..files import atomic_folder, write_text
from ..pipeline.conllu import read_conllu
from .corpora import (
    TREEBANKS,
    clean_pairs,
    dev_start,
    fingerprint,
    sample,
    write_treebank,
)
from .sources import Corpora, find_corpora

#: Wikipedia, as the treebank is. Each is left out if it is not at hand.
PASSAGES = ("drcd-dev", "drcd-test", "cmrc2018-dev", "cmrc2018-trial")
#: The most lines to take of each.
BITEXTS = {
    "flores200-devtest": None,
    "ntrex": None,
    "tico19": 700,
    "mlqe-pe": 4000,
    "tatoeba": 5000,
}
#: Wikipedia is edited, so a held-out sentence may be there in other words. This many shared
#: characters in a row cost a whole paragraph.
RUN = 10
_MOST_WORDS = 80
#: How often the treebank comes among the model-labelled sentences.
_GOLD_COPIES = 2
#: The reranker learns from sentences that its base parser has not seen: one in this many.
_UNSEEN = 8

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def unseen(paragraphs: Iterable[str], held_out: Iterable[str]) -> Iterator[str]:
    """Each paragraph once, unless it has a part of a held-out sentence."""
    reserved = set(chain.from_iterable(map(_runs, held_out)))
    return (each for each in dict.fromkeys(paragraphs) if reserved.isdisjoint(_runs(each)))


def _runs(text: str) -> list[str]:
    letters = fingerprint(text)
    return [letters[start : start + RUN] for start in range(max(len(letters) - RUN, 0) + 1)]


def open_text(corpora: Corpora) -> Iterator[str]:
    for name in PASSAGES:
        found = corpora.optional(partial(Corpora.passages, name=name))
        if found is None:
            print(f"Left out for lack of the file: {name}. See docs/data.md.")
        yield from (" ".join(each.split()) for each in found or ())
    for name, most in BITEXTS.items():
        pairs = clean_pairs(corpora, name)
        kept = pairs[: dev_start(name, pairs)]
        yield from (pair.source for pair in sample([kept], most))


@app.command()
def text(output: Path) -> None:
    """Write the text, a paragraph a line, with no part of a dev or test sentence."""
    corpora = find_corpora()
    names = (name for split, name in TREEBANKS.items() if split != "train")
    held_out = (each.text for name in names for each in read_conllu(corpora.treebank(name)))
    with write_text(output) as file:
        file.writelines(f"{line}\n" for line in unseen(open_text(corpora), held_out))


@app.command()
def divide(labelled: Path, gold: Path, output: Path) -> None:
    """Write OUTPUT/base.conllu and OUTPUT/reranker.conllu, which share no sentence."""
    trees = {fingerprint(each.text): each for each in read_conllu(labelled)}
    treebank = list(read_conllu(gold))
    known = {fingerprint(each.text) for each in treebank}
    silver = [s for key, s in trees.items() if key not in known and len(s.words) <= _MOST_WORDS]
    Random(0).shuffle(silver)
    cut = len(silver) // _UNSEEN
    with atomic_folder(output, marker="base.conllu") as folder:
        write_treebank(silver[cut:] + treebank * _GOLD_COPIES, folder / "base.conllu")
        write_treebank(silver[:cut], folder / "reranker.conllu")


if __name__ == "__main__":
    report_without_traceback()
    app()
