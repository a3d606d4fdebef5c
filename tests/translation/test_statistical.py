import pickle
from itertools import islice, permutations

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import read_lines
from spacy_bitrerank.translation.statistical import StatisticalAligner


def positions(aligner, source, target):
    return [link[:2] for link in aligner([(source.split(), target.split())])[0]]


def test_an_empty_aligner_uses_glosses_and_equal_strings():
    links = positions(
        StatisticalAligner("zh", "en"), "總統 2019 訪問 NASA", "presidents visited NASA 2019"
    )
    assert links == [(0, 0), (1, 3), (2, 1), (3, 2)]


def test_learns_any_language_pair_and_adds_to_what_it_knows():
    aligner = StatisticalAligner("xx", "xx")
    for letters in "abcde", "fghij":
        triples = permutations(letters, 3)
        aligner.fit([([a, b, c], [f"{c}2", f"{a}2", f"{b}2"]) for a, b, c in triples])
    assert positions(aligner, "a f b", "b2 f2 a2") == [(0, 2), (1, 1), (2, 0)]


def test_pairs_are_aligned_alone(system, bitext):
    aligner = StatisticalAligner("zh", "en").from_disk(system)
    pairs = [([], []), *bitext[:5], (["新", "词"], ["new", "words"]), (["书"], []), ([], ["book"])]
    together = aligner(pairs)
    assert together == [aligner([pair])[0] for pair in pairs]
    assert together[0] == together[-1] == together[-2] == ()
    assert [link[:2] for link in together[1]] == [(0, 0), (1, 1), (2, 4), (3, 3), (4, 2), (5, 5)]
    assert aligner([]) == []


@pytest.mark.parametrize("n_pairs", [0, 20])
def test_saves_one_file_and_pickles(bitext, tmp_path, n_pairs):
    aligner = StatisticalAligner("zh", "en")
    aligner.fit(bitext[:n_pairs])
    aligner.to_disk(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["lexicon.zip"]
    loaded = pickle.loads(pickle.dumps(StatisticalAligner("zh", "en").from_disk(tmp_path)))
    assert loaded(bitext) == aligner(bitext)


def test_long_pairs():
    words = [str(number) for number in range(600)]
    aligner = StatisticalAligner("xx", "xx")
    assert [link[:2] for link in aligner([(words, words)])[0]] == [(i, i) for i in range(600)]
    with pytest.raises(BitrerankError, match="6000 and 6000 words"):
        aligner([(words * 10, words * 10)])


def test_refuses_a_system_for_other_languages(system):
    with pytest.raises(BitrerankError, match="is for zh to en, and the aligner is for fr to en"):
        StatisticalAligner("fr", "en").from_disk(system)


@pytest.mark.corpora
def test_finds_the_sure_links_of_the_hansards(data):
    gold = data / "alignments" / "hansards-fr-en"
    test = [line.split("|||") for line in read_lines(gold / "enfr.src-tgt")]
    sides = (read_lines(data / "bitext" / "fr-en" / f"hansards.{lang}.gz") for lang in ("en", "fr"))
    pairs = [(s.split(), t.split()) for s, t in [*test, *islice(zip(*sides, strict=True), 10_000)]]
    aligner = StatisticalAligner("en", "fr")
    aligner.fit(pairs)
    right = n_found = recalled = n_sure = 0
    for links, line in zip(
        aligner(pairs[: len(test)]), read_lines(gold / "enfr.gold"), strict=True
    ):
        found = {f"{i + 1}-{j + 1}" for i, j, _ in links}
        right += len(found & set(line.replace("p", "-").split()))
        recalled += len(found & set(line.split()))
        n_found, n_sure = n_found + len(found), n_sure + line.count("-")
    assert right / n_found > 0.88 and recalled / n_sure > 0.88
