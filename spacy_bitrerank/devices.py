"""Choosing where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import BitrerankError, cause_of

#: The `--gpu-id` that means none, as in spaCy.
CPU = -1


def use_gpu(gpu_id: int) -> None:
    """Put the pipelines that this thread loads from now on onto that GPU."""
    if gpu_id == CPU:
        return
    import torch
    from thinc.api import CupyOps, get_current_ops, require_gpu

    try:
        require_gpu(gpu_id)
        if isinstance(get_current_ops(), CupyOps) and not torch.cuda.is_available():
            raise ValueError("PyTorch sees no GPU")
    # CUDA's own errors, such as for a number that no GPU has, are RuntimeErrors.
    except (AssertionError, RuntimeError, ValueError) as error:
        raise BitrerankError(
            f"--gpu-id {gpu_id}: {cause_of(error)}. This needs that GPU, CuPy (such as "
            "cupy-cuda12x) and a CUDA build of PyTorch. Leave the option out to use the CPU."
        ) from error


@contextmanager
def one_core() -> Iterator[None]:
    """Sums round differently on several threads, and no output is to depend on the workers."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
