"""Time a pipeline on one core, through Python and the command line, beside any peers.

    python benchmarks/pipeline.py TEXT [--model zh-sm] [--peer NAME=COMMAND]

TEXT has one paragraph a line. Each system runs in a process of its own, on TEXT and on ten
times TEXT. A peer's command is given the file's path and prints the seconds that parsing took,
loading excluded. Words are counted once, by the model, so that rates can be compared.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WAYS = ("nlp.pipe", "nlp.pipe, no reranking", "nlp(text)")


def work(model, way, path):
    import spacy_bitrerank

    nlp = spacy_bitrerank.load(model, disable=["bitrerank"] if "no reranking" in way else [])
    lines = Path(path).read_text("utf-8").splitlines()
    nlp(lines[0])
    start = time.perf_counter()
    words = sum(map(len, map(nlp, lines) if way == "nlp(text)" else nlp.pipe(lines)))
    print(words, time.perf_counter() - start)


def run(command):
    """A command's output, its seconds and its peak megabytes."""
    start = time.perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{shlex.join(command)} failed")
    return output.split(), time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(model, path, peers):
    def report(name, seconds, megabytes):
        print(f"| {name} | {words:,} | {words / seconds:,.0f} | {megabytes:,.0f} |", flush=True)

    for way in WAYS:
        output, _, megabytes = run(
            [sys.executable, __file__, path, "--model", model, "--work", way]
        )
        words = int(output[0])
        report(way, float(output[1]), megabytes)
    for name, _, command in (peer.partition("=") for peer in peers):
        output, _, megabytes = run([*shlex.split(command), path])
        report(name, float(output[-1]), megabytes)
    parse = [sys.executable, "-m", "spacy_bitrerank.cli", "parse", "--model", model]
    report("bitrerank parse, with start-up", *run([*parse, path, "-o", os.devnull])[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text")
    parser.add_argument("--model", default="zh-sm")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--work", choices=WAYS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(options.model, options.work, options.text)
    print("| system | words | words/s | peak MB |\n|---|--:|--:|--:|")
    compare(options.model, options.text, options.peer)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as larger:
        larger.write((Path(options.text).read_text("utf-8").rstrip("\n") + "\n") * 10)
        larger.flush()
        return compare(options.model, larger.name, options.peer)


if __name__ == "__main__":
    main()
