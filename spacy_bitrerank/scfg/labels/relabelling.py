"""Improving a grammar's labels: steps on its corpus, and then extraction again."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...errors import BitrerankError
from ...files import check_apart
from ..extraction.extractor import Checked, extract, reopen
from ..jobs import Job, Resources, open_job
from ..table import RuleTable, check_output
from .collapsing import collapse
from .correcting import correct
from .nodes import Outcome
from .options import STEPS, Collapsing, Correcting, Refining, Step
from .refining import refine

_FUNCTIONS: dict[type[Step], Callable[[Job, Checked, Any], Outcome]] = {
    Correcting: correct,
    Collapsing: collapse,
    Refining: refine,
}
_NAMES = {kind: name for name, kind in STEPS.items()}
_Folder = str | Path


def check_steps(steps: Sequence[Step], labelled: Sequence[bool]) -> None:
    """`labelled` says whether each side has labels."""
    if steps and not any(labelled):
        raise BitrerankError("A hiero grammar has no labels to improve. Choose another --scheme.")
    if not all(labelled) and any(isinstance(step, Collapsing) for step in steps):
        raise BitrerankError(
            "Collapsing judges each side's labels by the other's, so it needs both: the joint "
            "scheme, or samt with trees on both sides."
        )


def improve(job: Job, corpus: Checked, steps: Sequence[Step]) -> Checked:
    check_steps(steps, corpus.parts[0].labelled)
    for step in steps:
        parts, record, notes = _FUNCTIONS[type(step)](job, corpus, step)
        record = {"step": _NAMES[type(step)], "settings": asdict(step), **record}
        corpus = corpus._replace(
            parts=parts, relabelling=(*corpus.relabelling, record), notes={**corpus.notes, **notes}
        )
    return corpus


def relabel_grammar(
    grammar: RuleTable | _Folder,
    output: _Folder,
    steps: Sequence[Step],
    resources: Resources | None = None,
) -> RuleTable:
    """A new grammar, whose `about["relabelling"]` says what each step did. A rerun resumes."""
    table = RuleTable.of(grammar)
    check_apart(table.path, output)
    check_output(output)
    with open_job(output, resources) as job:
        return extract(job, improve(job, reopen(job, table), steps)).publish(output)


def correct_grammar(
    grammar: RuleTable | _Folder,
    output: _Folder,
    settings: Correcting | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    return relabel_grammar(grammar, output, [settings or Correcting()], resources)


def collapse_grammar(
    grammar: RuleTable | _Folder,
    output: _Folder,
    settings: Collapsing | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    return relabel_grammar(grammar, output, [settings or Collapsing()], resources)


def refine_grammar(
    grammar: RuleTable | _Folder,
    output: _Folder,
    settings: Refining | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    return relabel_grammar(grammar, output, [settings or Refining()], resources)
