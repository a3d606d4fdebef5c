"""`bitrerank grammar`: extracting and handling synchronous grammars."""

from pathlib import Path
from typing import Literal

import typer

from ..errors import BitrerankError
from ..scfg.extraction.constituents import Labels
from ..scfg.extraction.settings import Scheme, Settings
from ..scfg.link_methods import ALIGNER_METHODS
from .encoding import ENCODING
from .formats import export, import_
from .progress import report_left_out
from .prune import filter_, prune
from .relabel import collapse, correct, refine
from .resources import MEMORY, SCHEDULER, WORKERS, resources
from .stats import stats
from .trees import trees

app = typer.Typer(
    help="Extract, relabel, prune and convert synchronous grammars.", no_args_is_help=True
)
_TREES = "Bracketed trees or CoNLL-U; any file may be gzipped."
_TEXT = "In place of trees, a sentence on each line: tokenised, or raw with a pipeline."
_PIPELINE = "A spaCy pipeline that parses the text. For words alone, a language code will do."


@app.command()
def extract(
    output: Path = typer.Option(..., "--output", "-o", help="The folder to write the grammar to."),
    source_trees: Path | None = typer.Option(None, help=_TREES),
    target_trees: Path | None = typer.Option(None, help=_TREES),
    source: Path | None = typer.Option(None, help=_TEXT),
    target: Path | None = typer.Option(None, help=_TEXT),
    source_pipeline: str | None = typer.Option(None, help=_PIPELINE),
    target_pipeline: str | None = typer.Option(None, help=_PIPELINE),
    tokenized: bool = typer.Option(
        False, "--tokenized", help="Make pipelines keep the words, as they do with --alignments."
    ),
    labels: Labels = typer.Option("pos", help="What names the constituents of a dependency tree."),
    alignments: Path | None = typer.Option(
        None, help="A line of i-j links, from 0, for each pair."
    ),
    reverse_alignments: Path | None = typer.Option(
        None, help="The links of the other direction, also written source first."
    ),
    aligner: Literal["statistical", "encoder"] | None = typer.Option(
        None, help="What finds the links if no file is given. By default, statistical."
    ),
    symmetrize: str | None = typer.Option(
        None, metavar="METHOD", help=f"How directions are combined: {', '.join(ALIGNER_METHODS)}."
    ),
    corpus: Path | None = typer.Option(
        None, metavar="DIR", help="In place of all those, the corpus that this grammar has kept."
    ),
    scheme: Scheme = typer.Option(Scheme.joint, help="Where labels come from."),
    max_rule: int | None = typer.Option(
        None,
        min=1,
        help="The most words and gaps on a side of a rule with gaps. By default 5, or any with "
        "--minimal.",
    ),
    max_phrase: int = typer.Option(10, min=1, help="The most words on a side of any other rule."),
    max_virtual: int = typer.Option(1, min=1, help="The most siblings in a virtual node."),
    max_gaps: int | None = typer.Option(
        None, min=0, help="By default 2 for hiero and samt, and otherwise any."
    ),
    unary: bool = typer.Option(True, help="Allow rules that are one gap on both sides."),
    minimal: bool = typer.Option(
        False, "--minimal", help="The baseline: one partner and one minimal rule for each node."
    ),
    tight: bool = typer.Option(
        False, "--tight", help="Spans that need not be nodes start and end with linked words."
    ),
    tight_gaps: bool = typer.Option(False, "--tight-gaps", help="The same for hiero's gaps alone."),
    once_per_pair: bool = typer.Option(
        False, "--once-per-pair", help="Count sentence pairs, and not instances."
    ),
    source_labels: bool = typer.Option(
        True, help="For samt, label the source side too if it has trees."
    ),
    keep_tags: bool = typer.Option(False, "--keep-tags", help="Leave NP-SBJ and NP-2 as they are."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Extract a scored grammar from a parallel corpus. Run it again to resume."""
    from ..scfg.extraction.extractor import skipped_pairs
    from ..scfg.table import SKIPPED_FILE
    from ..workflows.grammar import Links, Text, Trees, extract_again, extract_grammar

    def side(
        name: str, trees: Path | None, text: Path | None, pipeline: str | None
    ) -> Trees | Text:
        if trees and not (text or pipeline):
            return Trees(trees, labels)
        if text and not trees:
            return Text(text, pipeline, tokenized, labels)
        raise BitrerankError(f"Give either --{name}-trees, or --{name} with or without a pipeline.")

    settings = Settings(
        scheme=scheme,
        max_rule=max_rule,
        max_phrase=max_phrase,
        max_virtual=max_virtual,
        max_gaps=max_gaps,
        unary=unary,
        minimal=minimal,
        tight=tight,
        tight_gaps=tight_gaps,
        once_per_pair=once_per_pair,
        source_labels=source_labels,
        keep_tags=keep_tags,
    )
    where = resources(workers, memory, scheduler)
    sources, targets = (
        (source_trees, source, source_pipeline),
        (target_trees, target, target_pipeline),
    )
    links = alignments, reverse_alignments, aligner, symmetrize
    if corpus is None:
        sides = side("source", *sources), side("target", *targets)
        grammar = extract_grammar(*sides, Links(*links), output, settings, where)
    elif any((*sources, *targets, *links)):
        raise BitrerankError("--corpus has the words, trees and links. Name no other input.")
    else:
        grammar = extract_again(corpus, output, settings, where)
    skipped = skipped_pairs(grammar)
    report_left_out((f"{each.reason} in {each.file}", each.line) for each in skipped)
    typer.echo(
        f"Wrote {output}: {len(grammar):,} rules from {grammar.about['pairs']:,} pairs."
        + f" {output / SKIPPED_FILE} lists the {len(skipped):,} left out." * bool(skipped)
    )


app.command()(trees)
app.command()(stats)
app.command()(correct)
app.command()(collapse)
app.command()(refine)
app.command()(prune)
app.command("filter")(filter_)
app.command()(export)
app.command("import")(import_)
