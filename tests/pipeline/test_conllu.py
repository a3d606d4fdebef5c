import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu

FRENCH = """# text = Loin du Mans.
1	Loin	loin	ADV	_	_	0	root	_	_
2-3	du	_	_	_	_	_	_	_	_
2	de	de	ADP	_	_	4	case	_	_
3	le	le	DET	_	_	4	det	_	_
4	Mans	Mans	PROPN	_	_	1	obl	_	SpaceAfter=No
4.1	est	être	AUX	_	_	_	_	1:cop	_
5	.	.	PUNCT	_	_	1	punct	_	_

"""


def rows(*heads):
    return "".join(f"{i}\tw\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for i, head in enumerate(heads, 1))


def read(tmp_path, content, name="x.conllu"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_conllu(tmp_path / name))


def test_multiword_tokens_and_empty_nodes_are_kept(tmp_path):
    (sentence,) = read(tmp_path, FRENCH)
    assert sentence.format() == FRENCH
    assert sentence.text == "Loin du Mans."
    assert sentence.words == ["Loin", "de", "le", "Mans", "."]
    assert sentence.tree() == ([0, 3, 3, 0, 0], ["ROOT", "case", "det", "obl", "punct"])


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FRENCH,
        FRENCH.replace("\n", "\r\n"),
        FRENCH.rstrip(),
        "\n\n" + FRENCH + " \n\n",
        FRENCH.replace("\n", " \t\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    assert [sentence.format() for sentence in read(tmp_path, saved)] == [FRENCH]


def test_gzip(tmp_path):
    assert read(tmp_path, gzip.compress(FRENCH.encode()), "x.gz")[0].format() == FRENCH


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rows(0) + "2\tw\n", "line 2: expected 10 columns separated by tabs, found 2"),
        (rows(0) + rows(0), "line 2: expected word 2, found ID 1; put a blank line"),
        (rows(0, "x"), "line 2: the HEAD 'x' is not a word number"),
        (rows(0, 3, 2), "line 2: 'w' is not part of a tree: .* cycle"),
        (rows(0, 2), "line 2: 'w' is its own head"),
        (rows(0, 0), "line 2: .* second root"),
        (rows(0, 9), "line 2: .* outside the sentence"),
        (rows(0, -1), "line 2: .* outside the sentence"),
        (rows(0, "_"), "line 2: 'w' has no head"),
        (rows(0).encode() + "# 中文".encode("gbk"), "line 2: this is not UTF-8"),
    ],
)
def test_faults_name_file_line_and_cause(tmp_path, content, message):
    with pytest.raises(BitrerankError, match=f"x.conllu, {message}"):
        read(tmp_path, content)[0].tree()


CELLS = st.sampled_from(["1", "2", "0", "-1", "1-2", "1.1", "_", "", "#", "猫", "٣", "9" * 30])


@given(st.lists(st.lists(CELLS, min_size=9, max_size=10).map("\t".join), max_size=3))
def test_any_file_is_refused_or_reads_back_the_same(tmp_path_factory, lines):
    folder = tmp_path_factory.mktemp("any")
    try:
        written = "".join(sentence.format() for sentence in read(folder, "\n".join(lines)))
    except BitrerankError as error:
        assert ", line " in str(error)
    else:
        assert "".join(sentence.format() for sentence in read(folder, written)) == written
