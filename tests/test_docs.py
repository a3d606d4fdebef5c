"""The manual: its examples run, its links resolve, and its reference agrees with the code.

Each page's examples run in order, in this process, in a folder of stand-ins for the files that they
name. A block is run unless it is marked `text`, and a command that `Shell` does not know fails.
"""

import configparser
import importlib.metadata
import importlib.util
import inspect
import io
import re
import shlex
import shutil
from contextlib import ExitStack, chdir, redirect_stdout
from functools import cache
from pathlib import Path
from string import Template
from unittest.mock import patch

import duckdb
import pytest
import spacy
import srsly
import typer
from distributed import LocalCluster
from spacy.cli._util import parse_config_overrides
from spacy.cli.train import train as spacy_train
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.files import read_lines
from spacy_bitrerank.pipeline import loading
from spacy_bitrerank.pretrained import BUNDLED, locate, locate_system
from spacy_bitrerank.scfg.jobs import Job

ROOT = Path(__file__).parent.parent
PAGES = {
    path.stem: path
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
#: These train on a real treebank, or download more than the encoder of `zh`.
NEED_CORPORA = {"training", "translator"}
#: What a page's examples print or, after a file's name, write.
EXPECTED = {
    "README": ["# text = 他在北京工作。", "Beijing", "[NP::NP] |||", ("demo.html", "<svg")],
    "cluster": [("samt/grammar.json", "samt"), ("parsed/news/a.txt.conllu", "cat")],
    "grammars": ["[('cars', 1)]", "('N A', 'NN JJ', 1)"],
    "labels": [" 3]\n"],
    "mt": ["BLEU", "Beijing", ("output.en", "Blue")],
    "own-parser": ["UAS", "['nsubj', 'ROOT', 'obj']"],
    "own-translations": ["# text_en = I like cats.", "[['I'], ['like'], ['cats']]"],
    "parsing": ["Beijing", ("demo.conllu", "# text_en"), ("parsed/news/a.txt.conllu", "cat")],
    "training": ["house", "Beijing"],
    "viewing": ["\n1-10 ", ("demo.html", "<svg"), ("bank.html", "2 sentences")],
}
PAIRS = [
    ("les voitures bleues", "blue cars"),
    ("une voiture rouge passe", "a red car passes"),
    ("une voiture bleue", "a blue car"),
    ("les voitures rouges", "red cars"),
]
FENCE = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.M)
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg", "utf-8")


def text_of(page):
    return PAGES[page].read_text("utf-8")


def examples(page):
    return [block for block in FENCE.findall(text_of(page)) if block[0] != "text"]


class Shell:
    """The little of a shell that the manual uses, without a start-up for each command."""

    def __init__(self, request, stack):
        self.request, self.stack = request, stack
        self.variables, self.cluster = {}, None

    def localise(self, code):
        return code.replace("tcp://HOST:8786", self.cluster or "")

    def run(self, block):
        for line in block.replace("\\\n", "").splitlines():
            if assigned := re.fullmatch(r'(\w+)="(.*)"', line):
                self.variables[assigned[1]] = assigned[2]
                continue
            line, _, file = (
                Template(self.localise(line)).substitute(self.variables).partition(" > ")
            )
            output = ""
            for command in line.split(" | "):
                program, *arguments = shlex.split(command, comments=True)
                output = getattr(self, f"_{program}")(arguments, output) or ""
            if file:
                Path(file).write_text(output, "utf-8")
            else:
                print(output)

    def _bitrerank(self, arguments, stdin):
        # CliRunner's standard input has no descriptor to read.
        Path("stdin").write_text(stdin, "utf-8")
        with Path("stdin").open() as file, patch("sys.stdin", file):
            out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
            with redirect_stdout(out), pytest.raises(SystemExit) as end:
                app(arguments)
        assert end.value.code == 0, arguments
        return out.buffer.getvalue().decode()

    def _echo(self, arguments, stdin):
        return " ".join(arguments) + "\n"

    def _head(self, arguments, stdin):
        return "".join(stdin.splitlines(keepends=True)[:10])

    def _dask(self, arguments, stdin):
        if arguments[0] == "scheduler":
            local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
            cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local)
            self.cluster = self.stack.enter_context(cluster).scheduler_address
        else:
            assert arguments[:2] == ["worker", self.cluster]

    def _spacy(self, arguments, stdin):
        match arguments:
            case ["train", config, "-o", output, *options]:
                overrides = parse_config_overrides(options, env_var=None) | self._briefly(config)
                spacy_train(config, output, overrides=overrides)
            # Workflows take hours. test_project.py runs the quick one.
            case ["project", "run", name]:
                project = srsly.read_yaml(ROOT / "project.yml")
                assert name in [*project["workflows"], *(c["name"] for c in project["commands"])]
            case _:
                assert arguments in (["project", "assets"], ["project", "assets", "--extra"])

    def _briefly(self, config):
        settings = {"training.max_steps": 2, "training.eval_frequency": 1}
        text = Path(config).read_text("utf-8")
        if "JackknifedCorpus" in text:
            settings["corpora.train.folds"] = 0
        if "AdaptedTransformer" in text:
            encoder = self.request.getfixturevalue("tiny_encoder")
            settings |= {name.replace("__", "."): value for name, value in encoder.items()}
        if "NeuralTranslator" in text:
            own = {"model": "google-t5/t5-small", "prefix": "translate: ", "beams": 1}
            settings |= {f"components.bitrerank.translator.{k}": v for k, v in own.items()}
        return settings

    # The rest install, download or run experiments, so only what they name is checked.

    def _make(self, arguments, stdin):
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text("utf-8")

    def _pip(self, arguments, stdin):
        extra = re.fullmatch(r"install \.\[(\w+)]", " ".join(arguments))[1]
        assert extra in SETUP["options.extras_require"]

    def _python(self, arguments, stdin):
        match arguments:
            case ["-m", module, *rest] if module.startswith("spacy_bitrerank."):
                program = importlib.import_module(module).app
                assert CliRunner().invoke(program, [*rest, "--help"]).exit_code == 0
            case ["-m", module, *_]:
                assert importlib.util.find_spec(module)
            case [script, *_]:
                assert (ROOT / script).is_file()


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, toy):
    folder = tmp_path_factory.mktemp("manual")
    for name in ("samples", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    treebank = toy.read_text("utf-8")
    french, english = ([f"{line}\n" for line in side] for side in zip(*PAIRS, strict=True))
    files = {
        "train.conllu dev.conllu test.conllu": treebank,
        "corpus/treebank/train.conllu corpus/treebank/dev.conllu": treebank,
        "words.conllu": treebank.split("\n\n")[0],
        "text.zh test.zh corpus.zh texts/news/a.txt": "我喜欢猫。\n",
        "text.en corpus.en reference.en new.en": "I like cats.\n",
        "baseline.en": "I love cats.\n",
        "text.links": "0-0 1-1 2-2\n",
        "train.fr": "".join(french[:3]),
        "train.en": "".join(english[:3]),
        "dev.fr test.fr test.tok.fr corpus.fr": french[3],
        "dev.en test.en test.tok.en": english[3],
    }
    for names, text in files.items():
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    (folder / "gbk.txt").write_text("我喜欢猫。\n", "gbk")
    with chdir(folder):
        Shell(None, None).run(
            "bitrerank grammar extract --source-trees samples/cars.fr.trees -o full "
            "--target-trees samples/cars.en.trees --alignments samples/cars.links"
        )
    return folder


@pytest.fixture(scope="module")
def bundles():
    yield (loaded := cache(loading.load_pipeline))
    loaded.cache_clear()


def link(target, *names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(target)


def prepare(page, shell, request):
    """Make what a page expects its reader to have. zh-sm stands for every trained pipeline."""
    trained = ("parsers/en", "parsers/fr", "graph-base", "segmenter", "english/shuffled")
    link(locate("zh-sm"), "my-parser", *(f"training/{name}/model-best" for name in trained))
    link(locate("zh-sm"), "spacy_bitrerank/pretrained/zh-sm")
    link(locate_system("zh-sm"), "zh-en")
    if page == "formats":
        link("full", "grammar")
    if page == "measures":
        link("full", "DIR")
        shell.run(
            "bitrerank mt train train.fr train.en -o SYSTEM --source-lang fr --target-lang en"
        )
    if page == "training":
        data = request.getfixturevalue("data")
        for name, split in {"train": "train", "dev": "dev", "unseen": "test"}.items():
            lines = read_lines(data / f"treebanks/UD_French-Sequoia/fr_sequoia-ud-{split}.conllu")
            sentences = "\n".join(lines).split("\n\n")[:12]
            Path(f"{name}.conllu").write_text("\n\n".join(sentences), "utf-8")
        for lang in ("fr", "en"):
            lines = list(read_lines(data / f"bitext/fr-en/tatoeba.{lang}.gz"))[::100]
            Path(f"bitext.{lang}").write_text("\n".join(lines), "utf-8")


@pytest.fixture
def shell(request, stand_ins, bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    load, executor = loading.load_pipeline, Job._executor

    def load_once(name, **options):
        found = [each for each in BUNDLED if locate(each).resolve() == locate(name).resolve()]
        if options or not found:
            return load(name, **options)
        nlp = bundles(found[0])
        for disabled in nlp.disabled:
            nlp.enable_pipe(disabled)
        return nlp

    monkeypatch.setattr(loading, "load_pipeline", load_once)
    # Threads in place of processes, each of which would import torch again.
    monkeypatch.setattr(Job, "_executor", lambda job, memory, tasks: executor(job, None, tasks))
    with ExitStack() as stack:
        yield Shell(request, stack)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.corpora] if page in NEED_CORPORA else [])
        for page in PAGES
        if examples(page)
    ],
)
def test_examples_run(page, shell, request, capsys):
    prepare(page, shell, request)
    names = {}
    for language, code in examples(page):
        match language:
            case "sh":
                shell.run(code)
            case "python":
                exec(shell.localise(code), names)
            case "sql":
                print(duckdb.sql(code).fetchall())
            case _:
                pytest.fail(f"Mark this block as sh, python, sql or text:\n{code}")
    printed = capsys.readouterr().out
    for expected in EXPECTED.get(page, ()):
        if isinstance(expected, str):
            assert expected in printed
        else:
            assert expected[1] in Path(expected[0]).read_text("utf-8")
    if page == "grammars":
        assert re.search(r"^\[NP::NP].*", text_of(page), re.M)[0] in printed


def prose(path):
    return FENCE.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    path = PAGES[page]
    for target in re.findall(r"]\((?!https?:)([^)]+)\)", re.sub("`.*?`", "", prose(path))):
        name, _, anchor = target.partition("#")
        found = path.parent / name if name else path
        assert found.is_file(), target
        assert not anchor or anchor in anchors(found), target


def test_the_readme_lists_every_page_and_the_code_names_no_other():
    pages = {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")}
    assert set(re.findall(r"docs/[\w-]+\.md", text_of("README"))) == pages
    for path in [ROOT / "project.yml", *ROOT.glob("spacy_bitrerank/**/*.py")]:
        assert set(re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))) <= pages, path


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_the_manual_has_every_command_and_option():
    manual = "".join(text_of(page) for page in PAGES if page != "CHANGELOG")
    options = set()
    for name, command in commands(typer.main.get_command(app)):
        assert f"`{name}`" in text_of("reference")
        options |= {(*each.opts, *each.secondary_opts) for each in command.params}
    written = set(re.findall(r"--[\w-]+", manual))
    assert not [each for each in options if each[0].startswith("-") and written.isdisjoint(each)]


def test_the_python_names_of_the_reference_exist():
    table = text_of("reference").split("\n## Python")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\S+)` \| (.*?) \|", table, re.M)
    assert rows
    for module, names in rows:
        full = module if module == "spacy_bitrerank" else f"spacy_bitrerank.{module}"
        assert set(re.findall(r"\w+", names)) <= set(dir(importlib.import_module(full)))


def test_the_manual_has_every_registered_name_and_setting():
    settings = set(re.findall(r"`(\w+)`", text_of("reference") + text_of("translator")))
    # Those that only join parts together.
    settings |= {"nlp", "embed", "upstream", "grad_factor"}
    settings |= {"initial_rate", "warmup_steps", "total_steps"}
    for point in importlib.metadata.distribution("spacy-bitrerank").entry_points:
        if point.group not in ("console_scripts", "spacy_cli"):
            assert point.name.removeprefix("spacy_bitrerank.") in text_of("reference")
            assert set(inspect.signature(point.load()).parameters) <= settings, point.name


def test_the_two_reranker_configs_differ_only_in_the_segmenter():
    chinese, spaced = (
        spacy.util.load_config(ROOT / "configs" / f"{name}.cfg", interpolate=False)
        for name in ("rerank", "rerank-spaced")
    )
    del chinese["paths"]["segmenter"], chinese["components"]["segmenter"]
    del chinese["training"]["score_weights"]["token_f"], chinese["nlp"]["tokenizer"]
    del spaced["components"]["sentencizer"], spaced["nlp"]["tokenizer"]
    chinese["nlp"]["pipeline"][0] = "sentencizer"
    chinese["training"]["frozen_components"].remove("segmenter")
    chinese["nlp"]["lang"] = "xx"
    assert chinese == spaced
