"""The raw text of the two translation benchmarks, with no held-out sentence left in training."""

from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ..errors import report_without_traceback
from ..files import atomic_folder
from ..pipeline.conllu import read_conllu
from .cleaning import Pair, squeeze
from .corpora import (
    BITEXTS,
    NEWS_SETS,
    PAIRS_PER_SENTENCE,
    TREEBANKS,
    Sieve,
    Tally,
    clean_pairs,
    format_tally,
    sample,
    texts_of,
    write_bitext,
)
from .restoring import restore_europarl, restore_hansards, unify_french
from .sources import Corpora, find_corpora

TRAIN = {
    "fr": ("hansards", "tatoeba", "europarl-10k"),
    "zh": (*BITEXTS, "newscomm", "newstest2018", "newstest2019-zhen", "newstest2020-enzh"),
}
HELD_OUT = {
    "fr": {"dev": "newstest2008", "test2009": "newstest2009", "test2010": "newstest2010"},
    "zh": NEWS_SETS,
}
HELD_OUT_TREEBANKS = [
    *(name for split, name in TREEBANKS.items() if split != "train"),
    *(f"UD_English-EWT/en_ewt-ud-{split}.conllu" for split in ("dev", "test")),
    *(f"UD_French-Sequoia/fr_sequoia-ud-{split}.conllu" for split in ("dev", "test")),
    "UD_French-PUD/fr_pud-ud-test.conllu",
]


class Direction(StrEnum):
    FRENCH = "fr-en"
    CHINESE = "zh-en"


def prepare(
    corpora: Corpora, lang: str, output: Path, limit: int | None = None, every: int = 1
) -> Tally:
    """Write the training text and each held-out set, which loses no line but to `limit`."""
    sieve = Sieve()
    for name in HELD_OUT_TREEBANKS:
        sieve.reserve(map(unify_french, texts_of(read_conllu(corpora.treebank(name)))))
    held_out = {split: _read(corpora, name, lang) for split, name in HELD_OUT[lang].items()}
    sieve.reserve(side for pairs in held_out.values() for pair in pairs for side in pair)

    share = None if limit is None else limit * PAIRS_PER_SENTENCE // len(TRAIN[lang])
    train = {name: list(sample([_read(corpora, name, lang)], share)) for name in TRAIN[lang]}
    if lang == "fr":
        train["hansards"] = restore_hansards(train["hansards"])
        train["europarl-10k"] = restore_europarl(train["europarl-10k"], train["hansards"])

    with atomic_folder(output, marker=f"train.{lang}") as folder:
        kept = (pair for name, pairs in train.items() for pair in sieve.select(name, pairs))
        write_bitext(islice(kept, 0, None, every), folder / "train", lang)
        for split, pairs in held_out.items():
            write_bitext(sample([pairs], limit), folder / split, lang)
    return sieve.tally


def _read(corpora: Corpora, name: str, lang: str) -> list[Pair]:
    if lang == "zh":
        return clean_pairs(corpora, name)
    return [squeeze(Pair(unify_french(fr), en)) for fr, en in corpora.bitext(name, lang)]


def main(
    direction: Direction,
    output: Path,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="Keep N pairs of each held-out set and up to 10 N for training."),
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Keep one training pair in N.")] = 1,
) -> None:
    """Prepare a benchmark from the corpora in BITRERANK_DATA, or else in assets/."""
    print(
        format_tally(
            prepare(find_corpora(), direction.value.removesuffix("-en"), output, limit, every)
        )
    )


if __name__ == "__main__":
    report_without_traceback()
    typer.run(main)
