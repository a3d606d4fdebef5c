import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import atomic_folder, read_lines, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError), write_text(tmp_path / "out") as out:
        out.write("half")
        raise RuntimeError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_only_line_endings_end_lines(tmp_path):
    with write_text(tmp_path / "x.gz") as out:
        out.write("\ufeffa\u2028b\r\n\nc")
    assert list(read_lines(tmp_path / "x.gz")) == ["a\u2028b", "", "c"]


def test_a_folder_of_other_work_is_not_replaced(tmp_path):
    (tmp_path / "thesis").write_text("mine")
    with pytest.raises(BitrerankError, match="not an earlier output"), atomic_folder(tmp_path, "m"):
        pass
    assert (tmp_path / "thesis").read_text() == "mine"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BitrerankError, match="absent: cannot be read: No such file"):
        list(read_lines(tmp_path / "absent"))
