"""Loading a pipeline by bundled name or path, and finding its reranker."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import spacy
import srsly
from spacy.language import Language
from thinc.api import ConfigValidationError

from .. import ENCODER_VARIABLE
from ..errors import BitrerankError, cause_of
from ..pretrained import BUNDLED, locate
from .candidates import has_parser
from .reranker import Reranker
from .segmenter import Segmenter


def load_pipeline(name: str | Path, **options: Any) -> Language:
    return _find(name, spacy.load, options)


def load_base(name: str | Path) -> Language:
    """A pipeline with reranking off, whose scorer and translator are not read."""
    return _find(name, _without_rerankers, {})


def _without_rerankers(name: str | Path, config: dict[str, Any] | None = None) -> Language:
    """They are still made, since their settings name the language of given translations."""
    if isinstance(name, str):
        # Only a package knows where its files are.
        nlp = spacy.load(name)
    else:
        settings = spacy.util.load_config(name / "config.cfg", overrides=config or {})
        nlp = spacy.util.load_model_from_config(settings, meta=spacy.util.get_model_meta(name))
        unread = reranker_names(nlp)
        nlp.from_disk(name, exclude=unread, overrides=config or {})
        for each in unread:
            cast(Reranker, nlp.get_pipe(each)).cfg.update(srsly.read_json(name / each / "cfg"))
    for each in set(reranker_names(nlp)).intersection(nlp.pipe_names):
        reranker = cast(Reranker, nlp.get_pipe(each))
        if reranker.delegates:
            bundle = reranker.delegate.pipeline(reranker)
            bundle.select_pipes(disable=reranker_names(bundle))
        else:
            nlp.disable_pipe(each)
    return nlp


def _find(name: str | Path, read: Callable[..., Language], options: dict[str, Any]) -> Language:
    folder = locate(name)
    if name == "zh" and (encoder := os.environ.get(ENCODER_VARIABLE)):
        given = spacy.util.dict_to_dot(options.get("config", {}), for_overrides=True)
        options["config"] = {"components.transformer.model.name": encoder} | given
    if (folder / "config.cfg").is_file():
        return _load(folder, read, options)
    if isinstance(name, str) and name.isidentifier() and spacy.util.is_package(name):
        return _load(name, read, options)
    raise BitrerankError(
        f"{name}: there is no pipeline here. Name a bundled one ({', '.join(BUNDLED)}), an "
        "installed package, or a folder with a config.cfg, such as training/graph/model-best."
    )


def _load(name: str | Path, read: Callable[..., Language], options: dict[str, Any]) -> Language:
    try:
        return read(name, **options)
    except (BitrerankError, MemoryError):
        raise
    except Exception as error:
        # A damaged file can end in any kind of error, but these two may be the caller's own.
        if options and isinstance(error, ConfigValidationError | TypeError):
            raise
        raise BitrerankError(
            f"{name}: this pipeline cannot be loaded ({cause_of(error)}). If it is damaged, copy "
            "or train it again. If newer packages made it, upgrade spacy-bitrerank and spaCy."
        ) from error


def find_reranker(nlp: Language) -> Reranker:
    """The last `bitrerank` component, enabled or not."""
    for _, component in reversed(nlp.components):
        if isinstance(component, Reranker):
            return component
    raise BitrerankError(
        f"This needs a bitrerank component, and the pipeline has only {nlp.component_names}."
    )


def reranker_names(nlp: Language) -> list[str]:
    return [name for name, component in nlp.components if isinstance(component, Reranker)]


def working_pipeline(nlp: Language) -> Language:
    """The pipeline whose reranker does the work: a bundle, if this one's was never trained."""
    for name in reversed(reranker_names(nlp)):
        reranker = nlp.get_pipe(name)
        if isinstance(reranker, Reranker) and reranker.delegates and name in nlp.pipe_names:
            return reranker.delegate.pipeline(reranker)
    return nlp


def after_segmenter(nlp: Language) -> list[str]:
    """The components that words and sentences do not need, if a `word_segmenter` finds those."""
    for place, (_, component) in enumerate(nlp.pipeline):
        if isinstance(component, Segmenter):
            return nlp.pipe_names[place + 1 :]
    return []


def target_lang(nlp: Language) -> str:
    return find_reranker(nlp).gather.translating.target_lang if reranker_names(nlp) else "en"


def require_parser(nlp: Language) -> None:
    if not has_parser(nlp):
        raise BitrerankError(
            f"The pipeline has no parser, only {nlp.pipe_names}. Name another with --model."
        )
