"""BLEU, chrF, TER and METEOR, each as statistics of sentences and a score of their sum."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import regex
import sacrebleu
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from ..errors import BitrerankError

Lines = Sequence[str]
#: Scripts without spaces between words, by language. Japanese has Han too, so it comes first.
_UNSPACED = {
    "ja": r"\p{Hiragana}\p{Katakana}",
    "zh": r"\p{Han}",
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
}
#: The share of a text's letters that makes it such a language's.
_LEAST_SHARE = 0.2


class Unavailable(BitrerankError):
    """A metric that cannot be had here, or for this language."""


class Measure(NamedTuple):
    name: str
    signature: str
    statistics: Callable[[Lines], Sequence[Sequence[float]]]
    score: Callable[[list[float]], float]


def unspaced_language(lines: Lines) -> str | None:
    """The language of text that would be nonsense to split at spaces."""
    text = "".join(lines)
    least = _LEAST_SHARE * sum(map(str.isalpha, text))
    found = (c for c, s in _UNSPACED.items() if len(regex.findall(f"[{s}]", text)) > least)
    return next(found, None)


def bleu(references: Sequence[Lines], language: str, lowercase: bool) -> Measure:
    settings: dict[str, Any] = {"lowercase": lowercase, "force": True, "references": references}
    unknown_to_sacrebleu = language in _UNSPACED and language not in ("zh", "ja")
    try:
        metric = sacrebleu.BLEU(
            tokenize="char" if unknown_to_sacrebleu else None, trg_lang=language, **settings
        )
    except RuntimeError:
        raise Unavailable(
            f"BLEU needs MeCab for this language. Install sacrebleu[{language}]."
        ) from None
    return _from_sacrebleu("BLEU", metric)


def chrf(references: Sequence[Lines], _language: str, lowercase: bool) -> Measure:
    return _from_sacrebleu("chrF", sacrebleu.CHRF(lowercase=lowercase, references=references))


def ter(references: Sequence[Lines], language: str, _lowercase: bool) -> Measure:
    asian = language in ("zh", "ja")
    if language in _UNSPACED and not asian:
        raise Unavailable(f"TER cannot find the words of language {language!r}. Use chrF.")
    metric = sacrebleu.TER(normalized=asian, asian_support=asian, references=references)
    return _from_sacrebleu("TER", metric)


def meteor(references: Sequence[Lines], language: str, _lowercase: bool) -> Measure:
    """The mean of nltk's sentence scores."""
    if language not in ("", "en"):
        raise Unavailable(f"METEOR is for English, not for language {language!r}.")
    try:
        import nltk
        from nltk.corpus import wordnet
        from nltk.translate.meteor_score import meteor_score

        version = wordnet.get_version()
    except (ImportError, LookupError):
        raise Unavailable(
            "METEOR needs nltk and WordNet. Install this package's `meteor` extra, and run "
            "`python -m nltk.downloader wordnet`."
        ) from None
    tokenize = Tokenizer13a()
    wanted = [[tokenize(line).split() for line in lines] for lines in zip(*references, strict=True)]

    def statistics(lines: Lines) -> list[tuple[float, int]]:
        pairs = zip(wanted, lines, strict=True)
        return [(meteor_score(each, tokenize(line).split()), 1) for each, line in pairs]

    signature = f"nrefs:{len(references)}|case:lc|tok:13a|wordnet:{version}|nltk:{nltk.__version__}"
    return Measure("METEOR", signature, statistics, lambda totals: 100 * totals[0] / totals[1])


MEASURES = {"bleu": bleu, "chrf": chrf, "ter": ter, "meteor": meteor}


def _from_sacrebleu(name: str, metric: Any) -> Measure:
    # Its public tests take their seed from the environment, and keep the resampled scores to
    # themselves. These are the methods that they call.
    return Measure(
        name,
        str(metric.get_signature()),
        lambda lines: metric._extract_corpus_statistics(lines, None),
        lambda totals: metric._compute_score_from_stats(totals).score,
    )
