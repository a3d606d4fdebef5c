"""Pipelines as tasks name them, and the copy of one that each process keeps.

Only tasks import spaCy and torch, whose memory the main process would never get back.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import ENCODER_VARIABLE, load
from ..devices import CPU, use_gpu
from ..errors import BitrerankError
from ..pretrained import BUNDLED, locate
from ..scfg.jobs import MB, stamp_of

if TYPE_CHECKING:
    from spacy.language import Language

#: What a process needs, without a transformer and with one.
_MEMORY, _TRANSFORMER_MEMORY = 1100 * MB, 1800 * MB
#: A pipeline keeps every string that it meets, so it is loaded afresh when it has this many.
_MAX_STRINGS = 500_000
#: The threads of a cluster's worker share one pipeline.
_IN_USE = threading.Lock()


class Pipeline(NamedTuple):
    name: str
    #: Changes with its files, so that a retrained pipeline is not answered by old results.
    stamp: str
    components: tuple[str, ...] = ()
    is_language: bool = False
    reranks: bool = True
    gpu_id: int = CPU

    @property
    def memory(self) -> int:
        """What a process that runs it needs."""
        is_large = any("transformer" in name for name in self.components)
        return _TRANSFORMER_MEMORY if is_large else _MEMORY


def _package_folder(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() else None
    return Path(spec.origin).parent if spec and spec.origin else None


def find_language(code: str) -> Pipeline | None:
    """spaCy's own tokenizer for a language, if it has one."""
    spacy = _package_folder("spacy")
    is_known = spacy and code.isalpha() and (spacy / "lang" / code).is_dir()
    return Pipeline(code, version("spacy"), is_language=True) if is_known else None


def find_pipeline(pipeline: str | Path, gpu_id: int = CPU) -> Pipeline:
    use_gpu(gpu_id)
    name, folder = str(pipeline), locate(pipeline)
    if (folder / "config.cfg").is_file():
        # A cluster's workers have their own working folder, and their own copy of the bundles.
        name = name if pipeline in BUNDLED else str(folder.resolve())
    elif language := find_language(name):
        return language
    else:
        folder = _package_folder(name) or folder
    try:
        components = tuple(json.loads((folder / "meta.json").read_bytes())["pipeline"])
    except (OSError, ValueError, KeyError):
        # Loading says best what is wrong.
        components = tuple(load(pipeline).pipe_names)
    stamp = version("spacy") + _stamp(folder)
    if encoder := os.environ.get(ENCODER_VARIABLE):
        stamp += encoder + _stamp(Path(encoder))
    return Pipeline(name, stamp, components, gpu_id=gpu_id)


def _stamp(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return stamp_of(sorted(files))


@contextmanager
def using(pipeline: Pipeline) -> Iterator["Language"]:
    """This process's copy, which threads take in turn."""
    with _IN_USE:
        # thinc keeps a device for each thread.
        use_gpu(pipeline.gpu_id)
        nlp = _load(pipeline)
        yield nlp
        from ..pipeline.loading import working_pipeline

        if len(working_pipeline(nlp).vocab.strings) > _MAX_STRINGS:
            _load.cache_clear()


@lru_cache(maxsize=2)
def _load(pipeline: Pipeline) -> "Language":
    import spacy

    from ..pipeline.loading import load_base

    if not pipeline.is_language:
        return load(pipeline.name) if pipeline.reranks else load_base(pipeline.name)
    try:
        return spacy.blank(pipeline.name)
    except ImportError as error:
        raise BitrerankError(f"{pipeline.name}: spaCy cannot tokenise this. {error}") from error
