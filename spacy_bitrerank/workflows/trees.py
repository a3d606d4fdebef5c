"""One side of a corpus from CoNLL-U, or from a spaCy pipeline that reads its text.

Only tasks import spaCy and torch, whose memory the main process would never get back.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from .. import languages
from ..devices import CPU
from ..errors import BitrerankError
from ..files import display_name, read_lines, split_words
from ..parsing.trees import UNSPECIFIED, from_conll
from ..pipeline.conllu import (
    DEPREL,
    EMPTY,
    HEAD,
    ID,
    UPOS,
    XPOS,
    Sentence,
    deprel,
    read_conllu,
)
from ..scfg.extraction.constituents import Labels, bracketed, unbroken
from ..scfg.extraction.records import MAX_WORDS, Record, Records
from ..scfg.jobs import Job, batches
from .pipelines import Pipeline, find_pipeline, using

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

NO_TREE = "a sentence whose heads make no tree"
TOO_LONG = f"a sentence of more than {MAX_WORDS:,} words"
#: A longer line is not even tokenised.
_MAX_CHARACTERS = 50 * MAX_WORDS
_CHUNK_CHARACTERS = 100_000
_UNUSED = {"token.lemma", "token.ent_iob", "token.ent_type", "doc.ents", "doc.cats"}
_OUTPUT = "records.json"
#: A record's text and fault.
_Outcome = tuple[str, str]


def conllu_trees(path: str | Path, labels: Labels = "pos") -> Records:
    """A tree over the syntactic words of each sentence."""
    _check(labels)
    rows = (
        Record(each.first_line, *_conllu_tree(each, labels))
        for each in read_conllu(path, keep_empty=True)
    )
    return Records(display_name(path), rows, trees=True)


def parsed_trees(
    job: Job,
    path: str | Path,
    pipeline: str | Path,
    *,
    tokenized: bool = False,
    labels: Labels = "pos",
    gpu_id: int = CPU,
) -> Records:
    """One tree for each line. The pipeline is checked now, and runs when a row is first read."""
    _check(labels)
    name, found = display_name(path), find_parser(pipeline, gpu_id)
    return Records(name, analysed(job, read_lines(path), name, found, tokenized, labels), True)


def find_parser(pipeline: str | Path, gpu_id: int = CPU) -> Pipeline:
    found = find_pipeline(pipeline, gpu_id)
    if "parser" not in found.components:
        with _working(found) as nlp:
            _require_parser(nlp, found.name)
    return found


def tokenized_text(job: Job, path: str | Path, pipeline: str | Path) -> Records:
    """The words of each line, by a pipeline or by spaCy's rules for a language code."""
    name = display_name(path)
    return Records(name, analysed(job, read_lines(path), name, find_pipeline(pipeline)))


def _check(labels: str) -> None:
    if labels not in get_args(Labels):
        raise BitrerankError(f"labels is {labels!r}. Choose from {', '.join(get_args(Labels))}.")


def _conllu_tree(sentence: Sentence, labels: Labels) -> _Outcome:
    rows = sentence.word_rows
    # A word that is its own head would pass for a root.
    if any(row[HEAD] == EMPTY or int(row[HEAD]) == int(row[ID]) for row in rows):
        return "", NO_TREE
    tags = [next((row[at] for at in (UPOS, XPOS) if row[at] != EMPTY), "") for row in rows]
    heads = from_conll([int(row[HEAD]) for row in rows])
    relations = [UNSPECIFIED if row[DEPREL] == EMPTY else row[DEPREL] for row in rows]
    return _tree(sentence.words, tags, heads, relations, labels)


def _tree(
    words: list[str], tags: list[str], heads: list[int], relations: list[str], labels: Labels
) -> _Outcome:
    if len(words) > MAX_WORDS:
        return "", TOO_LONG
    tree = bracketed(words, tags, heads, relations, labels)
    return ("", NO_TREE) if tree is None else (tree, "")


@contextmanager
def _working(pipeline: Pipeline) -> Iterator["Language"]:
    from ..pipeline.loading import working_pipeline

    with using(pipeline) as nlp:
        yield working_pipeline(nlp)


def _require_parser(nlp: "Language", name: str) -> None:
    from ..pipeline.candidates import has_parser

    if not has_parser(nlp):
        raise BitrerankError(
            f"{name}: this has no parser, only {', '.join(nlp.pipe_names) or 'a tokenizer'}. Name "
            "a pipeline with one; `spacy project run parsers` trains them for French and English."
        )


def analysed(
    job: Job,
    lines: Iterable[str],
    name: str,
    pipeline: Pipeline,
    tokenized: bool = False,
    labels: Labels | None = None,
) -> Iterator[Record]:
    """`analyse` as the tasks of a job."""
    grouped = batches(lines, _CHUNK_CHARACTERS, lambda line: len(line) + 1)
    chunks = (job.store(json.dumps(chunk).encode()) for chunk in grouped)
    tasks = [(chunk, pipeline, tokenized, labels) for chunk in chunks]
    title = f"{'Parsing' if labels else 'Tokenising'} {Path(name).name}"
    # Starting a process takes longer than it could save on one chunk.
    memory = None if len(tasks) < 2 or pipeline.gpu_id != CPU else pipeline.memory
    done = job.run(title, _analyse, tasks, memory)
    outcomes = (each for task in done for each in json.loads((task.folder / _OUTPUT).read_bytes()))
    for line, outcome in enumerate(outcomes, 1):
        yield Record(line, *outcome)


def _analyse(
    folder: Path, chunk: Path, pipeline: Pipeline, tokenized: bool, labels: Labels | None
) -> None:
    outcomes = analyse(json.loads(chunk.read_bytes()), pipeline, tokenized, labels)
    (folder / _OUTPUT).write_text(json.dumps(outcomes), "utf-8")


def analyse(
    lines: list[str], pipeline: Pipeline, tokenized: bool = False, labels: Labels | None = None
) -> list[_Outcome]:
    """For each line a tree or, without `labels`, only words; or else a fault."""
    # The lines that get no Doc are the blank ones and the overlong.
    outcomes = [("", TOO_LONG if line.strip() else "") for line in lines]
    with _working(pipeline) as nlp:
        for doc, place in _docs(nlp, lines, tokenized, parse=labels is not None):
            words = [token.text for token in doc]
            if tokenized and words != split_words(lines[place]):
                raise BitrerankError(
                    f"{pipeline.name}: this pipeline changes the words of tokenised text, so links "
                    "would not fit them. Disable the component that merges or splits tokens."
                )
            if labels is None:
                words = languages.get(doc.lang_).rejoined(words, [bool(t.whitespace_) for t in doc])
                outcomes[place] = " ".join(map(unbroken, filter(None, words))), ""
                continue
            tags = [token.pos_ or token.tag_ for token in doc]
            relations = [deprel(token.dep_) for token in doc] if labels != "pos" else []
            outcomes[place] = _tree(words, tags, [token.head.i for token in doc], relations, labels)
    return outcomes


def _docs(
    nlp: "Language", lines: list[str], tokenized: bool, parse: bool
) -> Iterator[tuple["Doc", int]]:
    """Each usable line as one sentence, with its place. The shortest come first, to pad least."""
    from spacy.tokens import Doc

    from ..pipeline.running import in_batches
    from ..pipeline.segmenter import Segmenter
    from ..pipeline.sentences import INSIDE, START, sentence_starts, set_sentence_starts

    def sentence(line: str) -> Doc:
        # Single spaces make no white-space tokens.
        doc = (
            Doc(nlp.vocab, split_words(line)) if tokenized else nlp.make_doc(" ".join(line.split()))
        )
        starts = sentence_starts(doc)
        starts[:1], starts[1:] = START, INSIDE
        set_sentence_starts(doc, starts)
        return doc

    names = nlp.pipe_names
    ends = (at for at, (_, pipe) in enumerate(nlp.pipeline, 1) if isinstance(pipe, Segmenter))
    segmented, parsed = 0 if tokenized else max(ends, default=0), len(names)
    while parsed and set() < set(nlp.get_pipe_meta(names[parsed - 1]).assigns) <= _UNUSED:
        parsed -= 1
    places = sorted(range(len(lines)), key=lambda place: len(lines[place]))
    docs = ((sentence(lines[at]), at) for at in places if len(lines[at]) <= _MAX_CHARACTERS)
    words = in_batches(nlp, docs, disable=names[segmented:])
    usable = ((doc, place) for doc, place in words if 0 < len(doc) <= MAX_WORDS)
    return in_batches(nlp, usable, disable=names[:segmented] + names[parsed:]) if parse else usable
