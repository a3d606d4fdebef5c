"""The ways to make one alignment of two directions, named where the command line can read them."""

from collections.abc import Sequence

from ..errors import BitrerankError

METHODS = (
    "forward",
    "reverse",
    "intersection",
    "union",
    "grow-diag",
    "grow-diag-final",
    "grow-diag-final-and",
)
#: An aligner's own way, which needs its probabilities and so cannot be applied to files of links.
AGREEMENT = "agreement"
ALIGNER_METHODS = (AGREEMENT, *METHODS)


def check_method(method: str, known: Sequence[str]) -> None:
    if method not in known:
        raise BitrerankError(
            f"These links cannot be symmetrised by {method!r}. Choose from {', '.join(known)}."
        )
