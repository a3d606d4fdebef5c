"""One side of a corpus from CoNLL-U, or from a spaCy pipeline that reads its text.

Only tasks import spaCy and torch, whose memory the main process would never get back.
"""

import json
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from .. import languages, load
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
from ..pretrained import BUNDLED, locate
from ..scfg.extraction.constituents import Labels, bracketed, unbroken
from ..scfg.extraction.records import MAX_WORDS, Record, Records
from ..scfg.jobs import MB, Job, batches, stamp_of

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

NO_TREE = "a sentence whose heads make no tree"
TOO_LONG = f"a sentence of more than {MAX_WORDS:,} words"
#: A longer line is not even tokenised.
_MAX_CHARACTERS = 50 * MAX_WORDS
_CHUNK_CHARACTERS = 100_000
#: What a process needs, without a transformer and with one.
_MEMORY, _TRANSFORMER_MEMORY = 1000 * MB, 1800 * MB
#: A pipeline keeps every string that it meets, so it is loaded afresh when it has this many.
_MAX_STRINGS = 500_000
_UNUSED = {"token.lemma", "token.ent_iob", "token.ent_type", "doc.ents", "doc.cats"}
_OUTPUT = "records.json"
#: The threads of a cluster's worker share one pipeline.
_IN_USE = threading.Lock()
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
) -> Records:
    """One tree for each line. The pipeline is checked now, and runs when a row is first read."""
    _check(labels)
    name, found = display_name(path), find_parser(pipeline)
    return Records(name, analysed(job, read_lines(path), name, found, tokenized, labels), True)


def find_parser(pipeline: str | Path) -> "Pipeline":
    found = find_pipeline(pipeline)
    if "parser" not in found.components:
        _require_parser(_load(found), found.name)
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


class Pipeline(NamedTuple):
    """A pipeline as tasks name it."""

    name: str
    #: Changes with its files, so that a retrained pipeline is not answered by old results.
    stamp: str
    components: tuple[str, ...] = ()
    is_language: bool = False


def _package_folder(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() else None
    return Path(spec.origin).parent if spec and spec.origin else None


def find_language(code: str) -> Pipeline | None:
    """spaCy's own tokenizer for a language, if it has one."""
    spacy = _package_folder("spacy")
    is_known = spacy and code.isalpha() and (spacy / "lang" / code).is_dir()
    return Pipeline(code, version("spacy"), is_language=True) if is_known else None


def find_pipeline(pipeline: str | Path) -> Pipeline:
    name, folder = str(pipeline), locate(pipeline)
    if (folder / "config.cfg").is_file():
        # A cluster's workers have their own working folder, and their own copy of the bundles.
        name = name if pipeline in BUNDLED else str(folder.resolve())
    elif language := find_language(name):
        return language
    else:
        folder = _package_folder(name) or folder
    try:
        components = tuple(json.loads((folder / "meta.json").read_bytes())["pipeline"])
    except (OSError, ValueError, KeyError):
        # Loading says best what is wrong.
        components = tuple(load(pipeline).pipe_names)
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return Pipeline(name, version("spacy") + stamp_of(files), components)


@lru_cache(maxsize=2)
def _load(pipeline: Pipeline) -> "Language":
    import spacy

    from ..pipeline.loading import working_pipeline

    if not pipeline.is_language:
        return working_pipeline(load(pipeline.name))
    try:
        return spacy.blank(pipeline.name)
    except ImportError as error:
        raise BitrerankError(f"{pipeline.name}: spaCy cannot tokenise this. {error}") from error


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
    is_large = any("transformer" in name for name in pipeline.components)
    # Starting a process takes longer than it could save on one chunk.
    memory = None if len(tasks) < 2 else _TRANSFORMER_MEMORY if is_large else _MEMORY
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
    with _IN_USE:
        nlp = _load(pipeline)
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
        if len(nlp.vocab.strings) > _MAX_STRINGS:
            _load.cache_clear()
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
