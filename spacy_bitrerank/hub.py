"""Pretrained Hugging Face models, from the local cache, a folder or the hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .errors import BitrerankError


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, which asks the hub only for what is not cached."""
    import transformers

    load = getattr(transformers, kind).from_pretrained
    options["trust_remote_code"] = False
    with _quiet(), suppress(OSError, ValueError):
        if _is_local(name, kind):
            return load(name, local_files_only=True, **options)
    try:
        with _quiet():
            return load(name, **options)
    except (OSError, ValueError) as error:
        raise BitrerankError(
            f"Cannot load the model {name!r}: {str(error).strip().splitlines()[0]} Check the name "
            "and the connection, or name a folder that holds the model."
        ) from error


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
