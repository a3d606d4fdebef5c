"""Running steps of project.yml side by side, one to a core. spaCy runs them one after another."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import typer
from weasel.cli.run import check_rerun, run_commands, update_lockfile
from weasel.util import load_project_config

from ..errors import BitrerankError, report_without_traceback
from ..scfg.jobs import MB, Resources, machine_memory

_STEP_MEMORY = 3000 * MB


def together(steps: list[str], workers: int | None = None) -> None:
    """Run each of STEPS once the earlier ones that make its inputs have ended.

    They are recorded in project.lock, and skipped if nothing has changed, as when spaCy runs them.
    """
    project, lock = Path.cwd(), threading.Lock()
    commands = {each["name"]: each for each in load_project_config(project)["commands"]}
    if unknown := [step for step in steps if step not in commands]:
        raise BitrerankError(f"project.yml has no command {unknown[0]!r}.")

    def run(command: dict[str, Any], needed: list[Future]) -> None:
        for earlier in needed:
            earlier.result()
        with lock:
            if not check_rerun(project, command):
                return
        run_commands(command["script"])
        with lock:
            update_lockfile(project, command)

    os.environ.setdefault("OMP_NUM_THREADS", "1")
    makers: dict[str, Future] = {}
    futures = []
    pool = ThreadPoolExecutor(workers or Resources(None, machine_memory()).at_once(_STEP_MEMORY))
    try:
        for command in map(commands.__getitem__, steps):
            needed = [makers[path] for path in command.get("deps", ()) if path in makers]
            futures.append(pool.submit(run, command, needed))
            makers.update(dict.fromkeys(command.get("outputs", ()), futures[-1]))
        wait(futures)
    finally:
        # Ctrl-C ends the steps that are running, and no other is to take their place.
        pool.shutdown(cancel_futures=True)
    for future in futures:
        future.result()


if __name__ == "__main__":
    report_without_traceback()
    typer.run(together)
