"""The `bitrerank` component: a translation helps to choose among a parser's best trees."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from thinc.api import Adam, Config, Model, Optimizer, set_dropout_rate

from ..errors import BitrerankError, cause_of
from ..garbage import paused
from ..parsing.trees import Candidate
from ..pretrained import SYSTEM_FOLDER, system_of
from ..reranking.adagrad import adagrad
from ..reranking.mixing import Mix
from . import records
from .bundled import Delegate
from .candidates import CandidateSource
from .choosing import Chooser, Search
from .evidence import Evidence, Gatherer, Reading, readings
from .extensions import register_extensions
from .hosts import Hosts, running_in
from .learning_rate import upgrade_schedule
from .lessons import Lesson, Lessons
from .listening import ScorerInput
from .sentences import sentence_words, set_trees
from .target_trees import TargetParser
from .translating import AlignerFactory, Translating

FORMAT = 1
MAX_K = 1000
#: Without a dev corpus, one training sentence in this many is held out to choose beta.
_HOLD_OUT = 10
_FEWEST_TO_HOLD_OUT = 100
_AT_ONCE = 256

DEFAULT_CONFIG = """
[defaults]
k = 12
margin = 0.1
beta = null
search = null
target_lang = "en"
target_pipeline = null
realign = false
bundled = "zh"
merge = null
model = {"@architectures": "spacy_bitrerank.WindowMLP.v1"}
candidates = {"@misc": "spacy_bitrerank.ParserCandidates.v1"}
translator = {"@misc": "spacy_bitrerank.SCFGTranslator.v1"}
aligner = {"@misc": "spacy_bitrerank.StatisticalAligner.v1"}
scorer = {"@scorers": "spacy_bitrerank.tree_scorer.v1"}
"""

Ranked = tuple[Reading, list[Candidate], Evidence]


@Language.factory(
    "bitrerank",
    assigns=["token.head", "token.dep", "span._.candidates", "span._.translation"],
    default_config=Config().from_str(DEFAULT_CONFIG)["defaults"],
    default_score_weights={"dep_uas": 1.0, "dep_las": 0.0, "dep_las_per_type": None},
)
def make_reranker(
    nlp: Language,
    name: str,
    model: Model,
    candidates: CandidateSource,
    translator: Any,
    aligner: AlignerFactory,
    scorer: Callable | None,
    k: int,
    margin: float,
    beta: float | None,
    search: Search,
    target_lang: str,
    target_pipeline: str | None,
    realign: bool,
    bundled: str,
    merge: bool | None,
) -> "Reranker":
    if not 1 <= k <= MAX_K:
        raise BitrerankError(f"{name}: k is between 1 and {MAX_K}, not {k}.")
    if beta is not None and not 0 <= beta <= 1:
        raise BitrerankError(f"{name}: beta is between 0 and 1, or null to choose it, not {beta}.")
    register_extensions()
    translating = Translating(nlp.lang or "xx", target_lang, translator, aligner, realign)
    hosts, parse_target = Hosts(nlp), TargetParser(target_pipeline)
    gather = Gatherer(hosts, candidates, translating, k, parse_target, ScorerInput(model))
    chooser = Chooser(model, gather.batch, margin, search)
    delegate = Delegate(hosts, bundled, merge)
    return Reranker(name, gather, chooser, delegate, beta=beta, scorer=scorer)


def _record(ranked: list[Candidate], evidence: Evidence) -> records.Record:
    """A tree from the search takes the place of itself, or of the worst but the parser's own."""
    text, tokens, links, _ = evidence.instance.translation
    base = max(evidence.candidates, key=lambda tree: tree.base_score)
    kept = list(ranked)
    if len(kept) > len(evidence.candidates):
        del kept[-2 if kept[-1].heads == base.heads and len(kept) > 2 else -1]
    implied = max(kept, key=lambda tree: tree.base_score)
    return {
        "candidates": list(map(list, kept)),
        "base": None if implied[:3] == base[:3] else list(base),
        "text": text,
        "tokens": list(tokens),
        "links": [(link.source, link.target) for link in links or ()],
    }


@contextmanager
def _reading(what: str | Path) -> Iterator[None]:
    try:
        yield
    except BitrerankError:
        raise
    except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise BitrerankError(
            f"{what}: this saved bitrerank is damaged, or is not the one that its config describes "
            f"({cause_of(error)}). Copy or save the pipeline again."
        ) from error


class Reranker(TrainablePipe):
    def __init__(
        self,
        name: str,
        gather: Gatherer,
        chooser: Chooser,
        delegate: Delegate,
        *,
        beta: float | None,
        scorer: Callable | None,
    ) -> None:
        self.gather, self.chooser, self.scorer, self._fixed_beta = gather, chooser, scorer, beta
        self.vocab, self.model, self.name = gather.nlp.vocab, chooser.model, name
        self.delegate = delegate
        self.cfg: dict[str, Any] = {"format": FORMAT, "mix": None, "has_system": False}
        gather.translating.planned_system = self._planned_system
        self._forget_training()

    def __setattr__(self, attribute: str, value: Any) -> None:
        super().__setattr__(attribute, value)
        nlp = running_in(sys._getframe(1)) if attribute == "name" else None
        if nlp is not None and nlp is not self.gather.nlp:
            self.gather.hosts.add(nlp)
            # Their candidates came from the other pipeline's parser.
            self._forget_lessons()

    def _planned_system(self) -> str | Path | None:
        settings = self.gather.nlp.config.interpolate()["initialize"]["components"]
        return settings.get(self.name, {}).get("system") if self.delegates else None

    def _forget_training(self) -> None:
        self._forget_lessons()
        self._dev: list[Lesson] = []
        self._dev_examples: list[Example] = []
        self._held_out: set[bytes] = set()
        self._updates = 0
        self._mix_is_stale = self._encoder_has_moved = self._parser_has_moved = False

    def _forget_lessons(self) -> None:
        self._lessons = Lessons(self.gather)
        self.gather.remembered = {}

    @property
    def mix(self) -> Mix:
        """How the two scores are mixed. After an update, it is chosen on dev again."""
        if self._mix_is_stale:
            self._choose_mix()
        mix = Mix(**self.cfg["mix"] or {})
        return mix if self._fixed_beta is None else mix._replace(beta=self._fixed_beta)

    @property
    def beta(self) -> float:
        return self.mix.beta

    def upstream(self, enabled_only: bool = False, docs: Sequence[Doc] = ()) -> list[str]:
        """The names of the components before this one, in the pipeline of these Docs."""
        nlp, names = self.gather.hosts.of(docs), []
        for name, component in nlp.components:
            if component is self:
                break
            names.append(name)
        return [name for name in names if not (enabled_only and name in nlp.disabled)]

    def _check_search(self) -> None:
        if self.chooser.search and not self.model.attrs.get("can_search"):
            raise BitrerankError(
                f"{self.name}: search needs a scorer of single arcs, such as "
                "spacy_bitrerank.ContextualScorer.v1. Choose that model, or set search = false."
            )

    def _require_weights(self) -> None:
        if self.cfg["mix"] is None:
            raise BitrerankError(
                f"{self.name!r} has no weights. Initialize it on examples with trees and train it "
                "(see docs/training.md), or load a trained one, as spacy_bitrerank.load() does."
            )

    @property
    def delegates(self) -> bool:
        """Whether a bundled pipeline does the work, since this has no weights of its own."""
        return self.cfg["mix"] is None

    def __call__(self, doc: Doc) -> Doc:
        if not self.delegates:
            return super().__call__(doc)
        self.delegate.parse(self, [doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        if self.delegates:
            return self.delegate.pipe(self, stream, batch_size)
        return chain.from_iterable(map(self._rerank, minibatch(stream, batch_size)))

    def _rerank(self, docs: list[Doc]) -> list[Doc]:
        # A batch's objects would live long enough to set off passes over the whole heap.
        with paused():
            return list(super().pipe(docs, batch_size=len(docs)))

    def predict(self, docs: Iterable[Doc]) -> list[Ranked]:
        docs = list(docs)
        sentences = readings(docs, [sentence_words(doc) for doc in docs])
        upstream = self.upstream(enabled_only=True, docs=docs)
        if self.cfg["mix"] is None:
            # A missing parser is the first thing to mend, so it is reported first.
            self.gather.candidates(docs, sentences, upstream)
            self._require_weights()
        mix, evidence = self.mix, self.gather(docs, sentences, upstream)
        return list(zip(sentences, self.chooser.rank(evidence, mix), evidence, strict=True))

    def set_annotations(self, docs: Iterable[Doc], ranked: list[Ranked]) -> None:
        docs = list(docs)
        by_doc: list[list[Ranked]] = [[] for _ in docs]
        for each in ranked:
            by_doc[each[0].place].append(each)
        for doc, own in zip(docs, by_doc, strict=True):
            set_trees(doc, [each[0].numbers for each in own], [each[1][0] for each in own])
            records.clear(doc, records.FOUND)
            for sentence, candidates, evidence in own:
                found = _record(candidates, evidence)
                records.write(records.FOUND, [doc[i] for i in sentence.numbers.tolist()], found)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        system: str | Path | None = None,
        dev: Callable[[Language], Iterable[Example]] | None = None,
    ) -> None:
        """Start from fresh weights. `system` holds the translator, and `dev` chooses beta."""
        self.gather.hosts.add(nlp or self.gather.nlp)
        self._forget_training()
        translating = self.gather.translating
        if system is not None:
            translating.load_system(system)
        validate_get_examples(get_examples, "Reranker.initialize")
        examples = list(get_examples())
        if self.delegates and system is None and self.delegate.stays(self, examples):
            return
        self._check_search()
        docs = [example.predicted for example in examples]
        sentences = readings(docs, [sentence_words(doc) for doc in docs])
        translating.fit_aligner([s.words for s in sentences], [s.given for s in sentences])
        by_example = self._lessons_of_each(examples)
        if not (lessons := [lesson for own in by_example for lesson in own]):
            raise BitrerankError(
                f"{self.name!r} learns from gold trees, and no word of these examples has a head "
                "and a label. To train or initialize other components, disable or freeze it."
            )
        self.model.initialize(X=self.gather.batch([each.with_gold_first() for each in lessons]))
        self.cfg.update(mix=Mix()._asdict(), has_system=translating.has_system)
        if dev is not None:
            self._dev_examples = list(dev(self.gather.nlp))
            self._dev = self.lessons(self._dev_examples)
            self.gather.remembered = {lesson.key: lesson.evidence for lesson in self._dev}
        elif len(lessons) >= _FEWEST_TO_HOLD_OUT:
            self._dev = lessons[::_HOLD_OUT]
            self._held_out = {lesson.key for lesson in self._dev}
            self._dev_examples = [
                example
                for example, own in zip(examples, by_example, strict=True)
                if any(lesson.key in self._held_out for lesson in own)
            ]
        else:
            self._dev, self._dev_examples = lessons, examples

    def lessons(self, examples: Iterable[Example]) -> list[Lesson]:
        """The examples' sentences with their candidates and translations, made once."""
        return [lesson for own in self._lessons_of_each(examples) for lesson in own]

    def _lessons_of_each(
        self, examples: Iterable[Example], streamed: bool = False
    ) -> list[list[Lesson]]:
        return [
            own
            for some in minibatch(examples, _AT_ONCE)
            for own in self._lessons(some, self.upstream(docs=[some[0].predicted]), streamed)
        ]

    def _parser_is_among(self, names: Iterable[str]) -> bool:
        nlp = self.gather.nlp
        return any(
            "token.head" in nlp.get_pipe_meta(name).assigns
            and not isinstance(nlp.get_pipe(name), Reranker)
            for name in set(names).intersection(self.upstream())
        )

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = list(examples)
        validate_examples(examples, "Reranker.update")
        self._require_weights()
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        if self._parser_is_among(losses):
            # It is being trained alongside, so its earlier candidates are no longer its own.
            self._parser_has_moved = True
            self._forget_lessons()
        is_shared = self.gather.scorer_input.is_being_trained
        by_example = self._lessons_of_each(examples, streamed=True)
        lessons = [
            lesson.on(example.predicted) if is_shared else lesson
            for example, own in zip(examples, by_example, strict=True)
            for lesson in own
            if lesson.key not in self._held_out
        ]
        if not lessons:
            return losses
        self._encoder_has_moved |= is_shared
        set_dropout_rate(self.model, drop)
        docs = [example.predicted for example in examples] if is_shared else None
        losses[self.name] += self.chooser.learn(lessons, docs)
        if sgd:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self.model.finish_update(sgd)
        self._updates += 1
        # `spacy train` evaluates after its first step, when the weights are still random. They
        # could gain on dev by luck and become model-best, so until the next step beta stays 0.
        self._mix_is_stale = bool(self._dev) and self._updates > 1

    def create_optimizer(self) -> Optimizer:
        return Adam(0.002, beta2=0.95) if self.gather.scorer_input.tok2vec else adagrad()

    def choose_beta(self, examples: Iterable[Example]) -> float:
        """Choose beta on these dev examples, now and after any further update."""
        self._require_weights()
        self._dev_examples = list(examples)
        self._dev = self.lessons(self._dev_examples)
        if not self._dev:
            raise BitrerankError("Beta is chosen on gold trees, and these examples have none.")
        self._choose_mix()
        return self.beta

    def _choose_mix(self) -> None:
        if self._parser_has_moved:
            fresh = self.lessons(self._dev_examples)
            self._dev = [lesson for lesson in fresh if lesson.key in self._held_out] or fresh
        if self._encoder_has_moved:
            dev = [lesson.evidence.instance for lesson in self._dev]
            self.gather.scorer_input.attach(self.gather.nlp, [], [each.doc for each in dev], dev)
        self.cfg["mix"] = self.chooser.tune(self._dev, self._fixed_beta)._asdict()
        self._mix_is_stale = False

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        if self._mix_is_stale:
            self._choose_mix()
        super().to_disk(path, exclude=[*exclude, "model"] if self.delegates else exclude)
        self.gather.translating.to_disk(Path(path) / SYSTEM_FOLDER)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Reranker":
        with _reading(path):
            self._read(Path(path), exclude)
        upgrade_schedule(self.gather.nlp.config)
        return self

    def _read(self, path: Path, exclude: Iterable[str]) -> None:
        saved = srsly.read_json(path / "cfg")
        if (found := saved["format"]) > FORMAT:
            raise BitrerankError(
                f"{path} was saved in format {found}, and this version reads up to format "
                f"{FORMAT}. Upgrade spacy-bitrerank."
            )
        if saved["mix"] is not None:
            self._check_search()
        self._forget_training()
        super().from_disk(path, exclude=[*exclude, "model"] if saved["mix"] is None else exclude)
        self.gather.translating.from_disk(system_of(path), self.cfg["has_system"])

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.to_disk(folder, exclude=exclude)
            files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
            return srsly.msgpack_dumps(
                {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
            )

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Reranker":
        with tempfile.TemporaryDirectory() as scratch, _reading("from_bytes"):
            folder = Path(scratch).resolve()
            for name, content in srsly.msgpack_loads(data).items():
                path = (folder / name).resolve()
                if not path.is_relative_to(folder):
                    raise BitrerankError(f"These bytes are no saved bitrerank: they name {name!r}.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            self._read(folder, exclude)
        return self
