"""Tables of results, in Markdown."""

from collections.abc import Iterable, Sequence


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The first `names` columns are text, and the others are figures. A row may end early."""
    rule = ["---"] * names + ["--:"] * (len(heading) - names)
    lines = ([*row, *[""] * (len(heading) - len(row))] for row in (heading, rule, *rows))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
