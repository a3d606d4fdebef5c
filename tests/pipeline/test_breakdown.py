"""Gains and losses by relation and length, on trees whose every error is known."""

import json

import pytest
import spacy
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.pipeline import evaluation, records
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.pipeline.extensions import register_extensions

#: For each word, its head and label in gold, in the base parser's tree and in the chosen one.
SHORT = [
    ((0, "root"), (0, "root"), (0, "root")),
    ((0, "obj"), (2, "obj"), (0, "obj")),
    ((0, "obj"), (0, "iobj"), (0, "obj:x")),
    ((0, "nmod:tmod"), (0, "nmod"), (1, "nmod")),
    ((0, "obj"), (0, "obj"), (0, "nmod")),
]
ROOT, RIGHT, FIXED = SHORT[0], ((0, "dep"),) * 3, ((0, "dep"), (1, "dep"), (0, "dep"))
SENTENCES = [SHORT, [ROOT] + [RIGHT] * 9, [ROOT] + [RIGHT] * 9 + [FIXED], [ROOT] + [RIGHT] * 40]


@pytest.fixture
def score(tmp_path):
    register_extensions()
    lines = []
    for sentence in SENTENCES:
        for word, ((head, dep), _, _) in enumerate(sentence):
            lines.append(f"{word + 1}\tab\t_\t_\t_\t_\t{head + 1 if word else 0}\t{dep}\t_\t_")
        lines.append("")
    (tmp_path / "gold").write_text("\n".join(lines), "utf-8")
    gold, vocab = evaluation._Gold(list(read_conllu(tmp_path / "gold"))), spacy.blank("xx").vocab

    def parsed(sentence, first_words):
        _, base, chosen = (
            list(map(list, zip(*tree, strict=True))) for tree in zip(*sentence, strict=True)
        )
        words = first_words + ["ab"] * (len(sentence) - len(first_words))
        doc = Doc(vocab, words, heads=chosen[0], deps=chosen[1])
        records.write(records.FOUND, list(doc), {"candidates": [[*chosen, 0], [*base, 1]]})
        return doc[:]

    def score(first_words=()):
        spans = [parsed(each, list(first_words) if each is SHORT else []) for each in SENTENCES]
        return gold.score(spans, raw=bool(first_words))

    return score


def counts(groups):
    return {
        name: [group["words"], *(group[m][c] for m in ("uas", "las") for c in ("fixed", "broken"))]
        for name, group in groups.items()
    }


def test_fixed_and_broken_words_are_counted_under_their_gold_relation_and_length(score):
    found = score().breakdown()
    assert list(counts(found["by_relation"]).items()) == [
        ("dep", [59, 1, 0, 1, 0]),
        ("root", [4, 0, 0, 0, 0]),
        ("obj", [3, 1, 0, 2, 1]),
        ("nmod", [1, 0, 1, 0, 1]),
    ]
    assert counts(found["by_length"]) == {
        "1-10": [15, 1, 1, 2, 2],
        "11-20": [11, 1, 0, 1, 0],
        "41+": [41, 0, 0, 0, 0],
    }
    assert found["by_relation"]["obj"]["las"] == pytest.approx(
        {"base": 100 / 3, "reranked": 200 / 3, "fixed": 2, "broken": 1}
    )


def test_a_wrongly_segmented_word_is_neither_fixed_nor_broken(score):
    found = score(["ab", "a", "bab"]).breakdown()
    assert counts(found["by_relation"])["obj"] == [3, 0, 0, 0, 1]


def test_the_command_prints_them_beside_the_scores(score, monkeypatch):
    monkeypatch.setattr("spacy_bitrerank.pipeline.loading.load_pipeline", lambda name: None)
    monkeypatch.setattr(evaluation, "evaluate", lambda *arguments: score())
    table, as_json = (
        CliRunner().invoke(app, ["evaluate", "gold", *option]).stdout for option in ([], ["--json"])
    )
    rows = [" ".join(line.split()) for line in table.splitlines()]
    assert "obj 3 66.67 1 0 +1 33.33 2 1 +1" in rows
    assert "1-10 15 93.33 1 1 0 86.67 2 2 0" in rows
    report = json.loads(as_json)
    assert " ".join(report) == (
        "model raw translation sentences words candidates words_f1 sentences_f1 upos xpos "
        "base reranked oracle gain by_relation by_length"
    )
    assert report["gain"]["uas"] == pytest.approx(100 / 67)
