"""Running a system of the Joshua decoder from its configuration file.

As in Joshua, the sentence markers count as two words, every piece is glued at a price, and any word
can pass through under the default label. The language model's scores are to base 10.
"""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from ..errors import BitrerankError
from ..files import read_lines
from ..scfg import kneser_ney
from ..scfg.arpa import read_arpa
from ..scfg.decoder import MAX_SPAN, Conventions, Decoder, Option
from ..scfg.derivation import Derivation
from ..scfg.formats.dialects import DENSE, FORMATS
from ..scfg.formats.escapes import Escape, entities
from ..scfg.formats.reader import read_rows
from ..scfg.grammar import Features, Label
from ..scfg.loading import as_grammar
from ..scfg.shuffle import KEY
from ..scfg.table import COUNT, TEXT, to_rules
from .coverage import Piece
from .protocols import Link, Translation, Words

#: For each of its feature functions, our feature and its value for one of ours.
_PENALTIES = {"WordPenalty": ("words", -math.log10(math.e)), "OOVPenalty": ("pass_through", -100.0)}
_LANGUAGE_MODELS = ("LanguageModel", "StateMinimizingLanguageModel")
_LM, _LM_OPTIONS = "lm_0", {"-lm_type", "-lm_order", "-lm_file", "-minimizing"}
#: Settings that would change the model, and the only value of each that we follow.
_FIXED = {
    "search": "cky",
    "markoovs": "false",
    "lowercase": "false",
    "trueoovsonly": "false",
    "segmentoovs": "false",
    "latticedecoding": "false",
    "parse": "false",
    "constrainparse": "false",
    "useposlabels": "false",
    "oovlist": "",
    "weightoverwrite": "",
}
#: Those that we read, and those that change only Joshua's output or the way it works.
_OTHER = re.compile(
    "poplimit|goalsymbol|defaultnonterminal|topn|useuniquenbest|outputformat|includealignindex|"
    "threads|numparalleldecoders|numtranslationoptions|maxlen|amortize|cachedrulessize|nodotchart|"
    "reorderinglimit|filtergrammar|usesentspecifictm|addcombinedcost|usetreenbest|usekenlm|moses"
)
_SPECIAL = entities({"[": "-lsb-", "]": "-rsb-", "|": "-pipe-"})


@dataclass
class _Config:
    path: Path
    settings: dict[str, str] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    #: The owner, span limit and file of each grammar.
    grammars: list[tuple[str, int, Path]] = field(default_factory=list)
    #: The order and the file, with the line that names them.
    lms: list[tuple[int, Path, str]] = field(default_factory=list)
    penalties: dict[str, tuple[str, float]] = field(default_factory=dict)

    def read(self, path: Path) -> "_Config":
        for number, line in enumerate(read_lines(path), 1):
            if (line := line.strip()) and not line.startswith("#"):
                where = f"{path}, line {number}"
                try:
                    self._add(line, where)
                except BitrerankError:
                    raise
                except (ValueError, KeyError, IndexError):
                    raise BitrerankError(f"{where}: {line!r} is not as Joshua writes it.") from None
        return self

    def _add(self, line: str, where: str) -> None:
        name, is_setting, value = (part.strip() for part in line.partition("="))
        if not is_setting:
            name, weight = line.split()
            if not math.isfinite(float(weight)):
                raise ValueError(weight)
            self.weights[name] = float(weight)
            return
        key = re.sub("[-_]", "", name).lower()
        kind, *words = shlex.split(value) if key in ("tm", "lm", "featurefunction") else [""]
        options = dict(zip(words[::2], words[1::2], strict=False))
        if key == "tm" and kind in ("thrax", "hiero", "joshua"):
            owner, span, file = (
                map(options.__getitem__, ("-owner", "-maxspan", "-path"))
                if "-path" in options
                else words
            )
            self.grammars.append((owner, int(span), self._find(file, where)))
        elif key == "lm":
            self.lms.append((int(words[0]), self._find(words[4], where), where))
        elif kind in _LANGUAGE_MODELS and options.keys() <= _LM_OPTIONS:
            file = options["-lm_file"]
            self.lms.append((int(options["-lm_order"]), self._find(file, where), where))
        elif kind in _PENALTIES:
            ours, scale = _PENALTIES[kind]
            self.penalties[kind] = ours, float(options.get("-value", scale))
        elif key in ("weightsfile", "weightfile") and "weightsfile" not in self.settings:
            self.settings["weightsfile"] = value
            self.read(self._find(value, where))
        elif not (_OTHER.fullmatch(key) or value.lower() == _FIXED.get(key)):
            raise BitrerankError(
                f"{where}: {line!r} is not supported. There may be text grammars, an ARPA language "
                f"model, {' and '.join(_PENALTIES)}."
            )
        else:
            self.settings[key] = str(int(value)) if key == "poplimit" else value

    def _find(self, name: str, where: str) -> Path:
        """Joshua starts from the working folder, and a system that it has packed from its own."""
        for path in Path(name), self.path.parent / name:
            if path.exists():
                return path
        raise BitrerankError(
            f"{where}: there is no file {name}. Change the path, and quote any spaces."
        )

    def label(self, key: str, default: str) -> Label:
        return FORMATS["joshua"].labels.read(self.settings.get(key, default).strip("[]"))


class JoshuaEngine:
    """The counterpart of `builtin.Engine`. Its text is tokenised, going in and coming out."""

    def __init__(self, path: str | Path, pop_limit: int | None = None) -> None:
        config = _Config(Path(path)).read(Path(path))
        if len(config.lms) > 1:
            raise BitrerankError(f"{config.lms[1][2]}: only one language model is supported.")
        lm = kneser_ney.estimate([[]], 1)
        #: For each of Joshua's features, ours and its value for one of ours.
        self.shown: dict[str, tuple[str, float]] = {}
        for order, file, where in config.lms:
            lm, self.shown[_LM] = read_arpa(file), ("lm", 1.0)
            if order < lm.order:
                raise BitrerankError(f"{where}: the order is {order}, and {file} has {lm.order}.")
        goal, tables, spans = config.label("goalsymbol", "GOAL"), [], set()
        glue: dict[Label, Features] = {}
        needed = [list(self.shown)]
        for owner, span, file in config.grammars:
            rules = self._read(file, owner)
            if span < 0 or owner == "glue":
                glue.update(_glue(rules, goal, file))
            else:
                needed.append([name.removeprefix("rule ") for name in _features(rules)])
                tables.append(rules)
                spans.add(min(span, MAX_SPAN))
        if len(spans) != 1 or not glue:
            raise BitrerankError(
                f"{path}: there must be a glue grammar, with -maxspan -1, and others that all have "
                "the same -maxspan."
            )
        for names in filter(None, needed):
            if config.weights.keys().isdisjoint(names):
                raise BitrerankError(
                    f"{path}: {names[0]} has no weight. Add a line `{names[0]} 1`."
                )
        self.shown |= config.penalties
        rules = pa.concat_tables(tables, promote_options="default")
        grammar = as_grammar(rules, _features(rules))
        weights = {
            ours: config.weights.get(n, 0) * scale for n, (ours, scale) in self.shown.items()
        }
        unknown = config.label("defaultnonterminal", "X")
        self.decoder = Decoder(
            grammar,
            lm,
            weights,
            pop_limit=int(config.settings.get("poplimit", 100)) if pop_limit is None else pop_limit,
            max_span=spans.pop(),
            conventions=Conventions(glue, True, (unknown,), True, (("words", 2),)),
        )

    def prepare(self, words: Words) -> tuple[list[Piece], list[Option]]:
        return [Piece(_SPECIAL.write(word), word, n) for n, word in enumerate(words)], []

    def spelt(self, words: Words) -> list[str]:
        return list(map(_SPECIAL.write, words))

    def copies(self, pieces: Sequence[Piece]) -> dict[int, str]:
        return {}

    def render(self, pieces: Sequence[Piece], derivation: Derivation) -> Translation:
        outputs = derivation.outputs()
        tokens = tuple(_SPECIAL.read(output.word) for output in outputs)
        links = (Link(i, j) for j, output in enumerate(outputs) for i, _ in output.links)
        return Translation(" ".join(tokens), tokens, tuple(sorted(links)))

    def _read(self, path: Path, owner: str) -> pa.Table:
        """The rules with their words as the file spells them, as the language model does too."""
        format = FORMATS["joshua"]
        side = replace(format.source, words=Escape(str, str))
        format = replace(format, source=side, target=side)
        rules = read_rows(read_lines(path), format, str(path)).drop_columns(KEY)
        names = {n: n.replace(DENSE.format(""), f"tm_{owner}_") for n in _features(rules)}
        # The prefix keeps a rule's features apart from the decoder's own.
        self.shown |= {name: (f"rule {name}", 1.0) for name in names.values()}
        return rules.rename_columns({old: f"rule {new}" for old, new in names.items()})


def _features(rules: pa.Table) -> list[str]:
    return rules.drop_columns([*TEXT, COUNT]).column_names


def _glue(rules: pa.Table, goal: Label, path: Path) -> Iterator[tuple[Label, Features]]:
    for rule in to_rules(rules, _features(rules)):
        features = tuple((name, value) for name, value in rule.features if value)
        first, last = rule.source[0], rule.source[-1]
        if rule.label == goal == first and isinstance(last, Label) and rule.target == (0, 1):
            yield last, features
        elif rule.label == goal and (first, last) == ("<s>", "</s>") and len(rule.source) == 3:
            # Its whole sentence is one piece, which the other rules can glue too.
            continue
        elif rule.label != goal or features or rule.source not in (("<s>",), (goal, "</s>")):
            raise BitrerankError(
                f"{path}: a glue grammar may have only [GOAL] -> [GOAL] [LABEL], and rules for <s> "
                "and </s> whose features are 0."
            )
