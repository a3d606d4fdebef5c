"""Writing a grammar folder as text, with the glue rules that a decoder needs beside it."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ...files import STANDARD_STREAM, write_text
from ..grammar import Label, Rule, X
from ..progress import Progress, quiet
from ..table import RuleTable, from_rules, read_part
from .dialects import Format, format_named
from .writer import write_rules

GLUE, GOAL = "glue", "GOAL"


def export_grammar(
    table: RuleTable,
    format: str = "plain",
    output: str | Path = STANDARD_STREAM,
    progress: Progress = quiet,
) -> None:
    """Write every rule to a file, which is gzipped if its name ends in `.gz`."""
    format_named(format)
    with write_text(output) as out:
        for part in progress(table.parts(), "Exporting"):
            write_rules(read_part(part), table.features, format, out)
        # A closed pipe must show now, and not as the interpreter exits.
        out.flush()


def export_glue(table: RuleTable, format: str, output: str | Path) -> str:
    """Write the rules that string this grammar's phrases together, and return their goal label."""
    dialect = format_named(format)
    # Each peer labels the words that it passes through X.
    labels = {X}
    for part in table.parts():
        pairs = read_part(part, ["source_label", "target_label"])
        distinct = pa.TableGroupBy(pairs, pairs.column_names, use_threads=False).aggregate([])
        labels.update(map(Label, *distinct.to_pydict().values()))
    if "label" not in dialect.fields:
        # Moses takes source labels from its input, where every span is also an X.
        labels = {Label(X.source, label.target) for label in labels}
    goal = Label(X.source, GOAL)
    while goal in labels:
        goal = Label(X.source, goal.target + "_")
    rules = list(_glue_rules(sorted(labels), goal, dialect))
    with write_text(output) as out:
        write_rules(from_rules(rules, [GLUE]), [GLUE], format, out)
    return goal.target


def _glue_rules(labels: list[Label], goal: Label, format: Format) -> Iterator[Rule]:
    if format.markers:
        yield Rule(goal, ("<s>",), ("<s>",))
        yield Rule(goal, (goal, "</s>"), (0, "</s>"))
    for label in labels:
        if format.markers:
            yield Rule(goal, ("<s>", label, "</s>"), ("<s>", 0, "</s>"))
        else:
            yield Rule(goal, (label,), (0,))
        yield Rule(goal, (goal, label), (0, 1), features=((GLUE, 1.0),))
