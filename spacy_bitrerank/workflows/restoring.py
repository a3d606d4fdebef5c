"""Turning the French-English Hansards and Europarl back into ordinary text.

Both come tokenised. The Hansards also have French elisions and contractions spelt out (l' is
always "le"), "a-t-il" as "a il", and the first word lowered. Europarl is in lower case, and has
lost every œ.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .cleaning import Pair, attach_punctuation, squeeze

_SPELLINGS = str.maketrans(
    {"’": "'", "‘": "'", "`": "'", "œ": "oe", "Œ": "Oe", "\xad": "", "\u200b": ""}
)
_HANSARD_FRENCH = [
    (re.compile(r"\b([Ll])ehon\."), r"\1'hon."),
    (re.compile(r"(?<=[a-zàéù])(?=(?:M|Ste?|Inc)\.)|(?<=\b[Tt]rès)(?=hon\.)"), " "),
    (re.compile(r"(?<=\d) ?p\. 100\b"), " %"),
]
_SPLIT_ORDINAL = re.compile(r"(?<=\d) (?=(?:st|nd|rd|th)\b)")
_SPLIT_HYPHEN = re.compile(r"(?<=\w) - (?=\w)")
_FRENCH_APOSTROPHE = re.compile(r"(?<=\w) ?' (?=\w)")
_ENGLISH_CLITIC = re.compile(r"(?i)(?<=[\w.]) ' ?(?=(?:s|t|d|m|re|ve|ll|clock)\b)|(?<=s) '(?= )")
_DOLLAR_AFTER_AMOUNT = re.compile(r"(?<=\d \$)(?=[^\W\d])")

_MUTE_H = (
    r"h(?:ab|alei|allu|armo|é(?!ri?[os]s)|e[bcx]|er[bm]|eure|ier|i[lv]|ippo|ist|om[^a]|on[nêo]"
    r"|ô|or[ailmrt]|os|uil|uiss|um|y)"
)
# After a hyphen, "le" and "je" belong to the verb before them: "faites-le à temps".
_ELISION = re.compile(
    rf"""\b( (?: (?<!-)[jlmnst] | d | (?:jus|lors|puis|quoi)?qu )
             (?=e[ ](?!onz|oui\b)(?:[aeiouàâéèêîô]|y\b|yeux|{_MUTE_H}))
           | (?<!-)c (?=e[ ](?:est|étai|eût|en[ ]est|en[ ]était))
           | quelqu (?=e[ ]une?\b)
           )e[ ]""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTRACTIONS = {"de le": "du", "de les": "des", "à le": "au", "à les": "aux"}
_CONTRACTED = re.compile(r"\b((?:[Dd]e|[àÀ]) les?)(?= (?!lui |y )(\S\w*))")
_AFTER_VERB_CUE = re.compile(
    r" (?:[ms]e|lui|pour|peut|doit|faut|devons|devrait) ([a-zé]\w+(?:er|ir|re))\b"
)
_AFTER_NOUN_CUE = re.compile(r" (?:un|ces?|son|ses|notre) (\w+(?:er|ir|re))\b")
_AFTER_SUBJECT = re.compile(
    r"(?<!-) (?:il|on) (?:[ns]e )?(?!(?:[dlmnst]e|la|comme|entre|\w*[^iar]que|que)\b)(\w*[ae])\b"
)
_BEFORE_SUBJECT = re.compile(r"\b(\w*[ae]) (?=(?:il|elle|on)\b)")
_LOST_LIGATURE = re.compile(
    r"\b(?:(?:man)?(?=uvr)|[cs](?=urs?\b(?<!sur))|[vn](?=u[xd]s?\b)|b(?=ufs?\b))"
)
_WORD = re.compile(r"\w+")
_INNER_WORD = re.compile(r"(?<=[\w,][ '])\w+")


def unify_french(text: str) -> str:
    """One apostrophe, one kind of space, and no ligature."""
    return " ".join(text.translate(_SPELLINGS).split())


def restore_hansards(pairs: Sequence[Pair]) -> list[Pair]:
    text = "\n".join(pair.source for pair in pairs)
    infinitives = _infinitives(text)
    finite = set(_AFTER_SUBJECT.findall(text))

    def invert(match: re.Match[str]) -> str:
        return f"{match[1]}-t-" if match[1] in finite else match[0]

    def contract(match: re.Match[str]) -> str:
        # Before an infinitive "le" is a pronoun, which does not contract: "de le faire".
        if match[2] in infinitives:
            return match[0]
        short = _CONTRACTIONS[match[1].lower()]
        return short if match[1].islower() else short.capitalize()

    def restore(pair: Pair) -> Pair:
        fr, en = (_SPLIT_HYPHEN.sub("-", side) for side in squeeze(pair))
        for pattern, replacement in _HANSARD_FRENCH:
            fr = pattern.sub(replacement, fr)
        fr = _ELISION.sub(r"\1'", _BEFORE_SUBJECT.sub(invert, fr))
        fr = _CONTRACTED.sub(contract, fr)
        return _finish(fr, _SPLIT_ORDINAL.sub("", en.replace("''", '"')))

    return list(map(restore, pairs))


def restore_europarl(pairs: Iterable[Pair], cased: Sequence[Pair]) -> list[Pair]:
    """Each word gets the case that it usually has within the sentences of `cased`."""
    forms = [_usual_forms(pair[side] for pair in cased) for side in range(2)]

    def recase(text: str, usual: dict[str, str]) -> str:
        return _WORD.sub(lambda word: usual.get(word[0], word[0]), text.replace(" @-@ ", "-"))

    return [
        _finish(*map(recase, (_LOST_LIGATURE.sub(r"\g<0>oe", fr), en), forms)) for fr, en in pairs
    ]


def _infinitives(text: str) -> set[str]:
    verbs, nouns = (Counter(cue.findall(text)) for cue in (_AFTER_VERB_CUE, _AFTER_NOUN_CUE))
    return set(verbs - nouns) - {"pouvoir"}  # A common verb, but a noun after "le".


def _usual_forms(texts: Iterable[str]) -> dict[str, str]:
    counts = Counter(word for text in texts for word in _INNER_WORD.findall(text))
    return {word.lower(): word for word, _ in reversed(counts.most_common())}


def _finish(fr: str, en: str) -> Pair:
    fr = attach_punctuation(_FRENCH_APOSTROPHE.sub("'", unify_french(fr)))
    en = attach_punctuation(_ENGLISH_CLITIC.sub("'", en))
    return Pair(*map(_capitalize, squeeze(Pair(_DOLLAR_AFTER_AMOUNT.sub(" ", fr), en))))


def _capitalize(text: str) -> str:
    """Raise the first letter, or the whole first word of a heading in capitals."""
    is_heading = text.partition(" ")[2].isupper()
    return text.upper() if is_heading else text[:1].upper() + text[1:]
