"""The experiments. `pud` and `gsd` write rows as JSON, of which `report` makes tables and plots."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
import srsly
import torch
import typer
from tqdm import tqdm

from .. import languages, load
from ..errors import report_without_traceback
from ..files import write_text
from ..parsing.adapters import Pretrained
from ..pipeline.choosing import Chooser
from ..pipeline.controls import Setting
from ..pipeline.evaluation import Evaluation
from ..pipeline.lessons import Lesson
from ..pipeline.loading import find_reranker
from ..translation.encoder import DEFAULT_ENCODER, EncoderAligner
from .reports import report
from .results import BASES, interval
from .tables import markdown
from .trials import Material, Recipe, attempt, pooled, row

SETTINGS: tuple[Setting, ...] = ("machine", "none", "shuffled")
FOLDS = 5
#: Of the sentences outside a test fold, one in this many chooses beta.
DEV_SHARE = 8
K, SWEEP = 12, (2, 4, 12, 32, 64)
_MODEL = "components.bitrerank.model"
#: For the window MLP's pretrained embeddings, and to align the human English.
ENCODERS = {
    "source": "google-bert/bert-base-chinese",
    "target": "google-bert/bert-base-uncased",
    "both": DEFAULT_ENCODER,
}

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(report)


@dataclass
class Variant:
    name: str
    overrides: dict[str, Any] = field(default_factory=dict)
    #: Whether the base parser's own encoder takes the place of the pretrained one.
    base_encoder: bool = False
    target_pipeline: str | None = None
    #: Whether it is tried with human English too.
    human: bool = False

    def lessons(self, material: Material, setting: Setting) -> list[Lesson]:
        lessons = material.lessons(setting, self.target_pipeline)
        if not self.base_encoder:
            return lessons
        instances = [lesson.evidence.instance for lesson in lessons]
        vectors = [each.doc.tensor[each.numbers] for each in instances]
        return [each.changed(vectors=own) for each, own in zip(lessons, vectors, strict=True)]


@app.command()
def pud(
    training: Path,
    treebank: Path,
    output: Path,
    scorer: str = typer.Option(..., help="window or contextual"),
    target_pipeline: str | None = typer.Option(None, help="An English parser, for more rows."),
    steps: int = typer.Option(300, help="Of the contextual scorer's training in each fold."),
) -> None:
    """Five folds of a TREEBANK with human English: MM, GM, GG, the ablations and the k sweep."""
    ending = "" if scorer == "window" else "-contextual"
    materials, aligner = {}, EncoderAligner("zh", "en", model=ENCODERS["both"])
    for base in BASES:
        config = {"components.bitrerank.k": max(SWEEP)}
        nlp = load(training / f"{base}{ending}" / "model-best", config=config)
        find_reranker(nlp).gather.translating.aligner = aligner
        materials[base] = Material(nlp, treebank)
    with tempfile.TemporaryDirectory() as folder:
        if scorer == "window":
            variants = _window_variants(materials["graph"], Path(folder))
        else:
            variants = _contextual_variants(steps, target_pipeline)
        rows: list[dict[str, Any]] = []
        for variant in variants:
            rows += _cross_validate(variant, materials)
            _write(output, rows, study="pud", scorer=scorer)


def _window_variants(material: Material, folder: Path) -> list[Variant]:
    instances = [lesson.evidence.instance for lesson in material.lessons("machine")]
    words = {
        "source": ("zh", {word for each in instances for word in each.words}),
        "target": ("en", {word for each in instances for word in each.translation.tokens}),
    }
    for side, (lang, own) in words.items():
        _write_vectors(folder / side, ENCODERS[side], lang, sorted(own))
    return [
        Variant("", human=True),
        Variant("no child features", {f"{_MODEL}.children": False}),
        Variant("pretrained embeddings", {f"paths.{s}_vectors": str(folder / s) for s in words}),
    ]


def _write_vectors(path: Path, encoder: str, lang: str, words: list[str]) -> None:
    """Each word's vector is the mean of its pieces' input embeddings."""
    pretrained = Pretrained(encoder, layers=1)
    table = pretrained.model.get_input_embeddings().weight
    spelled = list(map(languages.get(lang).normalize, words))
    with write_text(path) as out:
        for word, pieces in zip(spelled, pretrained.pieces(spelled), strict=True):
            if pieces:
                print(word, *table[torch.tensor(pieces)].mean(dim=0).numpy().round(4), file=out)


def _contextual_variants(steps: int, target_pipeline: str | None) -> list[Variant]:
    small = {"training.max_steps": steps, "training.batcher.size": 400, f"{_MODEL}.depth": 1}
    variants = [
        Variant("", small, human=True),
        Variant("no tree features", small | {f"{_MODEL}.rank": 0}),
        Variant("no pretrained encoder", small, base_encoder=True),
    ]
    parsed = {"English parse": {}, "English parse, no English words": {f"{_MODEL}.target_width": 0}}
    return variants + [
        Variant(name, small | own, target_pipeline=target_pipeline, human=True)
        for name, own in (parsed.items() if target_pipeline else ())
    ]


def _split(lessons: list[Lesson], fold: int, k: int) -> tuple[list[Lesson], ...]:
    """Training, dev and test sentences. A fold is one stretch, so that articles stay together."""
    lessons = [lesson.changed(k) for lesson in lessons]
    start, end = (len(lessons) * each // FOLDS for each in (fold, fold + 1))
    rest = lessons[end:] + lessons[:start]
    return rest[len(rest) // DEV_SHARE :], rest[: len(rest) // DEV_SHARE], lessons[start:end]


def _cross_validate(variant: Variant, materials: dict[str, Material]) -> Iterator[dict[str, Any]]:
    #: By base, row, k (None outside the sweep), and the settings of training and test.
    found: dict[tuple, list[Evaluation]] = defaultdict(list)
    settings: list[Setting] = [*SETTINGS, "given"] if variant.human else [*SETTINGS]
    for fold, trained in tqdm(list(product(range(FOLDS), settings)), variant.name or "all"):
        chooser = None
        for base, material in reversed(materials.items()):
            # A scorer that searches finds its own rivals, so one serves both bases.
            if chooser is None or not chooser.search or variant.base_encoder:
                train = _split(variant.lessons(material, trained), fold, K)[0]
                chooser = Recipe(material.nlp, variant.overrides).train(train)
            tested: list[Setting] = ["given", "machine"] if trained == "given" else [trained]
            for setting, (name, k, own) in product(tested, _uses(variant, chooser, trained)):
                _, dev, test = _split(variant.lessons(material, setting), fold, k or K)
                result = attempt(own, own.tune(dev), test)
                for shown in (None, K) if k == K else (k,):
                    found[base, name, shown, trained, setting].append(result)
    for (base, name, k, trained, setting), folds in found.items():
        if trained in ("machine", "given"):
            english = "".join("G" if each == "given" else "M" for each in (trained, setting))
            none, shuffled = (pooled(found[base, name, k, s, s]) for s in SETTINGS[1:])
            names = {"parser": base, "english": english, "variant": name, "k": k}
            yield row(pooled(folds), none, shuffled, **names)


def _uses(variant: Variant, chooser: Chooser, trained: Setting) -> list[tuple[str, Any, Chooser]]:
    """The rows that one trained scorer gives: its name, its k in the sweep, and how it chooses."""
    if variant.name or trained == "given":
        return [(variant.name, None, chooser)]
    ways = {"": chooser} | ({"no search": replace(chooser, search=None)} if chooser.search else {})
    return [(name, k, own) for name, own in ways.items() for k in SWEEP]


@app.command()
def gsd(
    models: list[Path],
    treebank: Path = typer.Option(..., help="The folder with dev.conllu and test.conllu."),
    output: Path = typer.Option(...),
    ablate: bool = typer.Option(False, help="Also train without the tree features."),
) -> None:
    """The first of the MODELS' scorer, and controls trained as it was, over each model's parser."""
    pipelines = {path.parent.name: load(path) for path in models}
    train = Material(next(iter(pipelines.values())))
    held_out = {
        name: [Material(nlp, treebank / f"{split}.conllu") for split in ("dev", "test")]
        for name, nlp in pipelines.items()
    }
    variants: dict[str, dict[str, Any]] = {"": {}}
    if ablate:
        variants["no tree features"] = {f"{_MODEL}.rank": 0}
    found: dict[tuple, list[Evaluation]] = defaultdict(list)
    for (variant, overrides), setting in tqdm(list(product(variants.items(), SETTINGS))):
        trained = train.reranker.chooser
        if variant or setting != "machine":
            trained = Recipe(train.nlp, overrides).train(train.lessons(setting))
        ways = {variant: trained} | (
            {} if variant else {"no search": replace(trained, search=None)}
        )
        for name, splits in held_out.items():
            dev, test = (material.lessons(setting) for material in splits)
            for way, chooser in ways.items():
                mix = chooser.tune(dev)
                for split, lessons in (("dev", dev), ("test", test)):
                    found[name, way, split].append(attempt(chooser, mix, lessons))
    rows = [
        row(*results, parser=name, english="MM", variant=way, split=split)
        for (name, way, split), results in found.items()
    ]
    _write(output, rows, study="gsd", scorer="contextual")


class Arm(StrEnum):
    AGREEMENT = "agreement"
    MACHINE = "machine"
    SHUFFLED = "shuffled"
    NONE = "none"


@app.command()
def agreement(
    model: Path,
    system: Path,
    dev: Path,
    output: Path,
    arm: Annotated[list[Arm] | None, typer.Option(help="Train only these arms.")] = None,
    baseline: Annotated[str, typer.Option(help="The pipeline to beat.")] = "zh-sm",
    steps: Annotated[int | None, typer.Option(min=1, help="In place of MODEL's own.")] = None,
    seed: Annotated[int | None, typer.Option(help="In place of MODEL's own.")] = None,
) -> None:
    """Train MODEL's scorer on SYSTEM's English: with its derivations, without, and as controls.

    The folder OUTPUT gets each arm's counts on DEV, the pipelines of the two that are no controls,
    and results.md, which compares all the arms that any run has left there.
    """
    given = {"paths.translator": str(system), "training.max_steps": steps, "system.seed": seed}
    nlp = load(model, config={name: value for name, value in given.items() if value is not None})
    find_reranker(nlp).gather.translating.load_system(system)
    rival = Material(load(baseline), dev)
    found = attempt(rival.reranker.chooser, rival.reranker.mix, rival.lessons("machine"))
    _write_counts(output / "baseline.json", found, trained=baseline, beta=rival.reranker.beta)
    train, held_out = Material(nlp), Material(nlp, dev)
    training = nlp.config.interpolate()["training"]
    trained = f"{system}, {training['max_steps']} steps, seed {training['seed']}"
    for each in tqdm(arm or list(Arm)):
        setting = cast(Setting, "machine" if each is Arm.AGREEMENT else each.value)
        recipe = Recipe(nlp, {f"{_MODEL}.agreement": each is Arm.AGREEMENT})
        chooser = recipe.train(train.lessons(setting))
        mix = chooser.tune(held_out.lessons(setting))
        if setting == "machine":
            recipe.save(chooser, mix, output / each)
        found = attempt(chooser, mix, held_out.lessons(setting))
        _write_counts(output / f"{each}.json", found, trained=trained, beta=mix.beta)
        with write_text(output / "results.md") as out:
            out.write(_compare_arms(output))


def _write_counts(path: Path, found: Evaluation, **notes: Any) -> None:
    counts = {"lengths": found.lengths.tolist(), "right": found.right["reranked"].tolist()}
    with write_text(path) as out:
        out.write(srsly.json_dumps(notes | counts))


def _compare_arms(folder: Path) -> str:
    """A table of each arm's gain in UAS over every other, with its paired-bootstrap interval."""
    paths = (folder / f"{name}.json" for name in (*Arm, "baseline"))
    arms = {path.stem: srsly.read_json(path) for path in paths if path.exists()}
    rivals = {name: np.array(own["right"]) for name, own in list(arms.items())[1:]}
    heading = ["arm", "trained", "β", "UAS", "LAS", "UEM", *(f"over {name}" for name in rivals)]
    lines = []
    for name, own in arms.items():
        lengths, right = np.array(own["lengths"]), np.array(own["right"])
        found = Evaluation(lengths, {"reranked": right}, {"words": int(lengths.sum())})
        figures = [f"{each:.2f}" for each in (own["beta"], *found.scores("reranked").values())]
        gains = [interval(found.gain(rivals[other])) if other != name else "" for other in rivals]
        lines.append([name, own["trained"], *figures, *gains])
    return markdown(heading, lines, 2)


def _write(output: Path, rows: Sequence[dict[str, Any]], **names: str) -> None:
    with write_text(output) as out:
        out.write(srsly.json_dumps([names | _plain(each) for each in rows], indent=2))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(own) for name, own in value.items()}
    return round(float(value), 3) if isinstance(value, np.floating) else value


if __name__ == "__main__":
    report_without_traceback()
    app()
