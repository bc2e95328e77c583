"""NumPy archives of images and labels, such as Keras's mnist.npz."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from seqnets.data import files, idx, listing
from seqnets.messages import UserError, notify

INPUT_NAMES = {"x", "images", "image", "inputs", "data"}
LABEL_NAMES = {"y", "labels", "label", "targets", "target"}
DAMAGE = (OSError, ValueError, EOFError, RuntimeError, SyntaxError, tokenize.TokenError)


def read(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """Inputs and labels for each part, from keys like x_train or trainX; x and y are train."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in members}
    except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is not a NumPy archive of plain arrays: {error}") from error
    if list(arrays) in (["arr_0"], ["arr_0", "arr_1"]):  # np.savez(path, images, labels)
        arrays = dict(zip("xy", arrays.values(), strict=False))
    inputs: dict[str, np.ndarray] = {}
    labels: dict[str, np.ndarray] = {}
    for name, values in arrays.items():
        words, (part, *_) = files.words(name), [*files.named_parts(name), "train"]
        found = labels if words & LABEL_NAMES else inputs if words & INPUT_NAMES else {}
        if found.setdefault(part, values) is not values:
            raise UserError(f"{path} has two arrays that could be {name}; keep one.")
    if not inputs:
        raise UserError(
            f"{path} needs arrays named x and y, or x_train and so on, not {[*arrays]}."
        )
    used = [*inputs.values(), *map(labels.get, inputs)]
    if others := [name for name, values in arrays.items() if not any(values is x for x in used)]:
        notify(f"Passed over {listing.names(others)} in {path}, as not named like x, y or x_test.")
    return {part: (values, labels.get(part)) for part, values in inputs.items()}


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """As `np.load`, which cannot keep an archive's array on the disk."""
    with archive.open(name) as stream:
        old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, by_columns, dtype = read_header(stream)
        size = math.prod(shape) * dtype.itemsize
        if dtype.hasobject or size != archive.getinfo(name).file_size - stream.tell():
            raise ValueError(f"{name} holds Python objects, or is damaged.")
        values = idx.read_bytes(stream, size).view(dtype)
    return values.reshape(shape, order="F" if by_columns else "C")
