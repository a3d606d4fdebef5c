"""Sentences as a whole page or as a notebook's output.

Neither has a script, an id or anything to fetch, so any number of them can share a document.
"""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path

from spacy.tokens import Doc, Span

from ..errors import BitrerankError
from ..files import write_text
from ..pipeline.conllu import Sentence
from ..pipeline.extensions import register_extensions, words_of
from ..pipeline.outputs import Piece
from .analysis import Analysis, analyse
from .markup import counted, escape
from .sentence import link_rules, section

_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title></head><body>
"""
_LEGEND = (
    '<header><span class="key new-head">new head</span> '
    '<span class="key new-label">new label</span> '
    '<label><input type="checkbox"> only changed sentences</label></header>\n'
)


class View:
    """Parsed sentences, which a notebook shows when this is the value of a cell."""

    def __init__(self, analyses: Iterable[Analysis]) -> None:
        self._analyses = list(analyses)

    def __repr__(self) -> str:
        return f"<View of {counted(len(self._analyses), 'sentence')}>"

    def _repr_html_(self) -> str:
        return "".join(_fragment(map(as_piece, self._analyses)))

    def save(self, path: str | Path) -> None:
        """Write the page that `bitrerank parse --format html` would."""
        with write_text(path) as out:
            out.writelines(page(map(as_piece, self._analyses), Path(path).stem))


def view(parsed: Doc | Span | Iterable[Doc | Span]) -> View:
    """Show each sentence's tree, what reranking changed, the translation and the candidates."""
    register_extensions()
    items = [parsed] if isinstance(parsed, Doc | Span | str) else parsed
    spans = (span for item in items for span in _sentences(item) if words_of(span))
    return View(analyse(span, str(number)) for number, span in enumerate(spans, 1))


def _sentences(item: Doc | Span) -> Iterable[Span]:
    """Those of a Doc, or those that a Span touches."""
    if not isinstance(item, Doc | Span):
        raise BitrerankError(
            f"view() takes Docs or Spans, not a {type(item).__name__}. Try view(nlp(text))."
        )
    if not item.text.strip():
        return []
    if not item.doc.has_annotation("DEP"):
        raise BitrerankError(f"{item.text[:40]!r} has no tree yet. Try view(nlp(doc)).")
    start, end = item[0].sent.start, item[-1].sent.end
    return item.doc[start:end].sents  # type: ignore[attr-defined]


def section_piece(sentence: Sentence, span: Span) -> Piece:
    """A sentence is named by the `sent_id` that it has in the other formats."""
    return as_piece(analyse(span, sentence.comment("sent_id") or ""))


def as_piece(analysis: Analysis) -> Piece:
    is_reranked = analysis.base is not None
    return Piece(section(analysis), len(analysis.words), is_reranked, bool(analysis.changes))


def page(pieces: Iterable[Piece], title: str) -> Iterator[str]:
    """A whole page, a sentence at a time."""
    pieces = iter(pieces)
    # A fault in the input is to come before any output.
    first = list(islice(pieces, 1))
    yield _HEAD.format(title=escape(title))
    yield from _fragment(chain(first, pieces))
    yield "</body></html>\n"


def _fragment(pieces: Iterable[Piece]) -> Iterator[str]:
    style = (files(__package__) / "style.css").read_text("utf-8")
    # A notebook would otherwise typeset the text between two dollar signs.
    yield f'<div class="bitrerank tex2jax_ignore mathjax_ignore"><style>{style}</style>{_LEGEND}'
    sentences = reranked = changed = longest = 0
    for piece in pieces:
        if piece.words > longest:
            yield link_rules(range(longest, piece.words))
            longest = piece.words
        sentences += 1
        reranked += piece.is_reranked
        changed += piece.is_changed
        yield piece.text
    outcome = f"{changed:,} changed by reranking" if reranked else "not reranked"
    yield f"<footer>{counted(sentences, 'sentence')}, {outcome}</footer></div>\n"
