"""Finding and reading the corpora: the downloads, or a local copy that BITRERANK_DATA names."""

import hashlib
import os
import tarfile
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polib
import regex

from ..errors import BitrerankError
from ..files import read_lines
from .cleaning import Pair

DATA_VARIABLE = "BITRERANK_DATA"
ASSETS = Path("assets")
# SHA-256 of the .po files, joined in order of path. The archive itself has no lasting checksum,
# as GitHub compresses it anew on request.
PYDOCS_CHECKSUM = "1ce1817317fdca3597d8e529778083619ff8927a16b76a70ad27387d8d873d8c"
_MLQE_MEMBERS = {"train": "train", "dev": "dev", "test": "test20"}
_HAN = regex.compile(r"\p{Han}")


class Corpora(ABC):
    """A folder of corpora. Either kind gives the same treebanks and the same pairs."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def treebank(self, name: str) -> Path:
        return self._find(f"treebanks/{name}")

    @abstractmethod
    def bitext(self, name: str) -> list[Pair]:
        """The pairs of one corpus, in their own order and not yet cleaned."""

    def _find(self, name: str) -> Path:
        path = self.root / name
        if not path.exists():
            raise BitrerankError(
                f"{path}: this corpus is missing. Run `spacy project assets` with {DATA_VARIABLE} "
                f"unset to download the corpora, or set {DATA_VARIABLE} to a complete local copy."
            )
        return path


class LocalCopy(Corpora):
    """Every bitext as two gzipped files of lines."""

    def bitext(self, name: str) -> list[Pair]:
        return _read_parallel(*(self._find(f"bitext/zh-en/{name}.{s}.gz") for s in Pair._fields))


class Downloads(Corpora):
    """The assets of project.yml, each in the format of its publisher."""

    def __init__(self, root: Path, pydocs_checksum: str = PYDOCS_CHECKSUM) -> None:
        super().__init__(root)
        self.pydocs_checksum = pydocs_checksum

    def bitext(self, name: str) -> list[Pair]:
        archives = {"mlqe-pe": self._mlqe, "pydocs": self._pydocs, "tatoeba": self._tatoeba}
        if name in archives:
            return list(archives[name]())
        return _read_parallel(*(self._find(f"bitext/{name}.{side}") for side in Pair._fields))

    def _mlqe(self) -> Iterator[Pair]:
        for split, member in _MLQE_MEMBERS.items():
            with _unpacked(self._find(f"bitext/mlqe-pe-{split}.tar.gz")) as folder:
                stem = folder / f"en-zh-{member}" / member
                yield from _read_parallel(stem.with_suffix(".pe"), stem.with_suffix(".src"))

    def _tatoeba(self) -> Iterator[Pair]:
        with _unpacked(self._find("bitext/tatoeba.zip")) as folder:
            for line in read_lines(folder / "cmn-eng" / "cmn.txt"):
                en, zh, _attribution = line.split("\t")
                yield Pair(zh, en)

    def _pydocs(self) -> Iterator[Pair]:
        with _unpacked(self._find("bitext/pydocs.tar.gz")) as folder:
            catalogues = sorted(folder.rglob("*.po"), key=Path.as_posix)
            checksum = hashlib.sha256(b"".join(map(Path.read_bytes, catalogues))).hexdigest()
            if checksum != self.pydocs_checksum:
                raise ValueError(f"its .po files have SHA-256 {checksum}, not the expected one")
            yield from dict.fromkeys(pair for path in catalogues for pair in _read_catalogue(path))


def find_corpora() -> Corpora:
    local = os.environ.get(DATA_VARIABLE)
    return LocalCopy(Path(local)) if local else Downloads(ASSETS)


def _read_parallel(zh_path: Path, en_path: Path) -> list[Pair]:
    zh, en = list(read_lines(zh_path)), list(read_lines(en_path))
    if len(zh) != len(en):
        raise BitrerankError(
            f"{zh_path} has {len(zh)} lines but {en_path} has {len(en)}: they must match."
        )
    return list(map(Pair, zh, en))


def _read_catalogue(path: Path) -> Iterator[Pair]:
    """The finished translations of a .po file. Entries of several lines are code, not prose."""
    for entry in polib.pofile("\n".join(read_lines(path))).translated_entries():
        if _HAN.search(entry.msgstr) and "\n" not in entry.msgstr + entry.msgid:
            yield Pair(entry.msgstr, entry.msgid)


@contextmanager
def _unpacked(archive: Path) -> Iterator[Path]:
    """Yield a scratch folder of an archive's files. A fault in reading them names the archive."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            if archive.suffix == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(folder)
            else:
                with tarfile.open(archive, "r:gz") as tar:
                    tar.extractall(folder, filter="data")
            yield Path(folder)
        except (EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
            raise BitrerankError(
                f"{archive}: this download is damaged: {str(error).rstrip('.')}. "
                "Delete it and run `spacy project assets` again."
            ) from error
