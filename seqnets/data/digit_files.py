"""Reads 28×28 digits from whatever a path holds: IDX, NPZ, a pixel table or pictures."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from seqnets.data import files, idx, npz, pictures, pixel_table
from seqnets.messages import UserError, notify

SIDE = 28


class Digits(NamedTuple):
    images: np.ndarray  # bytes [examples, 28, 28, 1], light on dark
    labels: np.ndarray | None  # the labels' names
    source: Path
    places: Sequence[Any]  # each example's file, or its line or number within the source

    def names(self) -> list[str]:
        return [str(at) if isinstance(at, Path) else f"{self.source}:{at}" for at in self.places]


def read_parts(path: Path, encoding: str) -> dict[str, Digits]:
    """The parts that a file or folder has. A set that is not split comes as "train"."""
    if not path.is_dir():
        return _read_file(path, encoding)
    entries = files.children(path)
    sources = [entry for entry in entries if entry.is_dir() or holds_arrays(entry)]
    # torchvision keeps each IDX file both packed and unpacked.
    sources = [s for s in sources if s.suffix != ".gz" or s.with_suffix("") not in sources]
    if len(sources) == 1 and not _is_class_folder(sources[0]):
        return read_parts(sources[0], encoding)
    if parts := files.find_parts(sources):
        if others := [source.name for source in sources if source not in parts.values()]:
            notify(f"Passed over in {path}, as neither train, valid nor test: {', '.join(others)}.")
        return read_named_parts(parts, encoding)
    return {"train": _read_class_folders(path)}


def read_named_parts(parts: dict[str, Path], encoding: str) -> dict[str, Digits]:
    def read(path: Path) -> Digits:
        found, *others = read_parts(path, encoding).values()
        if others:
            raise UserError(f"{path} is one part of a set, but is itself split into parts.")
        return found

    with ThreadPoolExecutor() as pool:
        return dict(zip(parts, pool.map(read, parts.values()), strict=True))


def holds_arrays(path: Path) -> bool:
    return idx.is_images(path) or files.suffix(path) in {".npz", *pixel_table.SUFFIXES}


def from_picture(picture: str | Path | Image.Image | np.ndarray, warn: bool = True) -> np.ndarray:
    """Bytes [28, 28, 1] from a picture's path, a Pillow image or its array."""
    # SciPy's filters take 0.1 s to import, which training on arrays need not pay.
    from seqnets.data import handwriting

    name = "The picture"
    if isinstance(picture, str | Path):
        name = str(picture)
        grey = pictures.read_grey(files.existing(picture))
    elif isinstance(picture, Image.Image):
        grey = pictures.to_grey(picture)
    else:
        values = np.squeeze(_as_bytes(np.asarray(picture), name))
        if values.ndim != 2 and values.shape[2:] not in {(3,), (4,)}:
            raise UserError(f"A picture must be [height, width] or RGB, not {list(values.shape)}.")
        grey = pictures.to_grey(Image.fromarray(values))
    digit = handwriting.standardize(grey)
    if digit is None:
        raise UserError(f"{name} is blank: there is no digit to read.")
    if warn and digit.several:
        notify(f"{name} seems to hold several characters, but is read as one. Crop it to one.")
    return digit.pixels[..., None]


def from_arrays(
    images: np.ndarray, labels: np.ndarray | None, source: Path, lines: Sequence[int] | None = None
) -> Digits:
    shapes = {(SIDE * SIDE,), (SIDE, SIDE), (SIDE, SIDE, 1), (1, SIDE, SIDE)}
    if images.shape[1:] not in shapes or len(images) == 0:
        raise UserError(f"{source} holds the shape {list(images.shape)}, not images of 28×28.")
    if labels is not None:
        if _is_one_hot(labels):
            labels = labels.argmax(1)
        if labels.shape not in {(len(images),), (len(images), 1)}:
            raise UserError(
                f"{source} has {len(images):,} images, but labels of shape {list(labels.shape)}."
            )
        labels = labels.reshape(-1)
    images = _as_bytes(images, source).reshape(-1, SIDE, SIDE, 1)
    corners = images[:, :: SIDE - 1, :: SIDE - 1].reshape(-1, 4)
    if (on_light := corners.min(axis=1) > 127).any():
        images = np.where(on_light[:, None, None, None], 255 - images, images)
    return Digits(images, labels, source, lines or range(1, len(images) + 1))


def _read_file(path: Path, encoding: str) -> dict[str, Digits]:
    if idx.is_images(path):
        return {"train": from_arrays(idx.read_array(path, 3), idx.read_labels(path), path)}
    if files.suffix(path) == ".npz":
        return {part: from_arrays(*arrays, path) for part, arrays in npz.read(path).items()}
    if files.suffix(path) in {".txt", *pixel_table.SUFFIXES}:
        images, labels, lines = pixel_table.read(path, encoding, SIDE * SIDE)
        return {"train": from_arrays(images, labels, path, lines)}
    raise UserError(
        f"{path} is not a set of digits. Give a CSV, an NPZ, an IDX images file, or a folder with "
        "a folder of pictures for each class."
    )


def _is_one_hot(labels: np.ndarray) -> bool:
    if labels.ndim != 2 or labels.shape[1] < 2 or labels.dtype.kind not in "buif":
        return False
    return bool(np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all())


def _is_class_folder(path: Path) -> bool:
    return path.is_dir() and any(map(pictures.is_picture, files.children(path)))


def _read_class_folders(folder: Path) -> Digits:
    paths = pictures.find_pictures(folder)
    if not paths:
        raise UserError(f"{folder} holds no pictures, and no files named train and test.")
    if loose := [path for path in paths if path.parent == folder]:
        raise UserError(f"{loose[0]} has no label. Put it in a folder named after its class.")
    places = [path.relative_to(folder).parts for path in paths]
    labels = np.array([place[0] for place in places])
    # Parts under unknown names would otherwise be learned as two or three classes.
    inner = {name: {at[1] for at in places if at[0] == name and at[2:]} for name in set(labels)}
    if 2 <= len(inner) <= len(files.PART_NAMES) and len(set.intersection(*inner.values())) > 1:
        raise UserError(
            f"{' and '.join(sorted(inner))} in {folder} hold the same folders. If they are parts "
            "of a set, name them train, valid or test; if classes, put the pictures right in them."
        )
    # In a labelled set, strokes side by side are a class such as 川 or 10.
    images = np.stack([from_picture(path, warn=False) for path in paths])
    return Digits(images, labels, folder, paths)


def _as_bytes(values: np.ndarray, source: object) -> np.ndarray:
    """Pixels may run from 0 to 255 or from 0 to 1."""
    if (
        values.dtype.kind not in "buif"
        or not values.size
        or not (0 <= values.min() <= values.max() <= 255)
    ):
        raise UserError(f"{source} has pixels that are not numbers from 0 to 255, or from 0 to 1.")
    if values.max() <= 1:
        values = values * np.float32(255)
    return values if values.dtype == np.uint8 else np.rint(values).astype(np.uint8)
