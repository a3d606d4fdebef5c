"""Pretrained word vectors in the text format of word2vec, GloVe and fastText."""

from collections.abc import Callable, Container
from pathlib import Path

import numpy as np

from ..errors import BitrerankError
from ..files import read_lines


def read_vectors(
    path: Path, wanted: Container[str], normalize: Callable[[str], str], width: int
) -> dict[str, np.ndarray]:
    """The vectors of the wanted words, with `width` dimensions and unit variance.

    Wider vectors are reduced to their principal components, and narrower ones padded.
    """
    found: dict[str, np.ndarray] = {}
    size = 0
    for number, line in enumerate(read_lines(path), 1):
        fields = [field for field in line.replace("\t", " ").split(" ") if field]
        is_header = not size and len(fields) == 2 and all(map(str.isdecimal, fields))
        if not fields or is_header:
            continue
        size = size or len(fields) - 1
        word = normalize(" ".join(fields[:-size]))
        try:
            if not word:
                raise ValueError
            if word in wanted and word not in found:
                found[word] = np.asarray_chkfinite(fields[-size:], dtype=np.float32)
        except ValueError:
            raise BitrerankError(
                f"{path}, line {number}: expected a word and {size or 'its'} numbers."
            ) from None
    if not found:
        raise BitrerankError(f"{path}: none of these words is in the training data.")
    matrix = np.stack(list(found.values()))
    if size > width:
        matrix = matrix @ np.linalg.svd(matrix, full_matrices=False)[2][:width].T
    matrix = np.pad(matrix / (matrix.std() or 1), [(0, 0), (0, width - matrix.shape[1])])
    return dict(zip(found, matrix, strict=True))
