"""Quality, speed and size of the built-in translator, and the aligner's error rate.

python benchmarks/translator.py translate SYSTEM SOURCE REFERENCE --segmenter PIPELINE
python benchmarks/translator.py parsing PIPELINE GOLD.conllu SOURCE REFERENCE
python benchmarks/translator.py align DATA --pairs 30000
python benchmarks/translator.py symmetrize DATA
"""

import multiprocessing
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import typer

from spacy_bitrerank.files import read_lines

app = typer.Typer(add_completion=False)


def _timed_translation(system, sentences, pop_limit):
    from spacy_bitrerank.translation.builtin import POP_LIMIT, SCFGTranslator

    start = time.process_time()
    translator = SCFGTranslator(pop_limit or POP_LIMIT).from_disk(system)
    translator(sentences[:1])
    ready = time.process_time()
    texts = [translation.text for translation in translator(sentences)]
    done = time.process_time()
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
    print(f"{sum(map(len, sentences)) / (done - ready):,.0f} words/s; {peak} MB at the peak")
    translator.from_disk(system)
    print(f"loading {time.process_time() - done:.2f} s; first sentence {ready - start:.2f} s")
    return texts


@app.command()
def translate(
    system: Path, source: Path, reference: Path, segmenter: str = "zh-sm", pop_limit: int = 0
):
    """BLEU and chrF. Speed and memory are those of a process that only translates."""
    from sacrebleu import BLEU, CHRF

    from spacy_bitrerank.workflows.trees import find_pipeline
    from spacy_bitrerank.workflows.words import words_of

    sentences = words_of(find_pipeline(segmenter), list(read_lines(source)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        texts = pool.apply(_timed_translation, (system, sentences, pop_limit))
    print(f"{sum(file.stat().st_size for file in system.iterdir()) / 1e6:.1f} MB on disk")
    for metric in BLEU(lowercase=True), CHRF():
        print(metric.corpus_score(texts, [list(read_lines(reference))]), metric.get_signature())


@app.command()
def parsing(model: str, gold: Path, source: Path, reference: Path):
    """What a pipeline's UAS owes to the BLEU of its translator, which is weakened in steps."""
    from sacrebleu import BLEU

    from spacy_bitrerank import load
    from spacy_bitrerank.pipeline.evaluation import bootstrap, evaluate
    from spacy_bitrerank.pipeline.loading import find_reranker
    from spacy_bitrerank.translation.builtin import POP_LIMIT, Engine
    from spacy_bitrerank.workflows.trees import find_pipeline
    from spacy_bitrerank.workflows.words import words_of

    nlp = load(model)
    translator = find_reranker(nlp).gather.translating.translator
    system, references = translator.engine.system, [list(read_lines(reference))]
    sentences = words_of(find_pipeline("zh-sm"), list(read_lines(source)))
    changes = {
        "as it is": {},
        "no rules with gaps": {"gapped": -100},
        "no language model": {"lm": 0},
        "no features of rules": dict.fromkeys(system.grammar.features, 0),
    }
    best = None
    for name, weights in changes.items():
        translator._engine = Engine(replace(system, weights=system.weights | weights), POP_LIMIT)
        texts = [translation.text for translation in translator(sentences)]
        found = evaluate(nlp, gold)
        right, total = found.right["reranked"][:, 0], found.lengths.sum() / 100
        best = right if best is None else best
        low, high = 100 * bootstrap(right - best, found.lengths)
        print(
            f"| {name} | {BLEU(lowercase=True).corpus_score(texts, references).score:.1f} "
            f"| {right.sum() / total:.2f} "
            f"| {(right - best).sum() / total:+.2f} ({low:+.2f}, {high:+.2f}) |"
        )


def _error_rate(found, gold_lines):
    hits = total = 0
    for links, line in zip(found, gold_lines, strict=True):
        named = {f"{j + 1}-{i + 1}" for i, j, *_ in links}
        sure, possible = set(line.split()), set(line.replace("p", "-").split())
        hits += len(named & sure) + len(named & possible)
        total += len(named) + len(sure & possible)
    return 100 * (1 - hits / total)


def _hansards(data, n_pairs):
    """The gold pairs followed by `n_pairs` more, and the gold links."""
    gold = data / "alignments" / "hansards-fr-en"
    test = [line.split("|||")[::-1] for line in read_lines(gold / "enfr.src-tgt")]
    sides = (read_lines(data / "bitext" / "fr-en" / f"hansards.{lang}.gz") for lang in ("fr", "en"))
    lines = [*test, *islice(zip(*sides, strict=True), n_pairs)]
    return [(s.split(), t.split()) for s, t in lines], list(read_lines(gold / "enfr.gold"))


def _fitted(pairs):
    from spacy_bitrerank.translation.statistical import StatisticalAligner

    aligner = StatisticalAligner("fr", "en")
    aligner.fit(pairs)
    return aligner


def _own_links(pairs, n_test):
    return _fitted(pairs)(pairs[:n_test])


def _fast_align_links(pairs, n_test):
    import systran_align

    pairs = [[[word.lower() for word in side] for side in pair] for pair in pairs if all(pair)]
    with tempfile.TemporaryDirectory() as folder:
        text, forward, backward = (f"{folder}/{name}" for name in ("text", "forward", "backward"))
        Path(text).write_text("".join(f"{' '.join(s)} ||| {' '.join(t)}\n" for s, t in pairs))
        systran_align.generate_alignment_probabilities(
            text,
            forward,
            backward,
            favor_diagonal=True,
            optimize_tension=True,
            variational_bayes=True,
        )
        aligner = systran_align.Aligner(forward, backward)
    return [aligner.align(*pair)["alignments"] for pair in pairs[:n_test]]


@app.command()
def align(data: Path, pairs: int = 30_000, peer: bool = False):
    """AER on the Hansards gold links. --peer adds fast_align (pip install systran-align)."""
    bitext, gold = _hansards(data, pairs)
    for name, method in [("bitrerank", _own_links), ("fast_align", _fast_align_links)][: 1 + peer]:
        start = time.process_time()
        error = _error_rate(method(bitext, len(gold)), gold)
        print(f"{name}: AER {error:.1f} in {time.process_time() - start:.0f} s")


@app.command()
def symmetrize(data: Path, pairs: int = 30_000):
    """AER of each symmetrisation, on the first 100 gold pairs and on the others."""
    from spacy_bitrerank.scfg import symmetrisation
    from spacy_bitrerank.translation.encoder import EncoderAligner

    bitext, gold = _hansards(data, pairs)
    test = bitext[: len(gold)]
    for aligner in _fitted(bitext), EncoderAligner("fr", "en"):
        print(type(aligner).__name__)
        found, directions = {"agreement": aligner(test)}, aligner.directions(test)
        for method in symmetrisation.METHODS:
            found[method] = [
                *symmetrisation.positions(symmetrisation.symmetrize(*directions, method))
            ]
        for method, links in found.items():
            first, rest = _error_rate(links[:100], gold[:100]), _error_rate(links[100:], gold[100:])
            mean = sum(map(len, links)) / len(links)
            print(f"  {method}: AER {first:.1f} and {rest:.1f}; {mean:.1f} links a pair")


if __name__ == "__main__":
    app()
