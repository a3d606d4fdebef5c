"""The project as users meet it: its workflow, its wheel, and spaCy's own commands."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import srsly
from weasel.util import load_project_config

ROOT = Path(__file__).parent.parent


def python(*arguments, cwd, **environment):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PATH": path, "OMP_NUM_THREADS": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_parses_from_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "spacy_bitrerank", source / "spacy_bitrerank")
    for name in ("setup.cfg", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python("-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    code = "import spacy_bitrerank as b; print(b.__file__); print(b.load()('猫')._.translation)"
    output = python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")).splitlines()
    assert Path(output[0]).is_relative_to(tmp_path / "site")
    assert "cat" in output[1].lower()


def test_spacy_evaluates_and_packages_with_no_import(train_reranker, toy, tmp_path):
    model = train_reranker("graph")
    python("-m", "spacy", "convert", toy, tmp_path, cwd=tmp_path)
    python("-m", "spacy", "evaluate", model, "toy.spacy", "-o", "scores.json", cwd=tmp_path)
    assert json.loads((tmp_path / "scores.json").read_text())["dep_uas"] > 0.9
    python(
        "-m", "spacy", "package", model, tmp_path, "--build", "none", "--name", "toy", cwd=tmp_path
    )
    (package,) = tmp_path.glob("zh_toy-*")
    requirements = json.loads((package / "meta.json").read_text())["requirements"]
    assert any(each.replace("_", "-").startswith("spacy-bitrerank") for each in requirements)
    install = ("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site")
    python(*install, package, cwd=tmp_path)
    code = "import zh_toy; print(zh_toy.load()('我喜欢猫。')[0].dep_)"
    assert python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")) == "nsubj\n"


def test_spacy_train_reports_a_cycle_without_a_traceback(toy, tmp_path):
    cycle = toy.read_text("utf-8").replace("\t0\troot", "\t1\troot", 1)
    (tmp_path / "bad.conllu").write_text(cycle, "utf-8")
    command = [sys.executable, "-m", "spacy", "train", ROOT / "configs" / "graph-base.cfg"]
    command += ["--paths.train", "bad.conllu", "--paths.dev", toy]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: bad.conllu, line 4: '我' is not part of a tree")
    assert done.stderr.count("\n") == 1


def test_every_step_of_the_project_stays_one_command(tmp_path):
    """spaCy joins a line that ends in a variable to a next that starts with one."""
    shutil.copy(ROOT / "project.yml", tmp_path)
    written, loaded = srsly.read_yaml(ROOT / "project.yml"), load_project_config(tmp_path)
    sizes = [[len(each["script"]) for each in config["commands"]] for config in (written, loaded)]
    assert sizes[0] == sizes[1]


@pytest.mark.corpora
def test_the_quick_workflow_runs_and_then_skips_every_step(data, tmp_path):
    shutil.copy(ROOT / "project.yml", tmp_path)
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    project = ("-m", "spacy", "project")
    python(*project, "assets", cwd=tmp_path, BITRERANK_DATA=str(data))
    python(*project, "run", "quick", cwd=tmp_path, BITRERANK_DATA=str(data))
    rows = json.loads((tmp_path / "metrics" / "quick" / "results.json").read_text())
    assert [row["parser"] for row in rows] == ["transition", "graph"]
    for row in rows:
        assert row["oracle"]["uas"] > row["reranked"]["uas"] >= row["base"]["uas"] > 30
    again = python(*project, "run", "quick", cwd=tmp_path, BITRERANK_DATA=str(data))
    assert again.count("Skipping") == 3
