"""The data and the table of the `parsers` workflow: French and English parsers for bitext.

A treebank's words are not those of raw text (French "du" is "de le"), nor those of a corpus that
someone else has tokenised. So the parsers learn from each tree over several tokenisations.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from operator import itemgetter
from pathlib import Path

import spacy
import typer
from spacy.language import Language

from .. import load
from ..errors import report_without_traceback
from ..files import atomic_folder, write_text
from ..parsing.trees import to_conll
from ..pipeline.conllu import DEPREL, EMPTY, FORM, HEAD, UPOS, Sentence, read_conllu
from ..pipeline.evaluation import evaluate
from ..scfg.extraction.constituents import top_down
from .other_languages import SPLITS, attachment, report, table
from .sources import find_corpora

STEMS = {"fr": "UD_French-Sequoia/fr_sequoia-ud", "en": "UD_English-EWT/en_ewt-ud"}
TOKENISATIONS = ("treebank", "raw", "split")
_PIECE = re.compile(r"['’-]+|[^\s'’-]+")
_ELIDED = re.compile(r"(?i)(?<=[cdjlmnstu])['’]$")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _offsets(forms: Sequence[str], start: int = 0) -> list[int]:
    """Where each form begins and the last one ends, not counting white space."""
    return list(accumulate((len("".join(form.split())) for form in forms), initial=start))


def _over(tokens: Sequence[str], sentence: Sentence, starts: Sequence[int]) -> Sentence:
    """The tree over other tokens, given where its own words start among their characters.

    A token of several words stands for the highest. The later parts of a word hang on the first.
    """
    rows, heads, bounds = sentence.word_rows, sentence.tree()[0], _offsets(tokens)
    holders = [bisect_right(bounds, start) - 1 for start in starts]
    highest: dict[int, int] = {}
    for word in top_down(heads):
        highest.setdefault(holders[word], word)
    own, new_heads = [], []
    for place, token in enumerate(tokens):
        word = highest.get(place, bisect_right(starts, bounds[place]) - 1)
        row = [str(place + 1), token, EMPTY, *rows[word][UPOS : DEPREL + 1], EMPTY, EMPTY]
        if place not in highest:
            row[DEPREL] = "goeswith"
            row[UPOS] = row[UPOS] if any(map(str.isalnum, token)) else "PUNCT"
        new_heads.append(holders[heads[word] if place in highest else word])
        own.append(row)
    for row, head in zip(own, to_conll(new_heads), strict=True):
        row[HEAD] = str(head)
    return Sentence(rows=own)


def as_raw(sentence: Sentence, nlp: Language) -> Sentence:
    """The tree over the tokens that the pipeline finds in the text."""
    words, starts, end = sentence.words, list[int](), 0
    for row, size in sentence.tokens():
        forms = words[len(starts) : len(starts) + size]
        starts += _offsets(forms, end)[:-1] if "".join(forms) == row[FORM] else [end] * size
        end = _offsets([row[FORM]], end)[-1]
    tokens = [token.text for token in nlp.make_doc(sentence.text) if not token.is_space]
    return _over(tokens, sentence, starts)


def as_split(sentence: Sentence, lang: str) -> Sentence:
    """The tree as in the Hansards: no capital, no elision, and hyphens and apostrophes apart."""
    words = [_ELIDED.sub("e", word) if lang == "fr" else word for word in sentence.words]
    words[0] = words[0].lower()
    tokens = [piece for word in words for piece in _PIECE.findall(word)]
    return _over(tokens, sentence, _offsets(words)[:-1])


@app.command()
def prepare(output: Path) -> None:
    """Write train.conllu, dev.conllu and a test file for each tokenisation to OUTPUT/{fr,en}."""
    corpora = find_corpora()
    for lang, stem in STEMS.items():
        nlp = spacy.blank(lang)
        with atomic_folder(output / lang, marker="train.conllu") as folder:
            for split in SPLITS:
                sentences = read_conllu(corpora.treebank(f"{stem}-{split}.conllu"))
                rows = [(each, as_raw(each, nlp), as_split(each, lang)) for each in sentences]
                files: dict[str, Iterator[Sentence]] = {split: chain.from_iterable(rows)}
                if split == "test":
                    files = {
                        f"test-{name}": map(itemgetter(place), rows)
                        for place, name in enumerate(TOKENISATIONS)
                    }
                for name, content in files.items():
                    with write_text(folder / f"{name}.conllu") as out:
                        out.writelines(sentence.format() for sentence in content)


@app.command()
def score(training: Path, corpus: Path, output: Path) -> None:
    """Score both parsers on their test sets, in each tokenisation."""
    rows = {}
    for lang in STEMS:
        nlp = load(training / lang / "model-best")
        for name in TOKENISATIONS:
            found = evaluate(nlp, corpus / lang / f"test-{name}.conllu")
            rows[f"{lang}, {name}"] = attachment(found.right["base"], found.lengths)
    report(table(rows, []), output)


if __name__ == "__main__":
    report_without_traceback()
    app()
