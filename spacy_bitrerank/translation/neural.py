"""The neural translator: any Hugging Face sequence-to-sequence model."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import regex
import torch

from .. import languages
from ..errors import BitrerankError
from . import models
from .cache import MEMORY_SIZE, Cache
from .protocols import Translation, Words
from .tokens import tokenize

BEAMS = 4
BATCH_PIECES = 2000
#: An output of this many times the input's pieces, plus the slack, is taken to be a loop.
_GROWTH, _SLACK = 2, 16
#: Where a text is best cut, from best to worst: after a stop, after a comma, at a space, anywhere.
_CUTS = [
    regex.compile(pattern)
    for pattern in (r"[.!?;]\s|[。！？；]", r"[,:]\s|[，：、]", r"\s", r"(?s).")
]
_TWO_SPACED_WORDS = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\d]{2}")


class Settings(NamedTuple):
    """All that a translation depends on."""

    model: str
    source_lang: str
    target_lang: str
    prefix: str | None
    source_code: str | None
    target_code: str | None
    beams: int
    bfloat16: bool


class NeuralTranslator:
    """Loads its model when it first meets a sentence that is not cached. It gives no links."""

    def __init__(
        self,
        model: str | Path,
        source_lang: str,
        target_lang: str,
        *,
        prefix: str | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
        beams: int = BEAMS,
        bfloat16: bool = False,
        batch_pieces: int = BATCH_PIECES,
        cache: str | Path | None = None,
        cache_size: int = MEMORY_SIZE,
    ) -> None:
        for name, value in {"beams": beams, "batch_pieces": batch_pieces}.items():
            if value < 1:
                raise BitrerankError(f"The translator's {name} is at least 1, not {value}.")
        self.settings = Settings(
            str(model), source_lang, target_lang, prefix, source_code, target_code, beams, bfloat16
        )
        self.batch_pieces = batch_pieces
        self.cache = Cache(partial(_identity, self.settings), cache, cache_size)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    @cached_property
    def _engine(self) -> "_Engine":
        return _Engine(self.settings, self.batch_pieces)

    def __call__(self, sentences: Sequence[Words]) -> list[Translation]:
        sources = [join_words(words, self.settings.source_lang) for words in sentences]
        texts = self.cache.fetch(sources, lambda new: self._engine.translate(new))
        return [Translation(text, tokenize(text, self.settings.target_lang)) for text in texts]

    def to_disk(self, path: str | Path) -> None:
        """The config names the model, so there is nothing to write."""

    def from_disk(self, path: str | Path) -> "NeuralTranslator":
        return self


def _identity(settings: Settings) -> list[Any]:
    return ["translation", settings, models.revision(settings.model)]


def join_words(words: Words, lang: str) -> str:
    """The text as the language writes it. Foreign words stay apart even where others do not."""
    profile = languages.get(lang)
    words = [word for word in words if word.strip()]
    if not profile.word_gap and words:
        gaps = (bool(_TWO_SPACED_WORDS.match(a[-1] + b[0])) for a, b in pairwise(words))
        words = [words[0], *(" " * gap + word for gap, word in zip(gaps, words[1:], strict=True))]
    return profile.detokenize(words)


def halves(text: str) -> list[str]:
    """Cut at the best kind of place that there is in the middle half of the text."""
    for pattern in _CUTS:
        places = [match.end() for match in pattern.finditer(text)]
        if places := [at for at in places if len(text) <= 4 * at <= 3 * len(text)]:
            cut = min(places, key=lambda at: abs(2 * at - len(text)))
            return [text[:cut].strip(), text[cut:].strip()]
    return [text]


class _Engine:
    def __init__(self, settings: Settings, batch_pieces: int) -> None:
        self.settings, self.batch_pieces = settings, batch_pieces
        self.model = models.load_model("AutoModelForSeq2SeqLM", settings.model, settings.bfloat16)
        self.tokenizer = models.load_tokenizer(settings.model)
        self.prefix = self._own_prefix() if settings.prefix is None else settings.prefix
        self.options = {"num_beams": settings.beams, "do_sample": False, **self._set_languages()}
        self.longest_output = models.most_pieces(self.model.config, self.tokenizer)
        # The output has the same limit as the input, and may well be longer.
        self.longest_input = self.longest_output // 2
        if len(self._encode([""])[0]) > self.longest_input // 2:
            raise BitrerankError(f"The prefix is too long for {settings.model}. Shorten it.")

    def _own_prefix(self) -> str:
        """T5 lists its tasks, and answers nonsense if it is not told one."""
        name, source, target, *_ = self.settings
        tasks = getattr(self.model.config, "task_specific_params", None) or {}
        known = {task: own["prefix"] for task, own in tasks.items() if "prefix" in own}
        wanted = f"translation_{source}_to_{target}"
        if known and wanted not in known:
            raise BitrerankError(
                f"{name} lists the tasks {', '.join(known)}, and none from {source} to {target}. "
                'Choose another model or target_lang, or set prefix, if need be to "".'
            )
        return known.get(wanted, "")

    def _set_languages(self) -> dict[str, int]:
        """Tell a multilingual tokenizer the source, and return what tells the model the target."""
        name, tokenizer = self.settings.model, self.tokenizer
        source, target = self.settings.source_code, self.settings.target_code
        if not hasattr(tokenizer, "src_lang"):
            if source or target:
                raise BitrerankError(
                    f"{name} takes no language codes. Leave out source_code and target_code; a "
                    'Marian model with several targets takes a prefix such as ">>fra<< ".'
                )
            return {}
        if not (source and target):
            raise BitrerankError(
                f"{name} is multilingual. Set source_code and target_code as its model card "
                "writes them, such as zh, zh_CN or zho_Hans."
            )
        self._language_id(source)
        tokenizer.src_lang = source
        # The first mBART starts from the code. Later models write it as their first piece.
        is_start = type(tokenizer).__name__ == "MBartTokenizer"
        option = "decoder_start_token_id" if is_start else "forced_bos_token_id"
        return {option: self._language_id(target)}

    def _language_id(self, code: str) -> int:
        token = getattr(self.tokenizer, "lang_code_to_token", {}).get(code, code)
        codes = getattr(self.tokenizer, "lang_code_to_id", ())
        if code not in codes and token not in self.tokenizer.all_special_tokens:
            raise BitrerankError(
                f"{self.settings.model} has no language {code!r}. Its model card lists the codes."
            )
        return self.tokenizer.convert_tokens_to_ids(token)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return models.piece_ids(self.tokenizer, [self.prefix + text for text in texts], True)

    def translate(self, texts: list[str]) -> list[str]:
        """A text that is too long, or whose translation does not end, is translated in halves."""
        rows = dict(zip(texts, self._encode(texts), strict=True))
        done = {"": ""}
        fitting = [text for text, row in rows.items() if text and len(row) <= self.longest_input]
        for batch in self._batches(fitting, rows):
            outputs = zip(batch, self._generate([rows[text] for text in batch]), strict=True)
            done |= {text: output for text, output in outputs if output is not None}
        cut: dict[str, list[str]] = {}
        for text in (text for text in rows if text not in done):
            if len(parts := halves(text)) > 1 and (text not in fitting or self._is_phrase(text)):
                cut[text] = parts
            else:
                warnings.warn(
                    f"{self.settings.model} does not stop when it translates some words, so they "
                    "are copied as written.",
                    stacklevel=1,
                )
                done[text] = text
        if cut:
            found = iter(self.translate([part for parts in cut.values() for part in parts]))
            gap = languages.get(self.settings.target_lang).sentence_gap
            done |= {text: gap.join([next(found), next(found)]).strip() for text in cut}
        return [done[text] for text in texts]

    def _is_phrase(self, text: str) -> bool:
        return " " in text or not languages.get(self.settings.source_lang).word_gap

    def _batches(self, texts: list[str], rows: dict[str, list[int]]) -> Iterator[list[str]]:
        batch: list[str] = []
        for text in sorted(texts, key=lambda text: len(rows[text])):
            size = (len(batch) + 1) * len(rows[text]) * self.settings.beams
            if batch and size > self.batch_pieces:
                yield batch
                batch = []
            batch.append(text)
        if batch:
            yield batch

    def _generate(self, rows: list[list[int]]) -> list[str | None]:
        """None for an output that reaches its limit, which depends on its own input alone."""
        limits = [min(_GROWTH * len(row) + _SLACK, self.longest_output) for row in rows]
        pad = self.tokenizer.pad_token_id
        with torch.inference_mode():
            inputs = models.padded(rows, pad, self.model.device)
            outputs = self.model.generate(**inputs, max_length=max(limits), **self.options).tolist()
        end = self.tokenizer.eos_token_id
        # A language code is not always among the marks that decoding leaves out.
        start = 2 if "forced_bos_token_id" in self.options else 1
        return [
            # The first piece may be an end mark, and some models force one into the last place.
            self.tokenizer.decode(output[start:], skip_special_tokens=True).strip()
            if end in output[1 : limit - 1] or len(output) < limit
            else None
            for output, limit in zip(outputs, limits, strict=True)
        ]
