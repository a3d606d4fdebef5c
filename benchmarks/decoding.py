"""Time k-best decoding on one thread, beside other decoders on the same random scores.

    python benchmarks/decoding.py --lengths dev.conllu --peer "NAME=COMMAND"
    python benchmarks/decoding.py --lengths dev.conllu --sentences 2 --stretch 10

A peer decodes first-order, projective, single-rooted trees, and is run as `COMMAND INPUT OUTPUT`.
INPUT is an .npz file with `k` and `arr_0`, `arr_1`, ...: one float32 (n + 1, n + 1) array of
[head, dependent] scores for each sentence, with the root at 0. To OUTPUT it writes JSON:
`{"seconds": ..., "scores": [[...], ...]}`, the process CPU time that finding the trees took once
warm, and for each sentence the scores of those trees, best first. They must agree with ours.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import ONE_THREAD

from spacy_bitrerank.parsing.eisner import k_best_projective
from spacy_bitrerank.parsing.nonprojective import k_best_nonprojective

DEFAULT_LENGTHS = list(range(5, 46))
LEAST_SECONDS = 0.5
TOLERANCE = 1e-3  # peers may search in float32


def sentence_lengths(path: Path) -> list[int]:
    sentences = path.read_text(encoding="utf-8").split("\n\n")
    lengths = [
        sum(line.partition("\t")[0].isdigit() for line in sentence.splitlines())
        for sentence in sentences
    ]
    return [length for length in lengths if length]


def quantiles(lengths: list[int], count: int) -> list[int]:
    """`count` of the lengths, spread as the whole list is."""
    ordered = sorted(lengths)
    return [ordered[int((i + 0.5) * len(ordered) / count)] for i in range(count)]


def seconds_per_pass(decode: Callable[[np.ndarray], object], sentences: list[np.ndarray]) -> float:
    decode(sentences[0])  # loads or compiles the kernel
    passes, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < LEAST_SECONDS:
        for arcs in sentences:
            decode(arcs)
        passes += 1
    return elapsed / passes


def time_peer(name: str, command: str, sentences: list[np.ndarray], k: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        request, reply = Path(folder, "arcs.npz"), Path(folder, "trees.json")
        np.savez(request, *sentences, k=k)
        run = subprocess.run([*shlex.split(command), request, reply], env=os.environ | ONE_THREAD)
        if run.returncode:
            sys.exit(f"{name} failed with exit status {run.returncode}")
        result = json.loads(reply.read_text(encoding="utf-8"))
    for number, (arcs, theirs) in enumerate(zip(sentences, result["scores"], strict=True)):
        ours = k_best_projective(arcs, k)[1]
        theirs = theirs[: len(ours)]  # peers may pad when a sentence has fewer than k trees
        if len(theirs) < len(ours) or not np.allclose(theirs, ours, rtol=0, atol=TOLERANCE):
            sys.exit(f"{name} disagrees on sentence {number}: {theirs}, not {ours.tolist()}")
    return result["seconds"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lengths", type=Path, help="take sentence lengths from this CoNLL-U file")
    parser.add_argument("--sentences", type=int, help="use this many, at even quantiles of length")
    parser.add_argument("--stretch", type=int, default=1, help="multiply each length by this")
    parser.add_argument("-k", type=int, default=12, help="trees for each sentence")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    arguments = parser.parse_args()
    if not all(peer.partition("=")[2] for peer in arguments.peer):
        parser.error("--peer takes NAME=COMMAND")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    k = arguments.k
    lengths = sentence_lengths(arguments.lengths) if arguments.lengths else DEFAULT_LENGTHS
    lengths = [
        n * arguments.stretch for n in quantiles(lengths, arguments.sentences or len(lengths))
    ]
    rng = np.random.default_rng(0)
    sentences = [rng.standard_normal((n + 1, n + 1), np.float32) for n in lengths]
    siblings = {n + 1: rng.standard_normal((n + 1,) * 3, np.float32) for n in sorted(set(lengths))}
    decoders = {
        f"projective, k={k}": lambda arcs: k_best_projective(arcs, k),
        "projective, k=1": lambda arcs: k_best_projective(arcs, 1),
        f"with siblings, k={k}": lambda arcs: k_best_projective(arcs, k, siblings[len(arcs)]),
        f"non-projective, k={k}": lambda arcs: k_best_nonprojective(arcs, k),
    }
    ours = {name: seconds_per_pass(decode, sentences) for name, decode in decoders.items()}

    def report(name: str, seconds: float, note: str = "") -> None:
        print(f"{name:<26}{seconds:>12.4f}{sum(lengths) / seconds:>12,.0f}{note}", flush=True)

    print(
        f"{len(lengths)} sentences of {min(lengths)} to {max(lengths)} words, {sum(lengths)} in all"
    )
    print(f"{'decoder':<26}{'CPU seconds':>12}{'words/s':>12}")
    for name, seconds in ours.items():
        report(name, seconds)
    for name, _, command in (peer.partition("=") for peer in arguments.peer):
        seconds = time_peer(name, command, sentences, k)
        ratio = seconds / ours[f"projective, k={k}"]
        report(f"{name}, k={k}", seconds, f"  same scores, {ratio:,.1f} times our time")


if __name__ == "__main__":
    main()
