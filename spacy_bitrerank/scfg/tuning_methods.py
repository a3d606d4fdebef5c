"""The optimisers of feature weights, named where the command line can read them."""

from ..errors import BitrerankError

MIRA, MERT = METHODS = ("mira", "mert")


def check_method(method: str) -> None:
    if method not in METHODS:
        raise BitrerankError(
            f"Weights cannot be tuned by {method!r}. Choose from {', '.join(METHODS)}."
        )
