import hashlib
import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from weasel.cli.assets import project_assets
from weasel.util import load_project_config

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import read_lines, write_text
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.workflows import mt_corpora, parsers
from spacy_bitrerank.workflows.corpora import TREEBANKS, main, prepare
from spacy_bitrerank.workflows.distillation import PASSAGES
from spacy_bitrerank.workflows.other_languages import SPLITS, STEMS
from spacy_bitrerank.workflows.sources import Downloads, LocalCopy

PROJECT_FILE = Path(__file__).parents[2] / "project.yml"
OTHER_STEMS = {*STEMS.values(), *parsers.STEMS.values()}
SENTENCES = {
    "train": ["我們 學習", "貓 睡覺 !", "鳥 飛"],
    "dev": ["猫 睡觉 。", "狗 跑"],
    "test": ["鱼 游"],
    "dev-traditional": ["貓 睡覺 。", "狗 跑"],
    "test-traditional": ["魚 游"],
    "pud": ["馬 吃 草"],
}
PAIRS = {
    "flores200-devtest": [(f"花{n}", f"flower {n}") for n in range(40)],
    "ntrex": [(f"新闻{n}", f"news {n}") for n in range(16)],
    "mlqe-pe": [("他 来 了 。", "He came ."), ("魚 游 。", "Fish swim ."), ("雨", "Rain")],
    "pydocs": [("返回 *x*。然后退出。", "Return *x*. Then exit."), ("模块", "Module")],
    "tatoeba": [("馬在吃。", "the horse EATS grass"), ("雨", "Rain"), ("花 39。", "Last one.")],
    "tico19": [("洗手。", "Wash  your hands."), ("", "Nothing.")],
}
BENCHMARKS = {
    "fr": {
        "hansards": [("je ai de le pain . ", "i have bread . "), ("le eau . ", "the water . ")],
        "tatoeba": [
            ("J’ai du pain.", "I have bread."),
            ("Soeur", "Sister"),
            ("A", "Newstest2010 2"),
        ],
        "europarl-10k": [("oui !", "yes !")],
        "newstest2008": [("L’eau\u00a0!", "Water’s here")] * 2,
    },
    "zh": {"newstest2020-zhen": [("他来了！", "He has come."), ("雪", "Snow")]},
}
CATALOGUE = """\
msgid "Return *x*. "
"Then exit."
msgstr "返回 *x*。然后退出。"

#, fuzzy
msgid "Unsure"
msgstr "不确定"

msgid "Untranslated"
msgstr ""

msgid "Python"
msgstr "Python"

msgid "x = 1\\n# one"
msgstr "x = 1\\n# 一"

msgid "Module"
msgstr "模块"
"""
CATALOGUES = {"docs/about.po": CATALOGUE, "docs/library/repeat.po": CATALOGUE}


def write(path, lines):
    with write_text(path) as output:
        output.writelines(f"{line}\n" for line in lines)


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))


def write_treebanks(root):
    for split, name in TREEBANKS.items():
        lines = []
        for sentence in SENTENCES[split]:
            lines += ["# text_en = The horse eats grass."] * (split == "pud")
            for head, word in enumerate(sentence.split()):
                lines.append(f"{head + 1}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\tSpaceAfter=No")
            lines.append("")
        write(root / "treebanks" / name, lines)


@pytest.fixture
def local(tmp_path):
    root = tmp_path / "local"
    write_treebanks(root)
    for name, pairs in PAIRS.items():
        write(root / f"bitext/zh-en/{name}.zh.gz", (zh for zh, _ in pairs))
        write(root / f"bitext/zh-en/{name}.en.gz", (en for _, en in pairs))
    return LocalCopy(root)


@pytest.fixture
def downloads(tmp_path):
    root = tmp_path / "assets"
    write_treebanks(root)
    for name in ("flores200-devtest", "ntrex", "tico19"):
        write(root / f"bitext/{name}.zh", (zh for zh, _ in PAIRS[name]))
        write(root / f"bitext/{name}.en", (en for _, en in PAIRS[name]))
    for stem, (zh, en) in zip(("train", "dev", "test20"), PAIRS["mlqe-pe"], strict=True):
        members = {f"en-zh-{stem}/{stem}.pe": zh, f"en-zh-{stem}/{stem}.src": en}
        write_tar(root / f"bitext/mlqe-pe-{stem.removesuffix('20')}.tar.gz", members)
    with zipfile.ZipFile(root / "bitext/tatoeba.zip", "w") as archive:
        rows = "".join(f"{en}\t{zh}\tCC-BY\r\n" for zh, en in PAIRS["tatoeba"])
        archive.writestr("cmn-eng/cmn.txt", rows)
    write_tar(root / "bitext/pydocs.tar.gz", CATALOGUES)
    checksum = hashlib.sha256("".join(CATALOGUES.values()).encode()).hexdigest()
    return Downloads(root, {"pydocs": checksum})


@pytest.fixture
def output(tmp_path):
    return tmp_path / "corpus"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def read_pairs(output, split, lang="zh"):
    sides = (read_lines(output / "bitext" / f"{split}.{side}") for side in (lang, "en"))
    return list(zip(*sides, strict=True))


def read_texts(output, split):
    return [sentence.text for sentence in read_conllu(output / "treebank" / f"{split}.conllu")]


def test_treebanks_are_unchanged_but_for_training_sentences_that_are_held_out(local, output):
    tally = prepare(local, output)
    assert read_texts(output, "train") == ["我們學習", "鳥飛"]
    assert tally["GSD train"] == {"kept": 2, "overlap": 1}
    for split in TREEBANKS.keys() - {"train"}:
        written = output / "treebank" / f"{split}.conllu"
        assert written.read_bytes() == local.treebank(TREEBANKS[split]).read_bytes()


def test_bitext_is_cleaned_and_shares_nothing_with_held_out_sets(local, output):
    tally = prepare(local, output)
    assert read_pairs(output, "dev") == PAIRS["flores200-devtest"][30:] + PAIRS["ntrex"][14:]
    assert read_pairs(output, "train") == [
        *PAIRS["flores200-devtest"][:30],
        ("他来了。", "He came."),
        ("雨", "Rain"),
        *PAIRS["ntrex"][:14],
        ("返回 x。", "Return x."),
        ("然后退出。", "Then exit."),
        ("模块", "Module"),
        ("洗手。", "Wash your hands."),
    ]
    assert tally["tatoeba"] == {"overlap": 2, "duplicate": 1}
    assert tally["tico19"] == {"kept": 1, "empty": 1}


def test_downloads_give_the_same_files_as_a_local_copy(local, downloads, tmp_path):
    assert prepare(local, tmp_path / "a") == prepare(downloads, tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_limit_takes_from_every_source_and_leaves_other_files(local, output):
    prepare(local, output)
    (output / "notes.txt").touch()
    prepare(local, output, limit=1)
    assert all(len(read_texts(output, split)) == 1 for split in TREEBANKS)
    english = [en for _, en in read_pairs(output, "train")]
    assert english == ["flower 0", "He came.", "news 0", "Return x.", "Wash your hands."]
    assert (output / "notes.txt").exists()


def test_the_command_reads_the_local_copy_and_prints_counts(local, output, monkeypatch, capsys):
    monkeypatch.setenv("BITRERANK_DATA", str(local.root))
    monkeypatch.chdir(output.parent)
    write(Path("assets/text/nllb-seed.en"), ["It rains."])
    main(output)
    *rows, note = capsys.readouterr().out.splitlines()
    assert ["ntrex", "14", "2", "0", "0", "0"] in map(str.split, rows)
    assert note.startswith("Left out for lack of the files: the check against newsdev2017, ")
    assert "xquad, ewt, onestop, sotu." in note
    assert list(read_lines(output / "bitext/lm.en")) == ["It rains."]


@pytest.fixture
def additions(tmp_path):
    root = tmp_path / "additions"
    for place, side in enumerate(("zh", "en")):
        write(root / f"bitext/flores200-dev.{side}", [("云", "Cloud")[place]])
        write(root / f"bitext/ntrex-hant.{side}", [("消息", "news 15")[place]])
        context = ("天 很蓝。草很绿。", "The sky is blue. The grass is green.")[place]
        paragraph = {"context": context, "qas": [{"question": ("谁？", "Who?")[place]}]}
        write(
            root / f"bitext/xquad.{side}.json",
            [json.dumps({"data": [{"paragraphs": [paragraph]}]})],
        )
    units = (
        f"<tu><seg>{en}</seg><seg>{zh}</seg></tu>" for zh, en in [*PAIRS["tico19"], ("咳", "Cough")]
    )
    write(root / "bitext/tico19-all.tmx", ["<tmx>", *units, "</tmx>"])
    write(root / "text/nllb-seed.en", ["The horse eats grass!"])
    texts = {"onestop": "Snow fell. Mr. Li left.", "sotu": "We won. Snow fell."}
    write_tar(root / "text/onestop.tar.gz", {"a/Adv-Txt/1.txt": texts["onestop"]})
    write_tar(
        root / "text/sotu.tar.gz", {"a/data/1990_a.txt": texts["sotu"], "a/data/1890_a.txt": "Old."}
    )
    return Downloads(
        root, {k: hashlib.sha256(text.encode()).hexdigest() for k, text in texts.items()}
    )


def test_additions_get_their_own_files_and_no_held_out_sentence(local, additions, output):
    write(local.root / "bitext/zh-en/newstest2017.zh.gz", ["好。草很绿！"])
    write(local.root / "bitext/zh-en/newstest2017.en.gz", ["Good. We won."])
    prepare(local, output)
    train = read_pairs(output, "train")
    assert read_pairs(output, "open") == train
    prepare(LocalCopy(local.root, additions), output)
    assert read_pairs(output, "train") == train
    assert read_pairs(output, "open") == [
        *train,
        ("云", "Cloud"),
        ("咳", "Cough"),
        ("天很蓝。", "The sky is blue."),
        ("谁？", "Who?"),
    ]
    assert list(read_lines(output / "bitext/lm.en")) == ["Snow fell.", "Mr. Li left."]


@pytest.mark.parametrize(
    "name", ["bitext/tico19-all.tmx", "bitext/xquad.en.json", "text/sotu.tar.gz"]
)
def test_a_damaged_addition_is_not_passed_over(local, additions, output, name):
    (additions.root / name).write_text("<tmx>")
    with pytest.raises(BitrerankError, match=f"{name}: this download is damaged"):
        prepare(LocalCopy(local.root, additions), output)


def test_a_missing_corpus_says_what_to_do_and_writes_nothing(output, tmp_path, monkeypatch):
    monkeypatch.delenv("BITRERANK_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="assets.treebanks.*spacy project assets.*BITRERANK_DATA"):
        main(output)
    assert not output.exists()


def test_sides_of_unequal_length_leave_the_earlier_output(local, output):
    prepare(local, output)
    before = contents(output)
    write(local.root / "bitext/zh-en/tico19.en.gz", ["Only one."])
    with pytest.raises(BitrerankError, match="tico19.zh.gz has 2 lines but .*tico19.en.gz has 1"):
        prepare(local, output, limit=1)
    assert contents(output) == before


@pytest.mark.parametrize("name", ["mlqe-pe-dev.tar.gz", "pydocs.tar.gz", "tatoeba.zip"])
def test_a_truncated_archive_is_named(downloads, output, name):
    archive = downloads.root / "bitext" / name
    archive.write_bytes(archive.read_bytes()[:60])
    with pytest.raises(BitrerankError, match=f"{name}: this download is damaged"):
        prepare(downloads, output)


def test_other_catalogues_than_the_expected_ones_are_refused(downloads):
    write_tar(downloads.root / "bitext/pydocs.tar.gz", {"docs/about.po": CATALOGUE})
    with pytest.raises(BitrerankError, match="pydocs.tar.gz: .*SHA-256"):
        downloads.bitext("pydocs")


def test_the_project_downloads_just_the_files_that_are_read(
    downloads, additions, tmp_path, monkeypatch
):
    monkeypatch.delenv("BITRERANK_DATA", raising=False)
    shutil.copy(PROJECT_FILE, tmp_path)
    assets = load_project_config(tmp_path)["assets"]
    wanted = {Path(asset["dest"]).relative_to("assets") for asset in assets if not asset["extra"]}
    others = {Path(f"treebanks/{stem}-{s}.conllu") for stem in OTHER_STEMS for s in SPLITS}
    others |= {Path(f"text/{name}.json") for name in PASSAGES}
    assert wanted == contents(downloads.root).keys() | contents(additions.root).keys() | others


def test_the_project_downloads_nothing_given_a_local_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("BITRERANK_DATA", str(tmp_path / "local"))
    monkeypatch.setattr("weasel.cli.assets.fetch_asset", lambda *_: pytest.fail("downloading"))
    shutil.copy(PROJECT_FILE, tmp_path)
    with pytest.raises(SystemExit) as stop:
        project_assets(tmp_path)
    assert stop.value.code == 0


@pytest.fixture
def benchmarks(local):
    for name in set(mt_corpora.HELD_OUT_TREEBANKS) - set(TREEBANKS.values()):
        write(local.root / "treebanks" / name, ["1\tSœur\t_\tX\t_\t_\t0\troot\t_\t_", ""])
    for lang, held_out in mt_corpora.HELD_OUT.items():
        for name in {*mt_corpora.TRAIN[lang], *held_out.values()}:
            pairs = BENCHMARKS[lang].get(name, [(f"{name} {n}", f"{name} {n}") for n in (1, 2)])
            for side, lines in zip((lang, "en"), zip(*pairs, strict=True), strict=True):
                if not (path := local.root / f"bitext/{lang}-en/{name}.{side}.gz").exists():
                    write(path, lines)
    return local


def test_the_french_benchmark_is_raw_text_without_held_out_sentences(benchmarks, output):
    tally = mt_corpora.prepare(benchmarks, "fr", output / "bitext")
    assert read_pairs(output, "train", "fr") == [
        ("J'ai du pain.", "I have bread."),
        ("Oui!", "Yes!"),
    ]
    assert read_pairs(output, "dev", "fr") == [("L'eau !", "Water’s here")] * 2
    assert tally["hansards"] == {"kept": 1, "overlap": 1}
    assert tally["tatoeba"] == {"duplicate": 1, "overlap": 2}


def test_the_chinese_benchmark_takes_a_limit(benchmarks, output, monkeypatch):
    monkeypatch.setenv("BITRERANK_DATA", str(benchmarks.root))
    mt_corpora.main(mt_corpora.Direction("zh-en"), output / "bitext", limit=1)
    assert read_pairs(output, "test2020") == [("他来了！", "He has come.")]
    assert [en for _, en in read_pairs(output, "train")] == [
        *("flower 0", "news 0", "Return x.", "Wash your hands."),
        *(f"{name} 1" for name in mt_corpora.TRAIN["zh"][-4:]),
    ]


def test_the_downloads_of_the_benchmarks_are_read(tmp_path):
    stem = "copy/hansard.36.1.house.debates."
    members = {f"{stem}001.e": "yes\nno\n", f"{stem}001.f": "oui\nnon\n", f"{stem}100.e": "later"}
    write(tmp_path / "bitext/newscomm.jsonl", [json.dumps({"en": "Rain", "zh": "雨", "index": 0})])
    write_tar(tmp_path / "bitext/hansards.tar.gz", members)
    with zipfile.ZipFile(tmp_path / "bitext/tatoeba-fr.zip", "w") as archive:
        archive.writestr("fra-eng/fra.txt", "Go.\tVa !\n")
    found = Downloads(tmp_path, {"hansards": hashlib.sha256(b"yes\nno\noui\nnon\n").hexdigest()})
    assert found.bitext("hansards", "fr") == [("oui", "yes"), ("non", "no")]
    assert found.bitext("tatoeba", "fr") == [("Va !", "Go.")]
    assert found.bitext("newscomm") == [("雨", "Rain")]


@pytest.mark.corpora
def test_the_real_treebanks_have_the_checksums_of_the_project(data, tmp_path):
    shutil.copy(PROJECT_FILE, tmp_path)
    checksums = {a["dest"]: a.get("checksum") for a in load_project_config(tmp_path)["assets"]}
    others = [f"{stem}-{split}.conllu" for stem in OTHER_STEMS for split in SPLITS]
    for name in [*TREEBANKS.values(), *others]:
        found = hashlib.md5(LocalCopy(data).treebank(name).read_bytes()).hexdigest()
        assert found == checksums[f"assets/treebanks/{name}"]


@pytest.mark.corpora
def test_the_real_corpora_are_prepared(data, output):
    prepare(LocalCopy(data), output)
    train, dev = read_pairs(output, "train"), read_pairs(output, "dev")
    assert len(read_texts(output, "train")) == 3997
    assert len(set(train)) == len(train) > 100_000
    assert len(dev) == 506
    assert {side for pair in dev for side in pair}.isdisjoint(s for pair in train for s in pair)
