"""The inputs that are timed, cut to size from a local copy of the corpora.

Each kind of input writes files of fixed names to a folder, and returns their source words.
"""

import json
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from filelock import FileLock
from timing import BITRERANK, timed

from spacy_bitrerank.files import read_lines, write_text

#: Nothing bundled was trained or tuned on it.
CHINESE = "bitext/zh-en/newstest2018.{}.gz"
FRENCH = "bitext/fr-en/europarl-10k.{}.gz"
TREE_PAIRS = "tree-pairs/fr-en/test-fren-{}.txt"
GSD_TRAIN = "treebanks/UD_Chinese-GSD/zh_gsd-ud-train.conllu"
GSDSIMP_TEST = "treebanks/UD_Chinese-GSDSimp/zh_gsdsimp-ud-test.conllu"
PUD = "treebanks/UD_Chinese-PUD/zh_pud-ud-test.conllu"
EWT_TRAIN = "treebanks/UD_English-EWT/en_ewt-ud-train.conllu"
JOSHUA_SYSTEMS = "grammars/joshua-bn-en"
TREES = ["--source-trees", "source", "--target-trees", "target", "--alignments", "links"]
USUAL_TREE_PAIRS = 3000
_LEAF = re.compile(r" ([^ ()]+)\)")
_LONG_LEAF = re.compile(r" ([^ ()]{5,})\)")


@dataclass(frozen=True)
class Inputs:
    data: Path
    #: What is made is kept here, so that every system and every later run has the same.
    folder: Path
    scale: float = 1.0

    def sizes(self, usual: int) -> tuple[int, int, int]:
        usual = max(2, round(usual * self.scale))
        return 1, usual, 10 * usual

    def made(self, kind: "Kind", size: int) -> tuple[Path, int]:
        """The folder that has an input, and its words."""
        folder = self.folder / f"{kind.__name__}-{size}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (words := folder / "words").exists():
                write_lines(words, [kind(self, size, folder)])
        return folder, int(words.read_text())

    def sentences(self) -> list[tuple[str, str, int]]:
        """Distinct Chinese lines in a fixed shuffle, each with its English and its word count."""
        folder, _ = self.made(_counted, 0)
        return [json.loads(line) for line in read_lines(folder / "sentences")]


Kind = Callable[[Inputs, int, Path], int]


def write_lines(path: Path, lines: Iterable[object]) -> None:
    with write_text(path) as out:
        out.writelines(f"{line}\n" for line in lines)


def first(items: Iterable, size: int) -> list:
    if len(some := list(islice(items, size))) < size:
        raise ValueError(f"A corpus has {len(some):,} of the {size:,} sentences. Lower --scale.")
    return some


def words_in(lines: Iterable[str]) -> int:
    return sum(len(line.split()) for line in lines)


def _counted(inputs: Inputs, _: int, folder: Path) -> int:
    from spacy_bitrerank.workflows.trees import find_pipeline
    from spacy_bitrerank.workflows.words import words_of

    sides = (read_lines(inputs.data / CHINESE.format(lang)) for lang in ("zh", "en"))
    english = dict(zip(*sides, strict=True))
    lines = random.Random(0).sample(list(english), len(english))
    words = [len(each) for each in words_of(find_pipeline("zh-sm"), lines)]
    rows = zip(lines, map(english.get, lines), words, strict=True)
    write_lines(folder / "sentences", map(json.dumps, rows))
    return sum(words)


def chinese(inputs: Inputs, size: int, folder: Path) -> int:
    source, target, words = zip(*first(inputs.sentences(), size), strict=True)
    write_lines(folder / "source", source)
    write_lines(folder / "target", target)
    return sum(words)


def french(inputs: Inputs, size: int, folder: Path) -> int:
    for name, lang in ("source", "fr"), ("target", "en"):
        write_lines(folder / name, first(read_lines(inputs.data / FRENCH.format(lang)), size))
    return words_in(read_lines(folder / "source"))


def translations(inputs: Inputs, size: int, folder: Path) -> int:
    """References, and as a system's output the same with their words a little out of order."""
    lines, rng = [english for _, english, _ in first(inputs.sentences(), size)], random.Random(0)

    def disordered(line: str) -> str:
        words = sorted(enumerate(line.split()), key=lambda each: rng.gauss(each[0], 1))
        return " ".join(word for _, word in words)

    write_lines(folder / "target", lines)
    write_lines(folder / "translations", map(disordered, lines))
    return words_in(lines)


def _treebank(path: Path, size: int, output: Path) -> int:
    sentences = path.read_text("utf-8").strip().split("\n\n")
    random.Random(0).shuffle(sentences)
    write_lines(output, (f"{each}\n" for each in first(sentences, size)))
    return len(re.findall(r"^\d+\t", output.read_text("utf-8"), re.M))


def pud(inputs: Inputs, size: int, folder: Path) -> int:
    return _treebank(inputs.data / PUD, size, folder / "trees.conllu")


def ewt(inputs: Inputs, size: int, folder: Path) -> int:
    return _treebank(inputs.data / EWT_TRAIN, size, folder / "trees.conllu")


def gsd(inputs: Inputs, size: int, folder: Path) -> int:
    _treebank(inputs.data / PUD, 5, folder / "dev.conllu")
    return _treebank(inputs.data / GSD_TRAIN, size, folder / "trees.conllu")


def write_tree_pairs(rows: Iterable[Sequence[str]], size: int, folder: Path) -> None:
    """Write the first pairs that have trees and links, which the peers need."""
    usable = (row for row in rows if all(row) and "(())" not in row)
    columns = zip(*islice(usable, size), strict=True)
    for name, lines in zip(("source", "target", "links"), columns, strict=True):
        write_lines(folder / name, lines)
        if name != "links":
            write_lines(folder / f"{name}.txt", (" ".join(_LEAF.findall(line)) for line in lines))


def tree_pairs(inputs: Inputs, size: int, folder: Path) -> int:
    """There are only 1,000, so each further copy has its long words renamed."""
    names = "src-trees", "tgt-trees", "word-aligns"
    sides = (read_lines(inputs.data / TREE_PAIRS.format(name)) for name in names)
    rows = list(zip(*sides, strict=True))
    copies = (
        [_LONG_LEAF.sub(rf" \1_{copy})", line) for line in row] for copy in count() for row in rows
    )
    write_tree_pairs(copies, size, folder)
    return words_in(read_lines(folder / "source.txt"))


def grammar(inputs: Inputs, size: int, folder: Path) -> int:
    words = tree_pairs(inputs, size, folder)
    timed([*BITRERANK, "grammar", "extract", *TREES, "-o", "grammar"], folder)
    return words


def exported(inputs: Inputs, size: int, folder: Path) -> int:
    source, words = inputs.made(grammar, size)
    export = ["grammar", "export", str(source / "grammar"), "--format", "joshua", "-o", "rules"]
    timed([*BITRERANK, *export], folder)
    return words


def filtering(inputs: Inputs, size: int, folder: Path) -> int:
    """A test set of this size, and a grammar that stays the same."""
    source, _ = inputs.made(grammar, inputs.sizes(1000)[1])
    (folder / "grammar").unlink(missing_ok=True)
    (folder / "grammar").symlink_to(source / "grammar")
    return tree_pairs(inputs, size, folder)
