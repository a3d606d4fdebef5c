"""Loading a pipeline by bundled name or path, and finding its reranker."""

import os
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from thinc.api import ConfigValidationError

from ..errors import BitrerankError, cause_of
from ..pretrained import BUNDLED, locate
from .candidates import has_parser
from .reranker import Reranker
from .segmenter import Segmenter

#: Names a folder to take the encoder of the bundled `zh` from.
ENCODER_VARIABLE = "BITRERANK_ENCODER"


def load_pipeline(name: str | Path, **options: Any) -> Language:
    folder = locate(name)
    if name == "zh" and (encoder := os.environ.get(ENCODER_VARIABLE)):
        given = spacy.util.dict_to_dot(options.get("config", {}), for_overrides=True)
        options["config"] = {"components.transformer.model.name": encoder} | given
    if (folder / "config.cfg").is_file():
        return _load(folder, options)
    if isinstance(name, str) and name.isidentifier() and spacy.util.is_package(name):
        return _load(name, options)
    raise BitrerankError(
        f"{name}: there is no pipeline here. Name a bundled one ({', '.join(BUNDLED)}), an "
        "installed package, or a folder with a config.cfg, such as training/graph/model-best."
    )


def _load(name: str | Path, options: dict[str, Any]) -> Language:
    try:
        return spacy.load(name, **options)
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
