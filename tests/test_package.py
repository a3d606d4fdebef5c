import ast
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest

import spacy_bitrerank

PACKAGE = Path(spacy_bitrerank.__file__).parent
LAYERS = [
    ["scfg"],
    ["parsing", "reranking", "translation"],
    ["pipeline"],
    ["display"],
    ["workflows"],
    ["cli"],
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imported(path):
    package = path.relative_to(PACKAGE.parent).parent.parts
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", RANK)
def test_imports_point_one_way(layer):
    names = [name for path in (PACKAGE / layer).rglob("*.py") for name in imported(path)]
    ours = {name[1] for name in names if name[0] == "spacy_bitrerank"}
    assert ours
    assert all(RANK.get(name, 0) <= RANK[layer] for name in ours)


@pytest.mark.parametrize(
    "module", ["scfg.decoder", "translation.builtin", "workflows.grammar", "cli"]
)
def test_the_toolkit_and_the_help_need_neither_spacy_nor_torch(module):
    code = f"import sys, spacy_bitrerank.{module}; print({{'spacy', 'torch'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_registered_name_has_an_entry_point():
    points = distribution("spacy-bitrerank").entry_points
    assert all(callable(point.load()) for point in points)
    registered = {
        node.args[0].value
        for path in PACKAGE.rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        for node in getattr(function, "decorator_list", ())
        if ast.unparse(node).startswith(("registry.", "Language.factory"))
    }
    assert registered == set(points.names)
