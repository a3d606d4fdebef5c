"""Reversible spellings of words and labels.

A peer matches words with its input and its language model, so a word changes only where the peer
changes it too, or would misread it.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ..grammar import Label, X

Meaning = TypeVar("Meaning")
#: The tag `:` can touch the `::`, but a compound such as `NN+:` does not end at its operator.
_PAIR = re.compile(r"(.*?[^+/\\]|.+?)::(.+)")
_PERCENT = "%(?=[2-7][0-9A-F])"
_PERCENT_CODE = re.compile("%([2-7][0-9A-F])")


class Escape(NamedTuple, Generic[Meaning]):
    write: Callable[[Meaning], str]
    read: Callable[[str], Meaning]


def backslash(gap: str) -> Escape[str]:
    """Put a backslash before a gap's look-alike or `|||`, and before what that could have made."""
    misread = re.compile(rf"\\*(?:\|\|\||{gap})").fullmatch
    return Escape(
        lambda word: "\\" + word if misread(word) else word,
        lambda text: text[1:] if text[0] == "\\" and misread(text) else text,
    )


def entities(names: Mapping[str, str]) -> Escape[str]:
    return Escape(_replacer(names), _replacer({name: c for c, name in names.items()}))


def _replacer(new: Mapping[str, str]) -> Callable[[str], str]:
    return partial(re.compile("|".join(map(re.escape, new))).sub, lambda old: new[old[0]])


def joshua_words() -> Escape[str]:
    """Joshua's names for brackets and the bar. For a literal `-lsb-` we add `-\\lsb-`."""
    names = entities({"[": "-lsb-", "]": "-rsb-", "|": "-pipe-"})
    lookalike = r"(?=\\*(?:lsb|rsb|pipe)[-\[\]|])"
    guard, unguard = re.compile(f"-{lookalike}").sub, re.compile(rf"-\\{lookalike}").sub
    return Escape(
        lambda word: names.write(guard(r"-\\", word)), lambda text: unguard("-", names.read(text))
    )


def moses_words() -> Escape[str]:
    """The escapes of Moses's tokenizer. The sentence markers of glue rules stay as they are."""
    names = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
    # A word can open the file, where U+FEFF would pass for a byte order mark.
    xml = entities(names | {c: f"&#{ord(c)};" for c in "|[]\ufeff"})
    return Escape(lambda word: word if word in ("<s>", "</s>") else xml.write(word), xml.read)


def percent(unsafe: str) -> Escape[str]:
    """`%2C` for a comma, and so on."""
    pattern = re.compile("|".join([_PERCENT, *map(re.escape, unsafe)]))
    return Escape(
        partial(pattern.sub, lambda found: f"%{ord(found[0]):X}"),
        partial(_PERCENT_CODE.sub, lambda found: chr(int(found[1], 16))),
    )


def joined_labels(unsafe: str, single: bool) -> Escape[Label]:
    """`NP::NN`. With `single`, `X::NN` is `NN`."""
    light, heavy = percent(unsafe), percent(unsafe + ":")

    def read(text: str) -> Label:
        if pair := _PAIR.fullmatch(text):
            return Label(*map(light.read, pair.groups()))
        if not single:
            raise ValueError(f"the label {text} is not a pair such as NP::NP")
        return Label(X.source, light.read(text))

    def write(label: Label) -> str:
        spellings = [light.write(label.target)] if single else []
        spellings += ["::".join(map(escape.write, label)) for escape in (light, heavy)]
        return next(text for text in spellings if read(text) == label)

    return Escape(write, read)


def bracketed_labels(each: Escape[str]) -> Escape[Label]:
    """`NP][NN`, the inside of `[NP][NN]`."""
    return Escape(
        lambda label: "][".join(map(each.write, label)),
        lambda text: Label(*map(each.read, text.split("][", 1))),
    )
