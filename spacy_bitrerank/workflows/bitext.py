"""Reading line-parallel files."""

from pathlib import Path

from ..errors import BitrerankError
from ..files import check_standard_input, display_name, read_lines


def read_parallel(source: str | Path, target: str | Path) -> tuple[list[str], list[str]]:
    check_standard_input(source, target)
    sources, targets = list(read_lines(source)), list(read_lines(target))
    paired = min(len(sources), len(targets))
    # Editors leave blank lines at the end of a file, and they shift nothing.
    if any(line.strip() for line in sources[paired:] + targets[paired:]):
        longer = source if len(sources) > len(targets) else target
        raise BitrerankError(
            f"{display_name(longer)}, line {paired + 1}: this line has no "
            f"partner. {display_name(source)} has {len(sources)} lines and {display_name(target)} "
            f"has {len(targets)}; they must pair up line by line."
        )
    return sources[:paired], targets[:paired]
