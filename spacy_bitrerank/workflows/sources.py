"""Finding and reading the corpora: the downloads, or a local copy that BITRERANK_DATA names."""

import hashlib
import json
import os
import tarfile
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import polib
import regex

from ..errors import BitrerankError
from ..files import read_lines
from .cleaning import Pair

DATA_VARIABLE = "BITRERANK_DATA"
ASSETS = Path("assets")
# SHA-256 of the files that are read from a repository's archive, joined in order of path. The
# archive itself has no lasting checksum, as GitHub compresses it anew on request.
CHECKSUMS = {
    "hansards": "323511507c535574d526c93a231908eb9d44469287b23a9cc67c6d5910ba3b03",
    "onestop": "06afa9b23cb1bc57ed1899f6568092309d58317c56ccc7d12f4e75d9bcc9c30f",
    "pydocs": "1ce1817317fdca3597d8e529778083619ff8927a16b76a70ad27387d8d873d8c",
    "sotu": "7d78acd49ccfe09d7f3b8305a6834c3f64568b78b36cb5847707f620e94a9b09",
}
_TATOEBA = {"fr": ("tatoeba-fr.zip", "fra-eng/fra.txt"), "zh": ("tatoeba.zip", "cmn-eng/cmn.txt")}
# OneStopEnglish's unsimplified articles, and the addresses since 1900.
_TEXT_MEMBERS = {"onestop": "Adv-Txt/*.txt", "sotu": "data/[12][09]??_*.txt"}
_MLQE_MEMBERS = {"train": "train", "dev": "dev", "test": "test20"}
_DAMAGE = (
    EOFError,
    ValueError,
    ElementTree.ParseError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
_HAN = regex.compile(r"\p{Han}")

T = TypeVar("T")


class MissingCorpus(BitrerankError):
    pass


class Corpora(ABC):
    """A folder of corpora. Either kind gives the same treebanks and the same pairs."""

    def __init__(self, root: Path, fallback: "Corpora | None" = None) -> None:
        self.root = root
        self.fallback = fallback

    def optional(self, read: "Callable[[Corpora], T]") -> T | None:
        """What `read` gets from this folder or else from its fallback, if either has it."""
        try:
            return read(self)
        except MissingCorpus:
            return self.fallback.optional(read) if self.fallback else None

    def treebank(self, name: str) -> Path:
        return self._find(f"treebanks/{name}")

    def passages(self, name: str) -> list[str]:
        """The paragraphs of a question-answering corpus in SQuAD's format."""
        return [each["context"] for each in _squad_paragraphs(self._find(f"text/{name}.json"))]

    @abstractmethod
    def bitext(self, name: str, lang: str = "zh") -> list[Pair]:
        """The pairs of one corpus of `lang` and English, in their own order and not yet cleaned."""

    @abstractmethod
    def english(self, name: str) -> list[str]:
        """The paragraphs of a monolingual corpus."""

    def _find(self, name: str) -> Path:
        path = self.root / name
        if not path.exists():
            raise MissingCorpus(
                f"{path}: this corpus is missing. Run `spacy project assets` with {DATA_VARIABLE} "
                "unset to download the corpora (with --extra for the translation benchmarks), "
                f"or set {DATA_VARIABLE} to a complete local copy."
            )
        return path


class LocalCopy(Corpora):
    """Every bitext as two gzipped files of lines."""

    def bitext(self, name: str, lang: str = "zh") -> list[Pair]:
        return _read_parallel(
            *(self._find(f"bitext/{lang}-en/{name}.{s}.gz") for s in (lang, "en"))
        )

    def english(self, name: str) -> list[str]:
        return list(read_lines(self._find(f"text/{name}.en.gz")))


class Downloads(Corpora):
    """The assets of project.yml, each in the format of its publisher."""

    def __init__(self, root: Path, checksums: Mapping[str, str] = CHECKSUMS) -> None:
        super().__init__(root)
        self.checksums = checksums

    def bitext(self, name: str, lang: str = "zh") -> list[Pair]:
        readers: dict[str, Callable[[], Iterator[Pair]]] = {
            "hansards": self._hansards,
            "mlqe-pe": self._mlqe,
            "newscomm": self._newscomm,
            "pydocs": self._pydocs,
            "tatoeba": partial(self._tatoeba, *_TATOEBA[lang]),
            "tico19-all": self._tico19,
            "xquad": self._xquad,
        }
        if name in readers:
            return list(readers[name]())
        return _read_parallel(*(self._find(f"bitext/{name}.{side}") for side in (lang, "en")))

    def english(self, name: str) -> list[str]:
        if name not in _TEXT_MEMBERS:
            return list(read_lines(self._find(f"text/{name}.en")))
        with self._checked("text", name, _TEXT_MEMBERS[name]) as paths:
            return [line for path in paths for line in read_lines(path)]

    def _hansards(self) -> Iterator[Pair]:
        with self._checked("bitext", "hansards", "hansard.36.1.house.debates.0*.[ef]") as paths:
            for en, fr in zip(paths[::2], paths[1::2], strict=True):
                sides = (path.read_text("latin-1").removesuffix("\n") for path in (fr, en))
                yield from map(Pair, *(side.split("\n") for side in sides))

    def _mlqe(self) -> Iterator[Pair]:
        for split, member in _MLQE_MEMBERS.items():
            with _unpacked(self._find(f"bitext/mlqe-pe-{split}.tar.gz")) as folder:
                stem = folder / f"en-zh-{member}" / member
                yield from _read_parallel(stem.with_suffix(".pe"), stem.with_suffix(".src"))

    def _newscomm(self) -> Iterator[Pair]:
        with _reading(self._find("bitext/newscomm.jsonl")) as path:
            for row in map(json.loads, read_lines(path)):
                yield Pair(row["zh"], row["en"])

    def _tatoeba(self, archive: str, member: str) -> Iterator[Pair]:
        with _unpacked(self._find(f"bitext/{archive}")) as folder:
            for line in read_lines(folder / member):
                en, source, *_attribution = line.split("\t")
                yield Pair(source, en)

    def _pydocs(self) -> Iterator[Pair]:
        with self._checked("bitext", "pydocs", "*.po") as catalogues:
            yield from dict.fromkeys(pair for path in catalogues for pair in _read_catalogue(path))

    def _tico19(self) -> Iterator[Pair]:
        with _reading(self._find("bitext/tico19-all.tmx")) as path:
            for unit in ElementTree.parse(path).iter("tu"):
                en, zh = (segment.text or "" for segment in unit.iter("seg"))
                yield Pair(zh, en)

    def _xquad(self) -> Iterator[Pair]:
        sides = (self._find(f"bitext/xquad.{side}.json") for side in ("zh", "en"))
        return map(Pair, *map(_read_squad, sides))

    @contextmanager
    def _checked(self, kind: str, name: str, pattern: str) -> Iterator[list[Path]]:
        """Yield the matching files of a repository's archive, if they are the expected ones."""
        with _unpacked(self._find(f"{kind}/{name}.tar.gz")) as folder:
            paths = sorted(folder.rglob(pattern), key=Path.as_posix)
            checksum = hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()
            if checksum != self.checksums[name]:
                raise ValueError(
                    f"its {pattern} files have SHA-256 {checksum}, not the expected one"
                )
            yield paths


def find_corpora() -> Corpora:
    local = os.environ.get(DATA_VARIABLE)
    return LocalCopy(Path(local), Downloads(ASSETS)) if local else Downloads(ASSETS)


def _read_parallel(source_path: Path, en_path: Path) -> list[Pair]:
    source, en = list(read_lines(source_path)), list(read_lines(en_path))
    if len(source) != len(en):
        raise BitrerankError(
            f"{source_path} has {len(source)} lines but {en_path} has {len(en)}: they must match."
        )
    return list(map(Pair, source, en))


def _read_catalogue(path: Path) -> Iterator[Pair]:
    """The finished translations of a .po file. Entries of several lines are code, not prose."""
    for entry in polib.pofile("\n".join(read_lines(path))).translated_entries():
        if _HAN.search(entry.msgstr) and "\n" not in entry.msgstr + entry.msgid:
            yield Pair(entry.msgstr, entry.msgid)


def _squad_paragraphs(path: Path) -> list[dict[str, Any]]:
    with _reading(path):
        articles = json.loads(path.read_bytes())["data"]
    return [paragraph for article in articles for paragraph in article["paragraphs"]]


def _read_squad(path: Path) -> Iterator[str]:
    for paragraph in _squad_paragraphs(path):
        yield paragraph["context"]
        yield from (each["question"] for each in paragraph["qas"])


@contextmanager
def _reading(download: Path) -> Iterator[Path]:
    """A fault within the block names the download."""
    try:
        yield download
    except _DAMAGE as error:
        raise BitrerankError(
            f"{download}: this download is damaged: {str(error).rstrip('.')}. "
            "Delete it and run `spacy project assets` again."
        ) from error


@contextmanager
def _unpacked(archive: Path) -> Iterator[Path]:
    """Yield a scratch folder of an archive's files."""
    with tempfile.TemporaryDirectory() as folder, _reading(archive):
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(archive, "r:gz") as tar:
                tar.extractall(folder, filter="data")
        yield Path(folder)
