"""A trained translation system, and the folder that holds it."""

from dataclasses import dataclass
from pathlib import Path

from ..scfg.grammar import Grammar, Label, X
from ..scfg.lexicon import Lexicon
from ..scfg.lm import LanguageModel
from ..scfg.storage import read_model, write_model
from .statistical import LEXICON_FILE

#: Its presence marks a folder as a system.
SYSTEM_FILE = "system.zip"
GRAMMAR_FILE, LM_FILE = "grammar.zip", "lm.zip"
MAX_SPAN = 10
#: The folder of a pipeline that finds the source words, if the system has its own.
SEGMENTER_FOLDER = "segmenter"
FILES = SYSTEM_FILE, GRAMMAR_FILE, LM_FILE, LEXICON_FILE


@dataclass(frozen=True, eq=False)
class System:
    grammar: Grammar
    lm: LanguageModel
    #: For the aligner. Translations do not depend on it, so it may be trained further.
    lexicon: Lexicon
    weights: dict[str, float]
    #: The usual spelling of each normalised target word that is spelt otherwise.
    spellings: dict[str, str]
    #: The most words that a rule other than glue may cover.
    max_span: int = MAX_SPAN
    #: The labels of a word that no rule translates.
    open_labels: tuple[Label, ...] = (X,)
    #: The bundled or installed pipeline that finds the source words, if one does.
    segmenter: str | None = None

    @property
    def languages(self) -> tuple[str, str]:
        return self.lexicon.source.language, self.lexicon.target.language

    def save(self, folder: Path) -> None:
        """Write each file atomically, and leave the folder's other files alone."""
        self.grammar.save(folder / GRAMMAR_FILE)
        self.lm.save(folder / LM_FILE)
        self.lexicon.save(folder / LEXICON_FILE)
        self.save_settings(folder)

    def save_settings(self, folder: Path) -> None:
        names = "weights", "spellings", "max_span", "open_labels", "segmenter"
        write_model(folder / SYSTEM_FILE, {name: getattr(self, name) for name in names}, {})

    @staticmethod
    def load(folder: Path) -> "System":
        with read_model(folder / SYSTEM_FILE) as fields:
            fields["open_labels"] = tuple(Label(*pair) for pair in fields.get("open_labels", [X]))
            return System(
                Grammar.load(folder / GRAMMAR_FILE),
                LanguageModel.load(folder / LM_FILE),
                Lexicon.load(folder / LEXICON_FILE),
                **fields,
            )
