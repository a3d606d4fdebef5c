"""What the benchmark is made of: jobs, each of which measures some rows of the results."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import Timing

import spacy_bitrerank

#: Has a `section` and a `name`. Most have `runs`: the smallest, the usual and ten times that.
Row = dict[str, Any]
LIBRARY, ACCURACY, COMMANDS, ALL_CORES = "library", "accuracy", "commands", "all-cores"
TRAINING, MT_PEERS = "training", "mt-peers"


@dataclass(frozen=True)
class Job:
    section: str
    name: str
    #: Given a scratch folder, it returns the fields of the job's row.
    measure: Callable[[Path], Row]

    @property
    def key(self) -> str:
        return f"{self.section}: {self.name}"

    def __call__(self) -> Row:
        """A job that had to compile kernels is run again. One that fails leaves its message."""
        compiled = _last_compiled()
        fields = self._attempt()
        if _last_compiled() != compiled:
            fields = self._attempt()
        return {"section": self.section, "name": self.name} | fields

    def _attempt(self) -> Row:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return self.measure(Path(scratch))
            except (SystemExit, OSError, ValueError) as error:
                return {"error": str(error)}


def run_of(words: int, timing: Timing) -> dict[str, float]:
    return {"words": words} | timing._asdict()


def _last_compiled() -> float:
    indexes = Path(spacy_bitrerank.__file__).parent.glob("**/__pycache__/*.nbi")
    return max((index.stat().st_mtime for index in indexes), default=0)
