"""What sets each format apart. One reader and one writer follow these descriptions."""

import re
from dataclasses import dataclass

from ...errors import BitrerankError
from ..grammar import Label
from ..shuffle import KEY
from ..table import COUNT, TEXT
from .escapes import (
    Escape,
    backslash,
    bracketed_labels,
    joined_labels,
    joshua_words,
    moses_words,
    percent,
)

#: Each feature becomes a column.
MAX_FEATURES = 1000
#: The name of an unnamed value, by its place.
DENSE = "dense_{}"
#: The feature that carries the count, where there is no field for it.
COUNT_FEATURE = "rule_count"
# DuckDB ignores the case of a column's name.
_TAKEN = re.compile(f"(?:{'|'.join([*TEXT, COUNT, KEY])})_*", re.IGNORECASE).fullmatch
_NAME = percent("=;|")
#: Between a column and a peer's feature. One that is named like our own columns gains a `_`.
FEATURE_NAMES: Escape[str] = Escape(
    lambda column: _NAME.write(column.removesuffix("_") if _TAKEN(column) else column),
    lambda name: name + "_" if _TAKEN(name) else _NAME.read(name),
)


@dataclass(frozen=True, eq=False)
class Side:
    #: How a gap is written, and what is read as one. Both may have a `label` and a `number`.
    gap: str
    pattern: str
    words: Escape[str]
    #: What stands for no symbols.
    empty: str = ""


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    #: In order. Without a `label`, each side ends in its own label and links pair the gaps.
    #: `features` are values and `name=value`; `scores` are exponentials, and `sparse` is
    #: `name value`; `counts` are those of the target, the source and the rule.
    fields: tuple[str, ...]
    #: How many of them a line must have.
    required: int
    source: Side
    target: Side
    labels: Escape[Label]
    example: str
    #: What the peer multiplies an unnamed value by.
    sign: int = 1
    #: Whether it puts `<s>` and `</s>` around a sentence, for the glue rules to cover.
    markers: bool = False


def _guarded(gap: str, pattern: str) -> Side:
    return Side(gap, pattern, backslash(pattern))


_NUMBERED = "[{label},{number}]"
_LEFT_FIRST = ("label", "source", "target")
_PLAIN = _guarded(_NUMBERED, r"\[(?P<label>.+),(?P<number>[0-9]+)\]")
# Joshua takes an empty field for an empty word, and a blank one for no words.
_JOSHUA = Side(_NUMBERED, r"\[(?P<label>.+?)(?:,(?P<number>[0-9]+))?\]", joshua_words(), " ")
_CDEC_LABEL, _CDEC_NUMBER = r"(?P<label>[^\[\],]+)", "(?P<number>[1-9][0-9]?)"
_MOSES = Side("[{label}]", r"\[(?P<label>[^\[\]]+\]\[[^\[\]]+)\]", moses_words())

_ALL = (
    Format(
        "plain",
        (*_LEFT_FIRST, "count"),
        required=4,
        source=_PLAIN,
        target=_PLAIN,
        labels=joined_labels("", single=False),
        example="[NP::NP] ||| le [N::NN,1] ||| the [N::NN,1] ||| 2",
    ),
    Format(
        "joshua",
        (*_LEFT_FIRST, "features", "links"),
        required=3,
        source=_JOSHUA,
        target=_JOSHUA,
        labels=joined_labels(",[]", single=True),
        example="[X] ||| le [X,1] ||| the [X,1] ||| 0.7 ||| 0-0",
        sign=-1,
        markers=True,
    ),
    Format(
        "cdec",
        (*_LEFT_FIRST, "features", "links"),
        required=3,
        source=_guarded(_NUMBERED, rf"\[{_CDEC_LABEL}(?:,{_CDEC_NUMBER})?\]"),
        target=_guarded("[{number}]", rf"\[(?:{_CDEC_LABEL},)?{_CDEC_NUMBER}\]"),
        # After a line that ends in features, cdec would take `[NP=` for the name of another.
        labels=joined_labels(",[]=", single=True),
        example="[X] ||| le [X,1] ||| the [1] ||| p=-0.7 ||| 0-0",
    ),
    Format(
        "moses",
        ("source", "target", "scores", "links", "counts", "sparse"),
        required=3,
        source=_MOSES,
        target=_MOSES,
        labels=bracketed_labels(_MOSES.words),
        example="le [X][X] [X] ||| the [X][X] [X] ||| 0.5 ||| 0-0 1-1",
        markers=True,
    ),
)
FORMATS = {format.name: format for format in _ALL}


def check_width(features: int) -> None:
    if features > MAX_FEATURES:
        raise ValueError(
            f"there are more than {MAX_FEATURES:,} distinct features, and each needs a column. "
            "Remove the sparse ones"
        )


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise BitrerankError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]
