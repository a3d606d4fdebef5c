"""Finding the records of users' files: lines of words, and trees of one line or several."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from ...files import display_name, read_lines, split_words
from .records import Record, Records
from .sentences import MAX_NODES, open_brackets

#: A file has a tree on each line if this share of its first lines, and so many more, are whole.
_MOSTLY, _EVIDENCE = 0.8, 3
_OPENING = re.compile(r"[(\s]*[^\s()]*")


def line_records(path: str | Path) -> Records:
    """Tokenised text or links."""
    lines = enumerate(read_lines(path), 1)
    rows = (Record(number, " ".join(split_words(line))) for number, line in lines)
    return Records(display_name(path), rows)


def tree_records(path: str | Path) -> Records:
    return Records(display_name(path), _trees(_Ahead(read_lines(path))), trees=True, tagged=True)


class _Ahead(deque):
    """The lines that have been read and not yet used."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def peek(self, place: int) -> str | None:
        if len(self) <= place:
            self.extend(line.replace("\t", " ") for line in islice(self._lines, place + 1000))
        return self[place] if place < len(self) else None


def _trees(ahead: _Ahead) -> Iterator[Record]:
    number = 1
    ahead.peek(0)
    balanced = [line.count("(") == line.count(")") for line in ahead if line.strip()]
    is_one_a_line = sum(balanced) > _MOSTLY * len(balanced) + _EVIDENCE
    while ahead or ahead.peek(0) is not None:
        first = ahead[0]
        # Nearly every line of most files is a whole tree, which this finds sooner.
        if len(ahead) > 1 and ahead[1][:1] == "(" and first.count("(") == first.count(")"):
            size, text = 1, ahead.popleft()
        else:
            size = _extent(first, ahead, is_one_a_line)
            text = " ".join(ahead.popleft().strip() for _ in range(size))
        yield Record(number, text.strip())
        number += size


def _extent(first: str, ahead: _Ahead, is_one_a_line: bool) -> int:
    """How many lines the next tree has. One that lacks a bracket must not swallow the next."""
    depth = open_brackets(first)
    if depth <= 0:
        return 1
    margin, opening = _indent(first), _opening(first)
    size, after_blank = 1, False
    for place in count(1):
        if (line := ahead.peek(place)) is None or place > MAX_NODES:
            break
        if line.strip():
            is_like_first = ")" in first and _opening(line) == opening
            if _indent(line) <= margin and (is_one_a_line or after_blank or is_like_first):
                break
            depth += open_brackets(line)
            if depth <= 0:
                size = place + 1
                break
        after_blank = not line.strip()
    if is_one_a_line and size == 1:
        return size
    # These belong to it even if its brackets have closed too soon, or never do.
    while (line := (ahead.peek(size) or "").rstrip()) and (
        _indent(line) > margin or line[0] == ")"
    ):
        size += 1
    return size


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _opening(line: str) -> str:
    return "".join(_OPENING.findall(line[:80])[0].split())
