"""Pretrained Hugging Face models, from the local cache, a folder or the hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import BitrerankError, cause_of, is_full_disk


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, which asks the hub only for what is not cached."""
    try:
        with _quiet():
            loaded = _load(kind, name, options | {"trust_remote_code": False})
    except MemoryError:
        raise
    except Exception as error:
        # The HTTP client and each file format have kinds of error of their own.
        raise BitrerankError(
            f"Cannot load the model {name!r}: {cause_of(error)}. {_advice(name, error)}"
        ) from error
    if "Tokenizer" in kind and len(loaded) <= len(loaded.all_special_tokens):
        raise BitrerankError(f"{name}: the tokenizer's files are missing. Copy the whole model.")
    return loaded


def _load(kind: str, name: str, options: dict[str, Any]) -> Any:
    import transformers

    load = getattr(transformers, kind).from_pretrained
    with suppress(OSError, ValueError):
        if _is_local(name, kind):
            return load(name, local_files_only=True, **options)
    return load(name, **options)


def _advice(name: str, error: BaseException) -> str:
    if any(each and is_full_disk(each) for each in (error, error.__cause__)):
        return "Free some space, or set HF_HOME to a folder on another disk."
    if Path(name).is_dir():
        return "Check that the folder holds the whole model, and copy it again if not."
    return (
        "Check the name and the connection; if the download is damaged, delete it from the "
        "Hugging Face cache. To work offline, name a folder that holds the model (for the zh "
        "pipeline, in BITRERANK_ENCODER), or use zh-sm."
    )


def _is_local(name: str, kind: str) -> bool:
    """A tokenizer whose files are missing loads all the same, and knows no words."""
    from transformers.utils import cached_file

    files = ("tokenizer.json", "tokenizer_config.json") if "Tokenizer" in kind else ("config.json",)
    for file in files:
        with suppress(OSError):
            if cached_file(name, file, local_files_only=True):
                return True
    return False


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the report of unused layers, which are left out on purpose, or a progress bar."""
    from transformers.utils import logging

    level, has_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bar:
            logging.enable_progress_bar()
