"""Preparing the treebanks and the bitext, with no held-out sentence left in training data."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from .. import languages
from ..errors import BitrerankError
from ..files import atomic_folder, write_text
from ..pipeline.conllu import Sentence, read_conllu
from .cleaning import (
    Pair,
    chinese_sentences,
    detokenize,
    english_sentences,
    split_sentences,
    squeeze,
    strip_markup,
)
from .sources import Corpora, find_corpora

TREEBANKS = {
    "train": "UD_Chinese-GSD/zh_gsd-ud-train.conllu",
    "dev": "UD_Chinese-GSDSimp/zh_gsdsimp-ud-dev.conllu",
    "test": "UD_Chinese-GSDSimp/zh_gsdsimp-ud-test.conllu",
    "dev-traditional": "UD_Chinese-GSD/zh_gsd-ud-dev.conllu",
    "test-traditional": "UD_Chinese-GSD/zh_gsd-ud-test.conllu",
    "pud": "UD_Chinese-PUD/zh_pud-ud-test.conllu",
}
BITEXTS = ("flores200-devtest", "mlqe-pe", "ntrex", "pydocs", "tatoeba", "tico19")
# Optional, and only for the bundled translator, so that experiments do not depend on them.
MORE_BITEXTS = ("flores200-dev", "ntrex-hant", "tico19-all", "xquad")
ENGLISH_TEXTS = ("ewt", "nllb-seed", "onestop", "sotu")
NEWS_SETS = {"dev": "newsdev2017", "test2017": "newstest2017", "test2020": "newstest2020-zhen"}
# The share of a corpus, at its end, that is held out. Both cuts fall between two documents.
DEV_SHARES = {"flores200-devtest": 0.25, "ntrex": 0.1267}
PAIRS_PER_SENTENCE = 10
OUTCOMES = ("kept", "held out", "overlap", "duplicate", "empty")

#: For each corpus, how many of its sentences or pairs met each of `OUTCOMES`.
#: An optional corpus that was not found has no counts.
Tally = dict[str, Counter[str]]
T = TypeVar("T")


class Sieve:
    """Lets each pair through once, unless a side of it is reserved or has no words."""

    def __init__(self) -> None:
        self.tally: Tally = {}
        self._reserved: set[str] = set()
        self._seen: set[tuple[str, ...]] = set()

    def reserve(self, texts: Iterable[str]) -> None:
        self._reserved.update(map(fingerprint, texts))

    def admits(self, name: str, sides: tuple[str, ...], outcome: str = "kept") -> bool:
        fault = self._fault(sides)
        self.tally.setdefault(name, Counter())[fault or outcome] += 1
        if not fault:
            self._seen.add(sides)
        return not fault

    def select(self, name: str, pairs: Iterable[Pair], outcome: str = "kept") -> list[Pair]:
        return [pair for pair in pairs if self.admits(name, pair, outcome)]

    def _fault(self, sides: tuple[str, ...]) -> str | None:
        fingerprints = set(map(fingerprint, sides))
        if "" in fingerprints:
            return "empty"
        if fingerprints & self._reserved:
            return "overlap"
        return "duplicate" if sides in self._seen else None


def prepare(corpora: Corpora, output: Path, limit: int | None = None) -> Tally:
    """Write `treebank/` and `bitext/`. What is dropped does not depend on `limit`."""
    treebanks = {
        split: list(read_conllu(corpora.treebank(name))) for split, name in TREEBANKS.items()
    }
    train = treebanks.pop("train")
    sieve = Sieve()
    sieve.reserve(texts_of(chain.from_iterable(treebanks.values())))
    kept = [sentence for sentence in train if sieve.admits("GSD train", (sentence.text,))]
    bitexts, dev = _select_pairs(corpora, sieve)
    more, english = _select_additions(corpora, sieve)

    # Each is replaced by itself, since later steps may keep their own files in `output`.
    with (
        atomic_folder(output / "treebank", marker="train.conllu") as treebank_folder,
        atomic_folder(output / "bitext", marker="train.zh") as bitext_folder,
    ):
        for split, sentences in {"train": kept, **treebanks}.items():
            write_treebank(sentences[:limit], treebank_folder / f"{split}.conllu")
        pair_limit = None if limit is None else limit * PAIRS_PER_SENTENCE
        write_bitext(sample(bitexts, pair_limit), bitext_folder / "train")
        write_bitext(sample(dev, limit), bitext_folder / "dev")
        write_bitext(sample([*bitexts, *more], pair_limit), bitext_folder / "open")
        with write_text(bitext_folder / "lm.en") as text:
            text.writelines(f"{sentence}\n" for sentence in sample(english, pair_limit))
    return sieve.tally


def fingerprint(text: str) -> str:
    """What remains of a sentence without script, case, spaces and punctuation."""
    return "".join(filter(str.isalnum, languages.get("zh").normalize(text)))


def texts_of(sentences: Iterable[Sentence]) -> Iterator[str]:
    for sentence in sentences:
        yield from (sentence.text, sentence.comment("text_en") or "")


def clean_pairs(corpora: Corpora, name: str) -> list[Pair]:
    clean = {"mlqe-pe": detokenize, "pydocs": strip_markup, "xquad": detokenize}.get(name, squeeze)
    pairs = map(clean, corpora.bitext(name))
    has_paragraphs = name in ("pydocs", "xquad")
    return list(chain.from_iterable(map(split_sentences, pairs)) if has_paragraphs else pairs)


def dev_start(name: str, pairs: Sequence[Pair]) -> int:
    """How many pairs of a corpus come before its held-out ones."""
    return round(len(pairs) * (1 - DEV_SHARES.get(name, 0)))


def _english(corpora: Corpora, name: str) -> list[str]:
    if name == "ewt":
        path = corpora.treebank("UD_English-EWT/en_ewt-ud-train.conllu")
        return [sentence.text for sentence in read_conllu(path)]
    return [sentence for line in corpora.english(name) for sentence in english_sentences(line)]


def _select_pairs(corpora: Corpora, sieve: Sieve) -> tuple[list[list[Pair]], list[list[Pair]]]:
    """The training pairs and the dev pairs of each corpus."""
    bitexts = {name: clean_pairs(corpora, name) for name in BITEXTS}
    dev = []
    for name in DEV_SHARES:
        cut = dev_start(name, bitexts[name])
        dev.append(sieve.select(name, bitexts[name][cut:], "held out"))
        del bitexts[name][cut:]
    sieve.reserve(side for pairs in dev for pair in pairs for side in pair)
    return [sieve.select(name, pairs) for name, pairs in bitexts.items()], dev


def _select_additions(corpora: Corpora, sieve: Sieve) -> tuple[list[list[Pair]], list[list[str]]]:
    """The further pairs and English sentences that are at hand, less any of the WMT sets."""

    def at_hand(read: Callable[..., list[T]], name: str, label: str = "") -> list[T]:
        found = corpora.optional(partial(read, name=name))
        if found is None:
            sieve.tally[label + name] = Counter()
        return found or []

    for name in NEWS_SETS.values():
        for zh, en in at_hand(clean_pairs, name, "the check against "):
            sieve.reserve([zh, en, *chinese_sentences(zh), *english_sentences(en)])
    more = [sieve.select(name, at_hand(clean_pairs, name)) for name in MORE_BITEXTS]
    english = [
        [sentence for sentence in at_hand(_english, name) if sieve.admits(name, (sentence,))]
        for name in ENGLISH_TEXTS
    ]
    return more, english


def sample(groups: Sequence[Sequence[T]], limit: int | None) -> Iterator[T]:
    """Up to `limit` items: an equal share from each group, evenly spaced within it."""
    for group in groups:
        size = len(group) if limit is None else min(len(group), max(1, limit // len(groups)))
        yield from (group[index * len(group) // size] for index in range(size))


def write_treebank(sentences: Iterable[Sentence], path: Path) -> None:
    with write_text(path) as output:
        output.writelines(sentence.format() for sentence in sentences)


def write_bitext(pairs: Iterable[Pair], stem: Path, lang: str = "zh") -> None:
    with (
        write_text(stem.with_suffix(f".{lang}")) as source,
        write_text(stem.with_suffix(".en")) as en,
    ):
        for pair in pairs:
            print(pair.source, file=source)
            print(pair.en, file=en)


def format_tally(tally: Mapping[str, Counter[str]]) -> str:
    rows = [("corpus", list(OUTCOMES))]
    rows += [
        (name, [str(counts[key]) for key in OUTCOMES]) for name, counts in tally.items() if counts
    ]
    lines = [f"{name:<18}" + "".join(f"{n:>11}" for n in cells) for name, cells in rows]
    if missing := [name for name, counts in tally.items() if not counts]:
        lines.append(f"Left out for lack of the files: {', '.join(missing)}. See docs/data.md.")
    return "\n".join(lines)


def main(
    output_dir: Path,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="Keep N sentences of each treebank file and 10 N training pairs."),
    ] = None,
) -> None:
    """Prepare the corpora in BITRERANK_DATA, or else in assets/, for training."""
    try:
        print(format_tally(prepare(find_corpora(), output_dir, limit)))
    except (BitrerankError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
