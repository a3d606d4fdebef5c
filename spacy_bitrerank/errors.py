"""The one exception that users are meant to see."""


class BitrerankError(ValueError):
    """Bad input or set-up. The message says what was found, where, and what to do."""
