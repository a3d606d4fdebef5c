"""From a user's files to a grammar folder: finding words, trees and links, then extracting."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import BitrerankError
from ..files import STANDARD_STREAM, check_standard_input, display_name, peek
from ..pipeline.conllu import is_first_row
from ..scfg.extraction import extractor
from ..scfg.extraction.constituents import Labels
from ..scfg.extraction.corpus import Reading, paired, store, word_pairs
from ..scfg.extraction.reading import line_records, tree_records
from ..scfg.extraction.records import Record, Records
from ..scfg.extraction.settings import Settings
from ..scfg.jobs import Job, Resources, open_job
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS, METHODS, check_method
from ..scfg.table import RuleTable, check_output

__all__ = ["Links", "Resources", "Settings", "Text", "Trees", "extract_again", "extract_grammar"]

_TREE = re.compile(r"\(\S* ?\(\S+ .*\S\) ?\)\s*")
_ROW_START = re.compile(r"\s*\d.*\t.*\S")
#: The default is the one with the fewest errors, and for files the customary one.
_SYMMETRISATIONS = {"statistical": "grow-diag", None: "grow-diag-final-and"}


@dataclass(frozen=True)
class Trees:
    """A file of bracketed trees, or of CoNLL-U."""

    path: str | Path
    #: What names the constituents of a dependency tree.
    labels: Labels = "pos"


@dataclass(frozen=True)
class Text:
    """A file with a sentence on each line. Without a pipeline, it is tokenised."""

    path: str | Path
    #: A spaCy pipeline that finds the words, and the trees if the scheme needs them.
    pipeline: str | Path | None = None
    #: Whether the pipeline must keep the words as they are, as it always does if links are given.
    tokenized: bool = False
    labels: Labels = "pos"


@dataclass(frozen=True)
class Links:
    """A file of links, or one for each direction, or else the aligner that is to find them."""

    path: str | Path | None = None
    reverse: str | Path | None = None
    aligner: str | None = None
    symmetrize: str | None = None

    def __post_init__(self) -> None:
        if self.path and self.aligner:
            raise BitrerankError("Give either --alignments or --aligner, not both.")
        if self.reverse and not self.path:
            raise BitrerankError("--reverse-alignments needs --alignments for the other direction.")
        if self.symmetrize and self.path and not self.reverse:
            raise BitrerankError("--symmetrize needs both directions. Add --reverse-alignments.")
        if self.symmetrize:
            check_method(self.symmetrize, METHODS if self.path else ALIGNER_METHODS)


def extract_grammar(
    source: Trees | Text,
    target: Trees | Text,
    links: Links | str | Path | None,
    output: str | Path,
    settings: Settings | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    """Extract, count and score the rules of a corpus. An interrupted call is resumed."""
    settings = settings or Settings()
    links = links if isinstance(links, Links) else Links(links)
    sides = source, target
    paths = [path for path in (source.path, target.path, links.path, links.reverse) if path]
    check_standard_input(*paths)
    for path in paths:
        # Before hours of parsing. A pipe cannot be read twice.
        if str(path) != STANDARD_STREAM and not Path(path).exists():
            raise BitrerankError(f"{path}: there is no such file.")
    labelled = settings.labelled(*(isinstance(s, Trees) or bool(s.pipeline) for s in sides))
    check_output(output)
    with open_job(output, resources) as job:
        records = [
            _records(job, side, wanted, bool(links.path))
            for side, wanted in zip(sides, labelled, strict=True)
        ]
        reading = Reading.of(*records)
        if all(isinstance(side, Text) and Path(side.path).is_file() for side in sides) and any(
            each.trees for each in records
        ):
            # Unequal lengths are to show before hours of parsing.
            paired(job, [store(job, line_records(side.path)) for side in sides])
        given = [store(job, _given_links(links))] if links.path else []
        files = [store(job, each) for each in records] + given
        if not given:
            from .linking import find_links

            pairs, aligner = word_pairs(paired(job, files), reading), links.aligner or "statistical"
            lines = find_links(
                job, pairs, aligner, links.symmetrize or _SYMMETRISATIONS.get(aligner, AGREEMENT)
            )
            rows = (Record(number, line) for number, line in enumerate(lines, 1))
            files.append(store(job, Records("the aligner's links", rows)))
        corpus = extractor.check(job, paired(job, files), reading, settings)
        return extractor.extract(job, corpus).publish(output)


def extract_again(
    grammar: str | Path,
    output: str | Path,
    settings: Settings | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    """Extract with other settings from the trees, labels and links that a grammar has kept."""
    table = RuleTable(grammar)
    check_output(output)
    with open_job(output, resources) as job:
        corpus = extractor.reopen(job, table, settings or Settings())
        return extractor.extract(job, corpus).publish(output)


def _records(job: Job, side: Trees | Text, labelled: bool, has_links: bool) -> Records:
    first, path = peek(side.path, comment="#")
    if isinstance(side, Trees):
        # Not only a sound row, so that a faulty one is reported as CoNLL-U.
        if not _ROW_START.match(first):
            return tree_records(path)
        from .trees import conllu_trees

        return conllu_trees(path, side.labels)
    if _TREE.fullmatch(first) or is_first_row(first):
        raise BitrerankError(
            f"{display_name(path)}, line 1: this is a tree. Give it as trees, not as text."
        )
    tokenized = side.tokenized or has_links
    if not side.pipeline or (tokenized and not labelled):
        return line_records(path)
    from .trees import parsed_trees, tokenized_text

    if labelled:
        return parsed_trees(job, path, side.pipeline, tokenized=tokenized, labels=side.labels)
    return tokenized_text(job, path, side.pipeline)


def _given_links(links: Links) -> Records:
    forward = line_records(str(links.path))
    if not links.reverse:
        return forward
    from .linking import symmetrized

    return symmetrized(
        forward, line_records(links.reverse), links.symmetrize or _SYMMETRISATIONS[None]
    )
