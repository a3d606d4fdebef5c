"""Making the small, bundled form of a trained pipeline."""

import shutil
from pathlib import Path
from typing import Annotated, Any

import srsly
import typer

from .. import __version__, load
from ..errors import BitrerankError, report_without_traceback
from ..files import atomic_folder
from ..networks import round_weights, unwrap
from ..pipeline.corpus import Corpus
from ..pipeline.loading import find_reranker
from ..pretrained import SYSTEM_FOLDER, SYSTEM_LINK, locate_system

CARD = "README.md"


def bundle(
    model: Path,
    dev: Path,
    card: Path,
    output: Path,
    translator: Annotated[Path | None, typer.Option(help="A system in place of its own.")] = None,
    share: Annotated[str | None, typer.Option(help="A bundle with the same translator.")] = None,
) -> None:
    """Round MODEL's weights to 8 bits, choose beta on DEV again, and write it with its CARD."""
    nlp = load(model)
    for _, component in nlp.pipeline:
        for network in unwrap(component.model) if hasattr(component, "model") else ():
            round_weights(network)
    reranker = find_reranker(nlp)
    if translator:
        reranker.gather.translating.load_system(translator)
    spaces = nlp.add_pipe("attribute_ruler", before=reranker.name)
    spaces.add([[{"IS_SPACE": True}]], {"TAG": "_SP", "POS": "SPACE", "MORPH": ""})  # type: ignore[attr-defined]
    if nlp.has_pipe("transformer"):
        # Its output takes 3 KB a character, in memory and in every DocBin.
        cleaner: Any = nlp.add_pipe("doc_cleaner")
        # Its default also sets doc.tensor to None, which breaks Span.as_doc and Token.vector.
        cleaner.cfg["attrs"] = {"_.trf_data": None}
    reranker.choose_beta(Corpus(dev)(nlp))
    nlp.config["paths"].update({name: None for name in nlp.config["paths"] if name != "cache"})
    nlp.meta.pop("performance", None)
    nlp.meta.update(
        name="bitrerank" + output.name.removeprefix(nlp.lang or "").replace("-", "_"),
        version=__version__,
        description="Chinese words, tags and dependencies, reranked with machine English.",
        license="CC BY-SA 4.0",
        requirements=["spacy-bitrerank"],
    )
    with atomic_folder(output, marker="meta.json") as folder:
        nlp.to_disk(folder)
        # Of the strings, which are mostly the corpora's words, only the labels are needed.
        srsly.write_json(folder / "vocab" / "strings.json", sorted(_labels(nlp.meta["labels"])))
        shutil.copyfile(card, folder / CARD)
        if share:
            _share_system(folder / reranker.name, share)


def _share_system(component: Path, name: str) -> None:
    own = component / SYSTEM_FOLDER
    if _contents(own) != _contents(locate_system(name)):
        raise BitrerankError(f"{name} has another translator. Bundle it first, with the same one.")
    shutil.rmtree(own)
    (component / SYSTEM_LINK).write_text(f"{name}\n", "utf-8")


def _contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def _labels(labels: dict[str, list[str]]) -> set[str]:
    return {label for own in labels.values() for label in own}


if __name__ == "__main__":
    report_without_traceback()
    typer.run(bundle)
