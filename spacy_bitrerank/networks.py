"""Torch modules as thinc models, saved as safetensors so that loading runs no code."""

import json
import os
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import safetensors.torch
import torch
from thinc.api import (
    ArgsKwargs,
    Model,
    Optimizer,
    PyTorchShim,
    PyTorchWrapper_v3,
    torch2xp,
    xp2torch,
)
from torch import Tensor, nn

from .errors import BitrerankError, cause_of

FORMAT = 1
_HEADER = "header.json"
_STEP = ".step"


class Network(nn.Module):
    """A module with a JSON `memory`, such as its labels or words, that is saved with it.

    It is called as `network(vectors, batch)`: the float input that gradients flow back to, or
    None, and a dataclass, which thinc leaves alone. It trains when gradients are on:
    thinc flips `Module.training` around each prediction, which is wrong under threads.
    """

    def __init__(self) -> None:
        super().__init__()
        self.memory: dict[str, Any] = {}
        _prepare_process()

    def remember(self, memory: dict[str, Any]) -> None:
        """Take a new memory. A subclass then builds the layers whose size depends on it."""
        self.memory = memory

    def tensor(self, values: Any, dtype: torch.dtype = torch.long) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=next(self.parameters()).device)


@cache
def _prepare_process() -> None:
    """Settings of torch, made only in a process that has one of our networks."""
    # The CPU back end would keep kernels for 1,024 batch shapes, in some 200 MB, and one takes
    # half a millisecond to make again. It reads this when it makes its first.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    if hasattr(os, "register_at_fork"):
        # A child of `nlp.pipe(n_process=2)` would wait for ever on its parent's threads.
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


def drop(vectors: Tensor, rate: float, shape: tuple[int, ...] | None = None) -> Tensor:
    """Dropout, with one mask shared along the axes where `shape` is 1."""
    if not (rate and torch.is_grad_enabled()):
        return vectors
    keep = torch.rand(shape or vectors.shape, device=vectors.device) >= rate
    return vectors * (keep / (1 - rate)).to(vectors.dtype)


@cache
def has_bfloat16() -> bool:
    found = torch.cpu.get_capabilities()
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))


def training_precision() -> torch.autocast:
    """Train in bfloat16 on processors that have it, which doubles the speed."""
    return torch.autocast("cpu", enabled=has_bfloat16() and torch.is_grad_enabled())


class _Shim(PyTorchShim):
    def finish_update(self, optimizer: Optimizer) -> None:
        """thinc wraps each weight anew at every step, and each wrapper keeps the last alive.

        They are small, but they pin so much freed memory that a long run takes gigabytes more.
        """
        before = [(weights, weights.data) for weights in self._model.parameters()]
        super().finish_update(optimizer)
        for weights, own in before:
            weights.data = own if own.data_ptr() == weights.data_ptr() else own.copy_(weights.data)


def wrap(network: Network) -> Model:
    """A thinc model from `(vectors, batch)` to whatever the network returns."""
    model = PyTorchWrapper_v3(network, _convert_inputs, _convert_outputs)
    model.shims[0] = _Shim(network, serialize_model=_serialize, deserialize_model=_deserialize)
    return model


def unwrap(model: Model) -> list[Any]:
    """The networks inside a thinc model."""
    modules = (shim._model for node in model.walk() for shim in node.shims)
    return [module for module in modules if isinstance(module, Network)]


def round_weights(network: Network) -> None:
    """Round matrices to 8 bits a weight, so that they are saved in a quarter of the space."""
    for weights in network.parameters():
        if weights.ndim > 1:
            levels, step = _quantize(weights.data)
            weights.data = levels * step


def _convert_inputs(model: Model, inputs: tuple, is_train: bool) -> tuple[ArgsKwargs, Callable]:
    vectors, batch = inputs
    if vectors is not None:
        vectors = xp2torch(vectors, requires_grad=is_train)

    def convert_gradient(gradient: ArgsKwargs) -> Any:
        return None if vectors is None else torch2xp(vectors.grad)

    return ArgsKwargs((vectors, batch), {}), convert_gradient


def _convert_outputs(model: Model, both: tuple, is_train: bool) -> tuple[Any, Callable]:
    output = both[1]

    def convert_gradient(gradient: Any) -> ArgsKwargs:
        return ArgsKwargs(((output,),), {"grad_tensors": xp2torch(gradient)})

    return torch2xp(output) if isinstance(output, Tensor) else output, convert_gradient


def _quantize(weights: Tensor) -> tuple[Tensor, Tensor]:
    # Steps are powers of two, so rounded weights round to themselves.
    largest = weights.abs().amax(dim=-1, keepdim=True).clamp(min=1e-12)
    step = torch.exp2(torch.ceil(torch.log2(largest / 127)))
    return torch.round(weights / step).to(torch.int8), step


def _serialize(network: Network) -> bytes:
    tensors = {}
    for name, weights in network.state_dict().items():
        tensors[name] = weights = weights.cpu().contiguous()
        if weights.ndim > 1:
            levels, step = _quantize(weights)
            if torch.equal(levels * step, weights):
                tensors[name], tensors[name + _STEP] = levels, step
    memory = json.loads(json.dumps(network.memory))
    header = {"format": FORMAT, "memory": memory, "checksum": _checksum(memory, tensors)}
    tensors[_HEADER] = torch.frombuffer(bytearray(json.dumps(header).encode()), dtype=torch.uint8)
    return safetensors.torch.save(tensors)


def _checksum(memory: dict[str, Any], tensors: dict[str, Tensor]) -> int:
    total = zlib.crc32(json.dumps(memory).encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, total)
    return total


def _read(data: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    tensors = safetensors.torch.load(data)
    header = json.loads(tensors.pop(_HEADER).numpy().tobytes())
    if header["format"] > FORMAT:
        raise BitrerankError(
            f"The pipeline was saved in format {header['format']}, and this version reads up to "
            f"format {FORMAT}. Upgrade spacy-bitrerank."
        )
    # Older files have none.
    if "checksum" in header and header["checksum"] != _checksum(header["memory"], tensors):
        raise ValueError("their checksum is wrong")
    for name in [name for name in tensors if name.endswith(_STEP)]:
        tensors[name.removesuffix(_STEP)] = tensors[name.removesuffix(_STEP)] * tensors.pop(name)
    return header["memory"], tensors


def _deserialize(network: Network, data: bytes, device: torch.device) -> Network:
    try:
        memory, tensors = _read(data)
    except BitrerankError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise BitrerankError(
            f"The saved weights are damaged ({error}). Copy or train the pipeline again."
        ) from error
    network.remember(memory)
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise BitrerankError(
            f"The saved weights do not fit the config ({cause_of(error)}). Keep the model's "
            "settings as they were in training, or copy the pipeline again."
        ) from error
    return network.to(device)
