"""Turning CC-CEDICT's definitions, which are written for people, into short English glosses."""

import re
from collections.abc import Callable, Iterator

_MAX_TOKENS = 6
_READING = re.compile(r"\[(.*?)\] /(.*)/")
_REFERENCE = re.compile(r"(?:variant of|see|see also|same as|abbr\. for) (?:\S+\|)?([^\x00-\x7f]+)")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NOTE = re.compile(
    r"CL:|\b(variant of|pr\.|abbr\.|used (in|as|for|to|before|after)|also written|classifier"
    r"|particle|radical|prefix|suffix)(?!\w)|^(see|surname|same as) "
)
_FILLER = re.compile(
    r"^(lit\.|fig\.) |^(to|an?) (?=\w)|\b(sb|sth|one)'s\b|\b(sb|sth|etc)\b\.?|[~!?]"
)
# "Jinta county in Jiuquan" is a name followed by its whereabouts.
_WHEREABOUTS = re.compile(
    r"^([A-Z].*? (?:[Cc]ounty|[Dd]istrict|[Cc]ity|[Tt]own(?:ship)?|[Pp]refecture|[Pp]rovince))"
    r" (?:in|of) .*"
)
_RANK = re.compile(r" (county|prefecture)[- ]level.*|(?<=[a-z]) or [A-Z].*")
# Splits as spaCy's English tokenizer does, for the plain phrases that glosses are.
_TOKEN = re.compile(r"(?:[A-Z]\.){2,}|\w+?(?=n't)|n't|'s\b|\w+(?:'(?!s\b)\w+)?|[-&]")
_NOT_ENGLISH = re.compile(r"[^\x00-\u024f’]")


def glosses(definition: str, look_up: Callable[[str], str | None]) -> list[tuple[str, ...]]:
    """The glosses of each reading in turn. A mere cross-reference is followed, once."""
    found = list(_glosses(definition))
    if not found and (reference := _REFERENCE.search(definition)):
        found = list(_glosses(look_up(reference[1]) or ""))
    return list(dict.fromkeys(found))


def syllable(definition: str, as_surname: bool) -> str:
    """A character's pinyin without its tone, in the reading that has the most to say."""
    readings = _READING.findall(definition)
    pinyin, _ = max(readings, key=lambda r: (as_surname and "surname" in r[1], len(r[1])))
    return re.sub(r"[^a-z]", "", pinyin.lower())


def _glosses(definition: str) -> Iterator[tuple[str, ...]]:
    # Readings are listed by pinyin. The one with the most senses is usually the common one.
    for _, senses in sorted(_READING.findall(definition), key=lambda r: -r[1].count("/")):
        for sense in re.split("[/;]", _ASIDE.sub("", _ASIDE.sub("", senses))):
            text = " ".join(sense.split(",")[0].split())
            if _NOTE.search(text):
                continue
            text = _FILLER.sub("", _RANK.sub("", _WHEREABOUTS.sub(r"\1", text)))
            tokens = tuple(_TOKEN.findall(text.replace("’", "'")))
            if 0 < len(tokens) <= _MAX_TOKENS and not _NOT_ENGLISH.search(text):
                yield tokens
