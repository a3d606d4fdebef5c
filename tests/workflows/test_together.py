import subprocess
import sys
from pathlib import Path

import pytest
import srsly

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.workflows.together import together

# Writes its output once the file that it waits for is there.
STEP = """
import pathlib, sys, time
own, awaited = map(pathlib.Path, sys.argv[1:])
own.with_suffix(".begun").touch()
for _ in range(3000):
    if not awaited.exists():
        time.sleep(0.01)
own.write_text(str(awaited.exists()))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    scripts = {
        "a": "python step.py a b.begun",
        "b": "python step.py b a.begun",
        "c": "python -c \"import shutil; shutil.copy('a', 'c')\"",
        "bad": "python -c 'raise SystemExit(3)'",
        "later": "python step.py later step.py",
    }
    deps = {"c": ["a"], "later": ["bad"]}
    commands = [
        {"name": name, "script": [script], "deps": deps.get(name, []), "outputs": [name]}
        for name, script in scripts.items()
    ]
    Path("step.py").write_text(STEP)
    srsly.write_yaml("project.yml", {"commands": commands})


def test_steps_overlap_wait_for_their_inputs_and_are_not_run_twice():
    together(["a", "b", "c"], workers=3)
    assert [Path(name).read_text() for name in "abc"] == ["True"] * 3
    assert set(srsly.read_yaml("project.lock")) == set("abc")
    Path("step.py").unlink()
    together(["a", "b", "c"])


def test_a_failure_stops_what_needs_it():
    with pytest.raises(SystemExit, match="3"):
        together(["bad", "later"])
    assert not Path("later.begun").exists()
    with pytest.raises(BitrerankError, match="no command 'd'"):
        together(["d"])


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_no_step_begins_after_ctrl_c():
    interrupt = "import os, time; time.sleep(0.2); os.kill(os.getppid(), 2); time.sleep(1)"
    commands = [
        {"name": "first", "script": [f"python -c '{interrupt}'"]},
        {"name": "second", "script": ["python step.py second step.py"]},
    ]
    srsly.write_yaml("project.yml", {"commands": commands})
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"from {together.__module__} import together; together(['first', 'second'], 1)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"KeyboardInterrupt" in run.stderr
    assert not Path("second.begun").exists()
