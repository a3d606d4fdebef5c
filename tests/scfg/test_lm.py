import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import arpa
from spacy_bitrerank.scfg.arpa import read_arpa, write_arpa
from spacy_bitrerank.scfg.kneser_ney import estimate
from spacy_bitrerank.scfg.lm import BEGIN, END, UNKNOWN, LanguageModel, advance

sentences = st.lists(st.sampled_from(["a", "|||", "<s>", "</s>", "<unk>", "\\<s>"]), max_size=6)
corpora = st.lists(sentences, min_size=1, max_size=8)
ARPA = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.25\ta\t-0.125

\\2-grams:
-0.75\t<s> a
-1.5\ta a

\\end\\
"""
#: As SRILM prunes: no `<unk>`, few back-off weights, and `a b c` without `b c`.
PRUNED = """
\\data\\
ngram 1=5
ngram 2=4
ngram 3=2

\\1-grams:
-0.9\t</s>
-99\t<s>\t-0.4
-0.5\ta\t-0.3
-0.7\tb\t0.1
-1.1\tc

\\2-grams:
-0.2\t<s> a\t-0.15
-0.6\ta b\t-0.25
-0.35\tb </s>
-0.8\tb a\t0

\\3-grams:
-0.05\t<s> a b
-0.45\ta b c

\\end\\
"""


@given(corpora, sentences, st.integers(1, 6), st.integers(1, 3))
def test_probabilities_sum_to_one(corpus, history, order, min_count):
    lm = estimate(corpus, order, min_count)
    state = BEGIN
    for word in lm.encode(history):
        _, state = advance(lm.automaton, state, word)
    outcomes = [UNKNOWN, END, *lm.ids.values()]
    assert sum(10 ** advance(lm.automaton, state, w)[0] for w in outcomes) == pytest.approx(1, 1e-5)


def test_agrees_with_the_textbook_formula():
    rng = random.Random(1)
    corpus = [[str(int(rng.paretovariate(0.6))) for _ in range(8)] for _ in range(400)]
    padded = [("B", *words, "E") for words in corpus]
    raw = Counter(s[i : i + n] for s in padded for n in (1, 2, 3) for i in range(len(s) - n + 1))
    del raw["B",]
    extended = Counter(gram[1:] for gram in raw)
    counts = {g: c if len(g) == 3 or g[0] == "B" else extended[g] for g, c in raw.items()}

    def probability(gram):
        if not gram:
            return 1 / (sum(len(g) == 1 for g in counts) + 1)
        n = Counter(c for g, c in counts.items() if len(g) == len(gram))
        y = n[1] / (n[1] + 2 * n[2])
        discount = [0, *(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))]
        rivals = [c for g, c in counts.items() if g[:-1] == gram[:-1]]
        if not rivals:
            return probability(gram[1:])
        count, spare = counts.get(gram, 0), sum(discount[min(c, 3)] for c in rivals)
        return (count - discount[min(count, 3)] + spare * probability(gram[1:])) / sum(rivals)

    lm = estimate(corpus, 3)
    for words in corpus[0], corpus[1][::-1], ["1", "new", "2"]:
        s = ("B", *words, "E")
        expected = sum(math.log10(probability(s[max(0, i - 2) : i + 1])) for i in range(1, len(s)))
        assert lm.score(words) == pytest.approx(expected, abs=1e-4)


@given(corpora, sentences, st.integers(1, 4))
def test_both_formats_keep_the_scores(tmp_path_factory, corpus, sentence, order):
    lm, folder = estimate(corpus, order), tmp_path_factory.mktemp("lm")
    write_arpa(lm, folder / "lm.gz")
    lm.save(folder / "lm.zip")
    for loaded in read_arpa(folder / "lm.gz"), LanguageModel.load(folder / "lm.zip"):
        assert loaded.vocabulary == lm.vocabulary
        assert loaded.score(sentence) == lm.score(sentence)


def test_backs_off_as_arpa_defines(tmp_path):
    (tmp_path / "lm").write_text(ARPA)
    assert read_arpa(tmp_path / "lm").score(["a", "a", "b"]) == -0.75 - 1.5 - (0.125 + 2) - 1


@pytest.mark.parametrize("block_lines", [1, 3, 100])
def test_scores_are_those_of_kenlm(tmp_path, monkeypatch, block_lines):
    monkeypatch.setattr(arpa, "_BLOCK_LINES", block_lines)
    (tmp_path / "lm").write_text(PRUNED)
    write_arpa(read_arpa(tmp_path / "lm"), tmp_path / "again")
    # From kenlm 0.3.0.
    theirs = {"": -1.3, "a b": -0.85, "a b c": -1.6, "b a b a": -4.75, "a new b": -101.7}
    for lm in read_arpa(tmp_path / "lm"), read_arpa(tmp_path / "again"):
        assert {text: lm.score(text.split()) for text in theirs} == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", "line 15: .*not an ARPA model"),
        ("ngram 2=2", "ngram 3=2", "line 3: expected `ngram 2=COUNT`"),
        ("ngram 1=4", "ngram 1=5", "line 11: the header promises 5 1-grams, found 4"),
        ("-0.25", "much", "line 9: expected a number, found `much`"),
        ("-0.25", "nan", "line 9: expected a number"),
        ("a a", "a", "line 13: expected a score, 2 word"),
        ("a a", "a b", "line 13: `a b` has a context or last word that is not listed"),
        ("a a", "<s> a", "line 13: `<s> a` is listed twice"),
        ("<s> a\n-1.5", "b a\nmuch", "line 12: `b a` has a context"),
        ("<s>\t-0.5", "b", "line 12: `<s> a` has a context"),
        ("\\end\\\n", "", "line 14: expected .*found the end of the file"),
    ],
)
def test_bad_arpa_names_the_line(tmp_path, monkeypatch, old, new, message):
    monkeypatch.setattr(arpa, "_BLOCK_LINES", 3)
    (tmp_path / "bad.arpa").write_text(ARPA.replace(old, new))
    with pytest.raises(BitrerankError, match=f"bad.arpa, {message}"):
        read_arpa(tmp_path / "bad.arpa")
