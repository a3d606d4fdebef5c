"""The output is the same however the work is divided, interrupted or spread."""

import random
import subprocess
import sys
import time

import pytest
from distributed import Client, LocalCluster

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import jobs, shuffle, tally
from spacy_bitrerank.scfg.extraction import corpus, instances
from spacy_bitrerank.scfg.table import RuleTable
from spacy_bitrerank.workflows.grammar import Resources, Settings, Text, extract_grammar


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Extract a hiero grammar from 12 chunks."""
    monkeypatch.setattr(corpus, "CHUNK_PAIRS", 10)
    draw = random.Random(0)
    for name in ("source", "target"):
        lines = (" ".join(draw.choices("abcdefgh", k=4)) for _ in range(120))
        (tmp_path / name).write_text("\n".join(lines))
    (tmp_path / "links").write_text("0-0 1-2 2-1\n" * 120)
    files = Text(tmp_path / "source"), Text(tmp_path / "target"), tmp_path / "links"
    return lambda name, **where: extract_grammar(
        *files, tmp_path / name, Settings("hiero"), Resources(**where)
    )


def content(grammar):
    files = (path for path in grammar.path.rglob("*") if path.is_file())
    return {path.relative_to(grammar.path): path.read_bytes() for path in files}


def during(stage, action):
    """Progress that acts once a third of a stage is done."""

    def progress(steps, name):
        for number, step in enumerate(steps):
            if name == stage and number == 4:
                action()
            yield step

    return progress


def interrupt():
    raise KeyboardInterrupt


def test_spilling_in_small_pieces_changes_no_rule(run, monkeypatch):
    whole = run("whole", workers=1)
    assert content(run("threads", workers=3)) == content(whole)
    monkeypatch.setattr(shuffle, "FAN_IN", 3)
    monkeypatch.setattr(shuffle, "TASK_ROWS", 300)
    monkeypatch.setattr(instances, "TASK_ROWS", 100)
    monkeypatch.setattr(tally, "_WINDOW", 7)
    pieces = run("pieces")
    assert len(pieces.parts()) > 5
    assert len(pieces) == len(whole)
    assert set(pieces) == set(whole)
    sources = [{rule.source for rule in whole}, [rule.source for rule in pieces]]
    changes = sum(a != b for a, b in zip(sources[1], sources[1][1:], strict=False))
    assert changes + 1 == len(sources[0])


def test_an_interrupted_run_resumes(run, tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        run("g", workers=1, progress=during("Extracting", interrupt))
    assert not (tmp_path / "g").exists()
    performed, perform = [], jobs._perform
    monkeypatch.setattr(jobs, "_perform", lambda *a: (performed.append(a[0].__name__), perform(*a)))
    resumed = run("g")
    assert "_check" not in performed
    assert performed.count("_list") <= 8
    assert content(resumed) == content(run("fresh"))
    assert not (tmp_path / "g.partial").exists()


def test_unfinished_work_never_answers_for_other_input(run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run("g", progress=during("Extracting", interrupt))
    (tmp_path / "links").write_text("0-0 1-2 2-1\n" * 119 + "0-1 1-2 2-0\n")
    assert content(run("g")) == content(run("fresh"))


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(run):
    local = run("local")
    quiet = {"dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=0, host="127.0.0.1", **quiet) as cluster, Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        held = []

        def progress(steps, name):
            if name == "Extracting":
                # Its first task loads the kernels, which leaves time to catch it at work.
                while not all(busy := list(client.processing().values())):
                    time.sleep(0.005)
                held.extend(busy)
                workers[0].kill()
            return steps

        try:
            client.wait_for_workers(2, timeout=60)
            spread = run("cluster", scheduler=cluster.scheduler_address, progress=progress)
            assert len(client.nthreads()) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert len(held) == 2
    assert content(spread) == content(local)


def test_a_worker_process_ends_with_a_killed_run(tmp_path):
    code = (
        "import os, sys, time\nfrom spacy_bitrerank.scfg.jobs import open_job\n"
        "def task(folder): print(os.getpid(), flush=True); time.sleep(60)\n"
        "with open_job('out') as job: job.run('', task, [()], 1)"
    )
    main = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE)
    assert int(main.stdout.readline()) != main.pid
    main.kill()
    # The pipe closes when the last process that holds it has gone.
    assert main.communicate(timeout=20)[0] == b""


def test_the_memory_limit_bounds_the_tasks_at_once():
    assert Resources(workers=64, memory=1000 * jobs.MB).at_once(jobs.TASK_MEMORY) == 3
    with pytest.raises(BitrerankError, match="one worker needs 500 MB"):
        Resources(memory=100 * jobs.MB)


def test_other_work_is_never_replaced(run, tmp_path, monkeypatch):
    grammar = run("g")
    assert len(run("g")) == len(grammar)
    (grammar.path / "corpus" / "notes.txt").write_text("mine")
    with pytest.raises(BitrerankError, match="notes.txt: this is no part of an earlier output"):
        run("g")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "grammar.json").write_text('{"name": "mine"}')
    with pytest.raises(BitrerankError, match="another program's"):
        run("other")
    monkeypatch.chdir(run("f").path)
    with pytest.raises(BitrerankError, match="a folder that is replaced"):
        run("f")
    (tmp_path / "h.partial").mkdir()
    (tmp_path / "h.partial" / "job").write_text("mine")
    with pytest.raises(BitrerankError, match="Move it away"):
        run("h")
    with jobs.open_job(tmp_path / "i"), pytest.raises(BitrerankError, match="another run"):
        run("i")


def test_a_newer_or_damaged_grammar_is_refused(run):
    grammar = run("g")
    part = grammar.parts()[0]
    part.write_bytes(part.read_bytes()[:100] + b"damage" + part.read_bytes()[106:])
    with pytest.raises(BitrerankError, match="00000.parquet: this grammar is damaged"):
        list(grammar)
    for text, message in ('{"format": 2}', "Upgrade"), ("{", "damaged"):
        (grammar.path / "grammar.json").write_text(text)
        with pytest.raises(BitrerankError, match=message):
            RuleTable(grammar.path)
