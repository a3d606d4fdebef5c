"""Loading a pipeline by bundled name or path, and finding its reranker."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..errors import BitrerankError
from ..pretrained import BUNDLED, locate
from .reranker import Reranker


def load_pipeline(name: str | Path, **options: Any) -> Language:
    folder = locate(name)
    if (folder / "config.cfg").is_file():
        return spacy.load(folder, **options)
    if isinstance(name, str) and name.isidentifier() and spacy.util.is_package(name):
        return spacy.load(name, **options)
    raise BitrerankError(
        f"{name}: there is no pipeline here. Name a bundled one ({', '.join(BUNDLED)}), an "
        "installed package, or a folder with a config.cfg, such as training/graph/model-best."
    )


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


def target_lang(nlp: Language) -> str:
    return find_reranker(nlp).gather.translating.target_lang if reranker_names(nlp) else "en"


def require_parser(nlp: Language) -> None:
    if not any("token.head" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
        raise BitrerankError(
            f"The pipeline has no parser, only {nlp.pipe_names}. Name another with --model."
        )
