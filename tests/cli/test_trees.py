import pytest
import spacy
import typer
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_bitrerank.cli.trees import trees
from spacy_bitrerank.errors import BitrerankError


def run(*arguments):
    app = typer.Typer()
    app.command()(trees)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_conllu_to_penn_brackets_with_a_line_for_each_sentence(tmp_path):
    row = "1\t:)\t_\tSYM\t_\t_\t{}\troot\t_\t_\n\n"
    (tmp_path / "in").write_text(row.format("_") + "# sent_id = 2\n\n" + row.format(0))
    done = run(tmp_path / "in", "--labels", "relation")
    assert done.stdout == "(())\n\n(root (SYM :-RRB-))\n"
    assert (
        done.stderr == f"{tmp_path / 'in'}, line 1: skipped a sentence whose heads make no tree.\n"
    )


def test_text_is_parsed_in_another_process(bases, tmp_path):
    (tmp_path / "in").write_text("\n我 喜欢 猫 。\n", "utf-8")
    run(tmp_path / "in", "--pipeline", bases["graph"], "--tokenized", "-o", tmp_path / "out")
    nlp = spacy.load(bases["graph"])
    tag = nlp(Doc(nlp.vocab, ["我", "喜欢", "猫", "。"]))[0].pos_
    tree = f"(VP ({tag} 我) (VERB 喜欢) (NOUN 猫) (PUNCT 。))"
    assert (tmp_path / "out").read_text("utf-8") == f"\n{tree}\n"
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}


def test_tokenized_needs_a_pipeline(toy):
    with pytest.raises(BitrerankError, match="Add --pipeline"):
        run(toy, "--tokenized")
