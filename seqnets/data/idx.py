"""IDX, the format of MNIST and its relatives: a magic number, the sizes, then the bytes."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from seqnets.data import spool
from seqnets.data.files import opened
from seqnets.messages import UserError

UNSIGNED_BYTES = b"\x00\x00\x08"
MAX_INFLATION = 1032  # of gzip


def is_images(path: Path) -> bool:
    return bool(re.search(r"idx3[-_.]ubyte(\.gz)?$", path.name, re.IGNORECASE))


def read_array(path: Path, axes: int) -> np.ndarray:
    with opened(path) as stream:
        header = stream.read(4 + 4 * axes)
        if header[:4] != UNSIGNED_BYTES + bytes([axes]) or len(header) < 4 + 4 * axes:
            hint = " It is gzipped: add .gz to its name." if header[:2] == b"\x1f\x8b" else ""
            raise UserError(f"{path} is not an IDX file of bytes with {axes} axes.{hint}")
        shape = np.frombuffer(header[4:], ">u4").tolist()
        # A damaged header must not claim more room than the file could unpack to.
        values = read_bytes(stream, min(math.prod(shape), MAX_INFLATION * path.stat().st_size))
        held = len(values) + len(stream.read())
    if held != math.prod(shape) or not held:
        raise UserError(f"{path} announces the shape {shape} but holds {held:,} values.")
    return values.reshape(shape)


def read_bytes(stream: Any, most: int) -> np.ndarray:
    """The next bytes of a stream, which may be more than the memory holds."""
    values = spool.empty([most], np.uint8)
    return values[: sum(stream.readinto(values[piece]) for piece in spool.pieces(values))]


def read_labels(images: Path) -> np.ndarray | None:
    """The labels beside an images file: train-labels-idx1-ubyte for train-images-idx3-ubyte."""
    name = images.name.lower().replace("images", "labels").replace("idx3", "idx1")
    found = [
        path
        for path in images.parent.iterdir()
        if path.name.lower().removesuffix(".gz") == name.removesuffix(".gz")
    ]
    found.sort(key=lambda path: path.name.lower() != name)
    return read_array(found[0], 1) if found else None
