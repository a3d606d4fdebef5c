import json
import math
import re

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.workflows.decoding import load_joshua

FILES = {
    "grammar": """[N] ||| chat ||| cat ||| 1 0
[N] ||| chat ||| chat ||| 2 0
[A] ||| noir ||| black ||| 1 0
[A] ||| -lsb- ||| -lsb- -pipe- ||| 1 0
[NP] ||| [N,1] [A,2] ||| [A,2] [N,1] ||| 0.5 1 words=2
[B] ||| noir ||| dark ||| -50 0
""",
    "glue": """[GOAL] ||| <s> ||| <s> ||| 0
[GOAL] ||| [GOAL,1] [NP,2] ||| [GOAL,1] [NP,2] ||| -1
[GOAL] ||| [GOAL,1] [A,2] ||| [GOAL,1] [A,2] ||| -1
[GOAL] ||| [GOAL,1] [N,2] ||| [GOAL,1] [N,2] ||| -2
[GOAL] ||| [GOAL,1] </s> ||| [GOAL,1] </s> ||| 0
""",
    "lm": "\\data\\\nngram 1=5\n\\1-grams:\n"
    "-3 <unk>\n-99 <s>\n-1 </s>\n-1 cat\n-2 black\n\\end\\\n",
    "config": """# A comment.
feature-function = LanguageModel -lm_type kenlm -lm_order 5 -minimizing false -lm_file lm
feature-function = OOVPenalty
feature_function = WordPenalty
tm = thrax -owner pt -maxspan 12 -path grammar
tm = thrax glue -1 glue
default-non-terminal = [N]
top_n = 3
lm_0 2
tm_pt_0 1
tm_pt_1 0.25
tm_glue_0 -3
WordPenalty -1
OOVPenalty 0.5
""",
}
WORD = math.log10(math.e)


@pytest.fixture
def config(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "config"


def test_scores_are_joshuas(config):
    best, second, *rest = load_joshua(config).decode(["chat", "noir"], 99).hypotheses
    assert best.translation == ("black cat", ("black", "cat"), (), None)
    values = {"lm_0": -4, "tm_pt_0": -2.5, "tm_pt_1": -1, "words": 2, "tm_glue_0": 1}
    assert best.features == pytest.approx(values | {"OOVPenalty": 0, "WordPenalty": -4 * WORD})
    assert best.derivation.score == pytest.approx(-8 - 2.5 - 0.25 - 3 + 4 * WORD)
    assert second.translation.text == "black chat"
    # Any word can pass through, and a label without glue is of no use.
    assert {each.translation.text: each.features["OOVPenalty"] for each in rest}["cat noir"] == -100
    assert not any("dark" in each.translation.text for each in rest)


def test_the_command_gives_lines_lists_and_derivations(cli, config, tmp_path):
    def run(*options, text="chat noir\n \n[ |||\n"):
        done = cli("mt", "decode", "--joshua-config", config, *options, stdin=text)
        return done.stdout.splitlines(), done.stderr

    assert run() == (["black cat", "", "[ | |||"], "")
    fields = [line.split(" ||| ") for line in run("--n-best", 2)[0]]
    assert [each[:2] for each in fields[:3]] == [["0", "black cat"], ["0", "black chat"], ["1", ""]]
    assert {len(each) for each in fields} == {4}
    assert float(fields[0][3]) == pytest.approx(-13.75 + 4 * WORD, abs=1e-3)
    (tmp_path / "wanted").write_text("cat black\nblack black\n")
    lines, notice = run("--references", tmp_path / "wanted", text="chat noir\nchat noir\n")
    reached, missed = map(json.loads, lines)
    assert reached["translations"][0]["tree"] == "(GOAL (X::N{0-1} cat) (X::A{1-2} black))"
    assert (reached["reachable"], missed["reachable"], missed["translations"]) == (True, False, [])
    assert notice == "Reached 1 of 2 references.\n"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config", "-path grammar", "-path absent", "config, line 5: there is no file absent"),
        ("config", "= OOVPenalty", "= TargetBigram", "config, line 3: .* is not supported"),
        ("config", "top_n = 3", "search = stack", "config, line 8: .* is not supported"),
        ("config", "lm_0 2", "lm_0 two", "config, line 9: 'lm_0 two' is not as Joshua writes it"),
        ("config", "lm_0 2", "lm_0 = 2", "config, line 9: .* is not supported"),
        ("config", "top_n = 3", "weights-file = config", "config, line 8: .* is not supported"),
        ("config", "-owner pt", "-owner other", "tm_other_0 has no weight"),
        ("config", "tm = thrax glue -1 glue", "", "there must be a glue grammar"),
        ("grammar", "||| 2 0", "||| two 0", "grammar, line 2"),
        ("glue", "[GOAL,1] [N,2] ||| -2", "[N,2] [GOAL,1] ||| -2", "a glue grammar may have only"),
    ],
)
def test_what_cannot_be_followed_is_refused(config, file, old, new, message):
    (config.parent / file).write_text(FILES[file].replace(old, new))
    with pytest.raises(BitrerankError, match=message):
        load_joshua(config)


@pytest.mark.corpora
@pytest.mark.parametrize("name", ["hiero", "samt"])
def test_the_bengali_systems_agree_with_joshua(data, tmp_path, name):
    folder = data / "grammars" / "joshua-bn-en" / name
    text = (folder / "joshua.config").read_text("utf-8")
    (tmp_path / "config").write_text(text.replace(f"src/test/resources/bn-en/{name}", str(folder)))
    recorded = re.findall(r'^"(\S+) (.*)"$', (folder / "output.gold").read_text("utf-8"), re.M)
    found = load_joshua(tmp_path / "config").decode_file(folder / "input.bn", details=False)
    best = [result.hypotheses[0] for result in found]
    scores = [[float(s) for s, words in recorded if words == b.translation.text] for b in best]
    assert len(best) == 100
    same = (
        any(abs(s - b.derivation.score) < 0.01 for s in own)
        for b, own in zip(best, scores, strict=True)
    )
    assert sum(same) >= 85
