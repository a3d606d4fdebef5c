"""The language knowledge that components may use, with defaults that suit any language."""

from collections.abc import Mapping


class Profile:
    #: What stands between two sentences of running text.
    sentence_gap = " "

    def normalize(self, text: str) -> str:
        """The spelling under which models know a word. Users' text itself is never changed."""
        return text.lower()

    def dictionary(self) -> Mapping[str, str]:
        """Normalised headwords with their definitions, as the dictionary writes them."""
        return {}
