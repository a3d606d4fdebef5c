"""What the neural translator and the encoder aligner share: a model known only by its name."""

import warnings
from pathlib import Path
from typing import Any

import torch
from thinc.util import get_torch_default_device

from ..hub import from_pretrained
from ..networks import has_bfloat16

#: Where neither the model nor its tokenizer names a smaller one.
_LONGEST_INPUT = 512


def load_model(kind: str, name: str, bfloat16: bool, **options: Any) -> Any:
    """From safetensors only, on thinc's device. `bfloat16` counts only where it is native."""
    device = get_torch_default_device()
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else has_bfloat16()
    dtype = torch.bfloat16 if bfloat16 and native else torch.float32
    model = from_pretrained(kind, name, use_safetensors=True, dtype=dtype, **options)
    return model.to(device).eval()


def load_tokenizer(name: str) -> Any:
    with warnings.catch_warnings():
        # Marian's tokenizer asks for it, for a method that tokenising never calls.
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        return from_pretrained("AutoTokenizer", name)


def piece_ids(tokenizer: Any, texts: list[str], add_special_tokens: bool) -> list[list[int]]:
    """Never truncated. A "</s>" or "[SEP]" in a text is read as the characters that it is."""
    options = {"split_special_tokens": True, "truncation": False, "verbose": False}
    return tokenizer(texts, add_special_tokens=add_special_tokens, **options)["input_ids"]


def padded(rows: list[list[int]], pad: int, device: torch.device) -> dict[str, torch.Tensor]:
    width = max(map(len, rows))
    ids = [row + [pad] * (width - len(row)) for row in rows]
    mask = [[1] * len(row) + [0] * (width - len(row)) for row in rows]
    return {
        "input_ids": torch.tensor(ids, device=device),
        "attention_mask": torch.tensor(mask, device=device),
    }


def most_pieces(config: Any, tokenizer: Any) -> int:
    # RoBERTa and its kin count two positions that no piece can have.
    positions = getattr(config, "max_position_embeddings", _LONGEST_INPUT + 2) - 2
    return min(positions, tokenizer.model_max_length, _LONGEST_INPUT)


def revision(name: str) -> list[Any]:
    """Changes when the model does: the files of its folder, or of its snapshot of the hub."""
    folder = Path(name)
    if folder.is_dir():
        files = ((path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file())
        return [str(folder.resolve()), *((file, s.st_size, s.st_mtime_ns) for file, s in files)]
    from transformers.utils import cached_file

    from_pretrained("AutoConfig", name)
    return [name, Path(str(cached_file(name, "config.json", local_files_only=True))).parent.name]
