import json
import shutil

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.labels.relabelling import collapse_grammar, refine_grammar


def without(key):
    def damage(path):
        manifest = json.loads(path.read_bytes())
        del manifest["about"][key]
        path.write_text(json.dumps(manifest))

    return damage


@pytest.fixture(scope="module")
def collapsed(grammar_of, phrase, tmp_path_factory):
    rows = [phrase("chat", "noir", False), phrase("chats", "noirs", False, ("NS", "NN", "A", "JJ"))]
    return collapse_grammar(grammar_of(rows), tmp_path_factory.mktemp("collapsed") / "g").path


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("skipped.tsv", lambda path: path.unlink()),
        ("skipped.tsv", lambda path: path.write_text("heading\nx\tfile\t1\treason\n")),
        ("renames.tsv", lambda path: path.unlink()),
        ("renames.tsv", lambda path: path.write_text("")),
        ("corpus/00000.parquet", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        *(("grammar.json", without(key)) for key in ("settings", "corpus", "pairs")),
    ],
)
def test_a_damaged_grammar_says_what_to_do(collapsed, tmp_path, name, damage):
    damage(shutil.copytree(collapsed, tmp_path / "g") / name)
    with pytest.raises(BitrerankError, match="is damaged .* Copy or extract it again"):
        refine_grammar(tmp_path / "g", tmp_path / "out")
