"""Arrays that move to the disk when they are large, so that a set may exceed the memory."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import DTypeLike

from seqnets.messages import UserError

MAX_BYTES_IN_MEMORY = 256 << 20
PIECE_BYTES = 16 << 20


def empty(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """As `np.empty`. A large array is backed by a nameless file, which goes when the array does."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MAX_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    # Not the folder for temporary files, which is often memory itself.
    folder = Path(platformdirs.user_cache_dir("seqnets", ensure_exists=True))
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The decoded data takes {size / 1e9:,.1f} GB, and {folder} has room for "
            f"{free / 1e9:,.1f}. Make room there, or use fewer or smaller inputs."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.memmap(file, dtype, "w+", shape=tuple(shape))


def pieces(values: np.ndarray) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    rows = max(PIECE_BYTES // max(values[:1].nbytes, 1), 1)
    return (slice(start, start + rows) for start in range(0, len(values), rows))


def take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, for row numbers."""
    chosen = empty((len(rows), *values.shape[1:]), values.dtype)
    for piece in pieces(chosen):
        chosen[piece] = values[rows[piece]]
    return chosen
