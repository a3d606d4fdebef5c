"""A trained translation system, and the folder that holds it."""

from dataclasses import dataclass
from pathlib import Path

from ..scfg.grammar import Grammar
from ..scfg.lexicon import Lexicon
from ..scfg.lm import LanguageModel
from ..scfg.storage import read_model, write_model
from .statistical import LEXICON_FILE

#: Its presence marks a folder as a system.
SYSTEM_FILE = "system.zip"
_GRAMMAR_FILE, _LM_FILE = "grammar.zip", "lm.zip"


@dataclass(frozen=True, eq=False)
class System:
    grammar: Grammar
    lm: LanguageModel
    #: For the aligner. Translations do not depend on it, so it may be trained further.
    lexicon: Lexicon
    weights: dict[str, float]
    #: The usual spelling of each normalised target word that is spelt otherwise.
    spellings: dict[str, str]

    @property
    def languages(self) -> tuple[str, str]:
        return self.lexicon.source.language, self.lexicon.target.language

    def save(self, folder: Path) -> None:
        """Write each file atomically, and leave the folder's other files alone."""
        self.grammar.save(folder / _GRAMMAR_FILE)
        self.lm.save(folder / _LM_FILE)
        self.lexicon.save(folder / LEXICON_FILE)
        write_model(
            folder / SYSTEM_FILE, {"weights": self.weights, "spellings": self.spellings}, {}
        )

    @staticmethod
    def load(folder: Path) -> "System":
        with read_model(folder / SYSTEM_FILE) as fields:
            weights, spellings = fields["weights"], fields["spellings"]
        return System(
            Grammar.load(folder / _GRAMMAR_FILE),
            LanguageModel.load(folder / _LM_FILE),
            Lexicon.load(folder / LEXICON_FILE),
            weights,
            spellings,
        )
