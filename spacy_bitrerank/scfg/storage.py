"""Model files: a zip of plain arrays and a JSON header, with a format version. No pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BitrerankError
from ..files import atomic_path

#: Systems of format 1 had no unary rules and no settings of their own, and read as they are.
FORMAT = 2
_HEADER = "header.json"
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_model(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write atomically. The same model always gives the same bytes."""
    layout = {name: [values.dtype.str, values.shape] for name, values in arrays.items()}
    document = json.dumps({"format": FORMAT, "arrays": layout, "fields": header})
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), document, zipfile.ZIP_DEFLATED)
        for name, values in arrays.items():
            # All first bytes, then all second bytes and so on, which compresses far better.
            planes = values.ravel().view(np.uint8).reshape(-1, values.itemsize).T
            archive.writestr(zipfile.ZipInfo(name), planes.tobytes(), zipfile.ZIP_DEFLATED)


@contextmanager
def read_model(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the header's fields and the arrays. One that the block misses counts as damage."""
    if not path.is_file():
        raise BitrerankError(
            f"{path}: there is no such model file. `bitrerank mt train` makes a folder with it."
        )
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            document = json.loads(archive.read(_HEADER))
            if document["format"] > FORMAT:
                raise BitrerankError(
                    f"{path}: this model has format {document['format']}, and this version "
                    f"reads up to {FORMAT}. Upgrade spacy-bitrerank."
                )
            yield document["fields"] | {
                name: _array(archive.read(name), np.dtype(dtype), shape)
                for name, (dtype, shape) in document["arrays"].items()
            }
    except BitrerankError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise BitrerankError(
            f"{path}: this model file is damaged ({error}). Copy or train it again."
        ) from error


def _array(planes: bytes, dtype: np.dtype, shape: list[int]) -> np.ndarray:
    values = np.empty(shape, dtype)
    places = values.reshape(-1).view(np.uint8).reshape(-1, dtype.itemsize)
    for byte, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, -1)):
        places[:, byte] = plane
    return values


def rounded(values: np.ndarray, steps: int = 32) -> np.ndarray:
    """Round to multiples of 1/`steps`, so that the values take little room."""
    return (np.round(values * steps) / steps).astype(np.float16)
