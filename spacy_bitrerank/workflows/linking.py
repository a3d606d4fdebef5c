"""Word links for a corpus of any size: from our aligners, or from another aligner's files.

The statistical aligner learns from an evenly spread sample, one block at a time, since its counts
add up. Chunks are then linked independently. No size here depends on the job's resources, so the
links do not either.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from ..errors import BitrerankError
from ..files import read_lines, write_text
from ..scfg import symmetrisation
from ..scfg.extraction.links import read_links
from ..scfg.extraction.records import Record, Records
from ..scfg.index import pack
from ..scfg.jobs import MB, Done, Job, batches
from ..scfg.lexicon import Lexicon
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS, METHODS, check_method
from ..scfg.rows import Rows
from ..translation.protocols import Link, Words
from ..translation.statistical import LEXICON_FILE, StatisticalAligner
from .aligning import aligner_of, link_line, links_of, oriented, starting_lexicon

if TYPE_CHECKING:
    from ..translation.encoder import EncoderAligner

_Pair = tuple[Words, Words]

#: Sizes are in units of `_cost`, of which a pair of the Hansards has about 750.
_CHUNK_COST = {"statistical": 3_000_000, "encoder": 500_000}
_PROCESS_MEMORY = {"statistical": 500 * MB, "encoder": 1700 * MB}
#: On the Hansards, neither larger blocks nor more of them lower the error rate.
_BLOCK_COST, _MAX_BLOCKS = 8_000_000, 10
#: A system must know its rare words too. A block of this size takes about 1 GB.
_WHOLE_BLOCK_COST = 50_000_000
_LINKS_FILE = "links"
_BATCH_LINES = 2000


def symmetrized(forward: Records, reverse: Records, method: str) -> Records:
    """Combine two directions, both written source word first, as fast_align writes them."""
    check_method(method, METHODS)

    def rows() -> Iterator[Record]:
        pairs = _paired(forward, reverse)
        while batch := list(islice(pairs, _BATCH_LINES)):
            ahead, back = zip(*batch, strict=True)
            links = symmetrisation.symmetrize(
                _read(ahead, forward.name), _read(back, reverse.name), method
            )
            for record, places in zip(ahead, symmetrisation.positions(links), strict=True):
                yield Record(record.line, link_line(places))

    return Records(f"{forward.name} or {reverse.name}", rows())


def _paired(forward: Records, reverse: Records) -> Iterator[tuple[Record, Record]]:
    n_paired = 0
    for ahead, back in zip_longest(forward.rows, reverse.rows):
        if ahead and back:
            n_paired += 1
        elif (alone := ahead or back).text:
            longer, shorter = (forward, reverse) if ahead else (reverse, forward)
            raise BitrerankError(
                f"{longer.name}, line {alone.line}: this line has no partner, as {shorter.name} "
                f"has {n_paired:,} lines. The two directions must pair up line by line."
            )
        yield ahead or back, back or ahead


def _read(records: Sequence[Record], name: str) -> Rows:
    texts = pa.array([record.text for record in records], pa.string())
    links = read_links(texts, name, [record.line for record in records])
    return Rows(links.offsets, pack(*links.values.T))


def find_links(
    job: Job, pairs: Iterable[_Pair], method: str = "statistical", symmetrize: str = AGREEMENT
) -> Iterator[str]:
    """A line of `i-j` links for each pair. Read them before the job ends."""
    if method not in _CHUNK_COST:
        raise BitrerankError(f"There is no {method!r} aligner. Choose {' or '.join(_CHUNK_COST)}.")
    check_method(symmetrize, ALIGNER_METHODS)
    chunks, cost = _stored(job, pairs, method)
    if not chunks:
        return iter(())
    # Starting a process takes longer than it could save on one chunk.
    memory = _PROCESS_MEMORY[method] if len(chunks) > 1 else None
    if method == "encoder":
        return _lines(
            job.run("Linking", _link_by_encoder, [(c, symmetrize) for c in chunks], memory)
        )
    step = -(-cost // (_BLOCK_COST * _MAX_BLOCKS))
    [(model, swapped)] = job.run("Training the aligner", _fit, [(chunks, step)], memory)
    return _lines(
        job.run("Linking", _link, [(c, symmetrize, model, swapped) for c in chunks], memory)
    )


def learn_links(
    job: Job, pairs: Iterable[_Pair], languages: tuple[str, str], symmetrize: str
) -> tuple[Path, Iterator[str]]:
    """The folder of an aligner that has learnt from all the pairs, and its links."""
    chunks, cost = _stored(job, pairs, "statistical")
    memory = _PROCESS_MEMORY["statistical"] if len(chunks) > 1 else None
    task = chunks, -(-cost // _WHOLE_BLOCK_COST), languages
    [(model, _)] = job.run("Training the aligner", _fit_all, [task], memory)
    tasks = [(chunk, symmetrize, model, False) for chunk in chunks]
    return model, _lines(job.run("Linking", _link, tasks, memory))


def _stored(job: Job, pairs: Iterable[_Pair], method: str) -> tuple[list[Path], int]:
    chunks, cost = [], 0
    for chunk in batches(pairs, _CHUNK_COST[method], _cost):
        chunks.append(job.store(zlib.compress(json.dumps(chunk).encode(), 1)))
        cost += sum(map(_cost, chunk))
    return chunks, cost


def _lines(done: Iterable[Done]) -> Iterator[str]:
    return chain.from_iterable(read_lines(folder / _LINKS_FILE, "utf-8") for folder, _ in done)


def _cost(pair: _Pair) -> int:
    """The pairs of words that meet, and something for each word and for the pair itself."""
    return (len(pair[0]) + 3) * (len(pair[1]) + 3)


def _load(chunk: Path) -> list[_Pair]:
    return json.loads(zlib.decompress(chunk.read_bytes()))


def _fit(folder: Path, chunks: list[Path], step: int) -> bool:
    """Save a lexicon that has learnt from every `step`th pair, and say if it is swapped."""
    usable = filter(all, chain.from_iterable(map(_load, chunks)))
    blocks = batches(islice(usable, None, None, step), _BLOCK_COST, _cost)
    block = next(blocks, [])
    lexicon, swapped = starting_lexicon(block)
    aligner = aligner_of(lexicon)
    # Long pairs that fall in step with the sample can make it larger than planned.
    for _ in range(_MAX_BLOCKS):
        if block:
            aligner.fit(oriented(block, swapped))
            block = next(blocks, [])
    aligner.to_disk(folder)
    return swapped


def _fit_all(folder: Path, chunks: list[Path], blocks: int, languages: tuple[str, str]) -> None:
    """Each block has chunks from all over the corpus."""
    aligner = StatisticalAligner(*languages)
    for first in range(blocks):
        aligner.fit([pair for chunk in chunks[first::blocks] for pair in _load(chunk)])
    aligner.to_disk(folder)


def _link(folder: Path, chunk: Path, symmetrize: str, model: Path, swapped: bool) -> None:
    aligner = aligner_of(Lexicon.load(model / LEXICON_FILE))
    _write(folder, links_of(aligner, _load(chunk), symmetrize, swapped))


def _link_by_encoder(folder: Path, chunk: Path, symmetrize: str) -> None:
    _write(folder, links_of(_encoder_aligner(), _load(chunk), symmetrize))


@cache
def _encoder_aligner() -> "EncoderAligner":
    from ..translation.encoder import EncoderAligner

    return EncoderAligner(cache_size=0)


def _write(folder: Path, found: Iterable[Iterable[Link]]) -> None:
    with write_text(folder / _LINKS_FILE) as out:
        out.writelines(f"{link_line(links)}\n" for links in found)
