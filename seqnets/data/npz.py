"""NumPy archives of images and labels, such as Keras's mnist.npz."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from seqnets.data import files
from seqnets.messages import UserError

INPUT_NAMES = {"x", "images", "image", "inputs", "data"}
LABEL_NAMES = {"y", "labels", "label", "targets", "target"}


def read(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """Inputs and labels for each part, from keys like x_train or trainX; x and y are train."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            arrays = {name: np.asarray(values) for name, values in archive.items()}
    except (ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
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
    return {part: (values, labels.get(part)) for part, values in inputs.items()}
