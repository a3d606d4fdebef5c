"""A frozen, pretrained encoder with low-rank adapters (Hu et al. 2022) and a mix of its layers.

Only the adapters and the mix are weights of this network, so only they are trained and saved.
"""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import hub
from ..errors import BitrerankError
from ..networks import Network, drop, has_bfloat16
from .padding import steady_groups
from .pieces import cut
from .quantized import Quantized, has_int8

GROUP_CELLS = 1536
#: The start of a URL or a very long word tells enough.
PIECES_PER_ATOM = 8
#: Adapters learn at this share of the rate of the layers above them.
SCALE = 0.5
_REMEMBERED_ATOMS = 100_000
_FINGERPRINT_ROWS = 8
#: [CLS] and [SEP].
_MARKERS = 2


@dataclass
class Passages:
    """Stretches of text that are encoded apart, each as its atoms. One row comes out per atom."""

    atoms: list[list[str]]


class Pretrained:
    """The first layers of a Hugging Face encoder, and its tokenizer."""

    def __init__(self, name: str, layers: int) -> None:
        self.tokenizer = hub.from_pretrained("AutoTokenizer", name)
        config = hub.from_pretrained("AutoConfig", name)
        if layers > config.num_hidden_layers:
            raise BitrerankError(f"{name} has {config.num_hidden_layers} layers, not {layers}.")
        config.num_hidden_layers = layers
        self.model = hub.from_pretrained("AutoModel", name, config=config).eval()
        self.model.requires_grad_(False)
        self.model.pooler = None
        #: The linear maps of each layer.
        self.maps: list[list[nn.Linear]] = [
            [module for module in layer.modules() if isinstance(module, nn.Linear)]
            for layer in next(m for m in self.model.modules() if isinstance(m, nn.ModuleList))
        ]
        signs = self.model.get_input_embeddings().weight[:_FINGERPRINT_ROWS] > 0
        #: The signs of some weights, which a copy in another precision shares.
        self.fingerprint = hashlib.sha256(signs.numpy().tobytes()).hexdigest()[:16]
        self._pieces: dict[str, list[int]] = {}

    def pieces(self, atoms: list[str]) -> list[list[int]]:
        known = self._pieces = self._pieces if len(self._pieces) < _REMEMBERED_ATOMS else {}
        if new := [atom for atom in set(atoms) if atom not in known]:
            found = self.tokenizer(new, add_special_tokens=False, verbose=False)["input_ids"]
            known.update(zip(new, (ids[:PIECES_PER_ATOM] for ids in found), strict=True))
        return [known[atom] for atom in atoms]

    def __call__(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """Each layer's output for padded rows of pieces, without the markers around them."""
        ids = nn.functional.pad(ids, (1, 1))
        ids[:, 0] = self.tokenizer.cls_token_id
        ids[torch.arange(len(ids)), lengths + 1] = self.tokenizer.sep_token_id
        real = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None] + _MARKERS
        output = self.model(ids, attention_mask=real, output_hidden_states=True)
        return tuple(states[:, 1:-1] for states in output.hidden_states[1:])


class AdaptedEncoder(Network):
    """The last `adapted` of `layers` layers have adapters. The output mixes the last `mixed`."""

    def __init__(
        self,
        name: str,
        width: int,
        layers: int,
        adapted: int,
        mixed: int,
        rank: int,
        masking: float,
        dropout: float,
        bfloat16: bool,
        int8: bool,
    ) -> None:
        super().__init__()
        self.name, self.width, self.layers, self.adapted = name, width, layers, adapted
        self.rank, self.masking, self.dropout, self.is_fast = rank, masking, dropout, bfloat16
        self.int8 = int8
        self.mix = nn.Parameter(torch.zeros(mixed))
        self._loaded: Pretrained | None = None
        #: By the number of a linear map, its weights in bfloat16, and with its adapter in 8 bits.
        self._halved: dict[int, list[Tensor | None]] = {}
        self._merged: dict[int, Quantized] = {}
        self._merged_from: list[float] = []
        self.remember({"shapes": []})

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None, "_halved": {}, "_merged": {}}

    def remember(self, memory: dict[str, Any]) -> None:
        super().remember(memory)
        shapes = memory["shapes"]
        if self._loaded is not None:
            self._check(self._loaded)
        self.down = nn.ModuleList(nn.Linear(size, self.rank, bias=False) for size, _ in shapes)
        self.up = nn.ParameterList(torch.zeros(size, self.rank) for _, size in shapes)

    def start(self) -> None:
        """Make fresh adapters, which change nothing yet."""
        self.memory.pop("encoder", None)
        shapes = [[m.in_features, m.out_features] for m in self._adapted_maps(self.pretrained)]
        self.remember({"shapes": shapes, "encoder": self.pretrained.fingerprint})

    def _check(self, loaded: Pretrained) -> None:
        """Weights trained over one encoder would give nonsense over another of the same shape."""
        width = loaded.model.config.hidden_size
        if width != self.width:
            raise BitrerankError(f"{self.name} has width {width}, not {self.width}.")
        if self.memory.setdefault("encoder", loaded.fingerprint) != loaded.fingerprint:
            raise BitrerankError(
                f"{self.name} is not the encoder that this pipeline was trained with."
            )

    def _adapted_maps(self, pretrained: Pretrained) -> list[nn.Linear]:
        return [each for layer in pretrained.maps[self.layers - self.adapted :] for each in layer]

    @property
    def pretrained(self) -> Pretrained:
        """Loaded when first needed, so that a pipeline opens without it."""
        if self._loaded is None:
            loaded = Pretrained(self.name, self.layers)
            self._check(loaded)
            maps = [each for layer in loaded.maps for each in layer]
            # The maps without adapters get negative numbers.
            for number, linear in enumerate(maps, len(self._adapted_maps(loaded)) - len(maps)):
                linear.forward = partial(self._map, number, linear)  # type: ignore[method-assign]
            loaded.model.to(self.mix.device)
            self._loaded = loaded
        return self._loaded

    def _precision(self) -> torch.dtype:
        if not (self.is_fast and self.mix.device.type == "cpu"):
            return torch.float32
        if self.int8 and has_int8() and not torch.is_grad_enabled():
            return torch.int8
        return torch.bfloat16 if has_bfloat16() else torch.float32

    def _map(self, number: int, linear: nn.Linear, vectors: Tensor) -> Tensor:
        precision, is_adapted = self._precision(), 0 <= number < len(self.up)
        weights: list[Any] = [linear.weight, linear.bias]
        if precision == torch.int8:
            if number not in self._merged:
                if is_adapted:
                    up, down = self.up[number], self.down[number].weight
                    weights[0] = torch.addmm(linear.weight, up, down, alpha=SCALE)  # type: ignore[arg-type]
                self._merged[number] = Quantized(*weights)
            return self._merged[number](vectors)
        if precision == torch.bfloat16:
            if number not in self._halved:
                self._halved[number] = [w if w is None else w.bfloat16() for w in weights]
            weights = self._halved[number]
        output = nn.functional.linear(vectors, *weights)
        if not is_adapted:
            return output
        low = self.down[number](vectors).flatten(0, 1)
        return torch.addmm(output.flatten(0, 1), low, self.up[number].T, alpha=SCALE).view_as(
            output
        )

    def _forget_old_adapters(self) -> None:
        """An optimizer changes weights without telling their module."""
        now = [float(weights.data[0].sum()) for weights in self.up]
        if now != self._merged_from:
            self._merged, self._merged_from = {}, now

    def forward(self, _: None, batch: Passages) -> Tensor:
        pretrained, precision = self.pretrained, self._precision()
        if precision == torch.int8:
            self._forget_old_adapters()
        atoms = [atom for passage in batch.atoms for atom in passage]
        pieces = pretrained.pieces(atoms)
        counts = np.array([len(own) for own in pieces], int)
        owners = np.arange(len(atoms)).repeat(counts)
        ids = self.tensor([piece for own in pieces for piece in own])
        if self.masking and torch.is_grad_enabled():
            hidden = torch.rand(ids.shape, device=ids.device) < self.masking
            ids = ids.masked_fill(hidden, pretrained.tokenizer.mask_token_id)
        is_punctuation = np.array([not atom.isalnum() for atom in atoms], bool)[owners]
        ends = owners.searchsorted(np.cumsum([len(passage) for passage in batch.atoms]))
        passages = [rows for rows in np.split(np.arange(len(owners)), ends) if len(rows)]
        windows = [own[part] for own in passages for part in cut(is_punctuation[own].tolist())]
        weights = self.mix.softmax(dim=0)
        vectors = weights.new_zeros(len(atoms), self.width)
        for _places, rows, lengths in steady_groups(windows, GROUP_CELLS, _MARKERS):
            with torch.autocast("cpu", enabled=precision == torch.bfloat16):
                layers = pretrained(ids[self.tensor(rows)], self.tensor(lengths))[-len(weights) :]
            mixed = (weights @ torch.stack(layers).float().flatten(1)).view_as(layers[0])
            real = np.arange(rows.shape[1]) < lengths[:, None]
            vectors.index_add_(0, self.tensor(owners[rows[real]]), mixed[self.tensor(real).bool()])
        return drop(vectors / self.tensor(counts.clip(min=1))[:, None], self.dropout)
