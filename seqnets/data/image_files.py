"""Finds images and their labels in what a path holds: IDX, NPZ, a pixel table or class folders."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image

from seqnets.data import class_folders, files, idx, npz, pictures, pixel_table
from seqnets.data.labels import is_one_hot, plain_number
from seqnets.data.pictures import Picture
from seqnets.messages import UserError, notify

SIDE = 28  # of the images that come as one row of pixels, as MNIST's do
BANDS = (1, 3, 4)


class Pictures(Protocol):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Picture]: ...


class Part(NamedTuple):
    images: np.ndarray | Pictures  # bytes [examples, height, width, channels], or still to decode
    labels: np.ndarray | None  # the labels' names
    source: Path | str
    places: Sequence[Any]  # each example's file, or its line or number within the source

    def name(self, row: int) -> str:
        at = self.places[row]
        return str(at) if isinstance(at, Path) else f"{self.source}:{at}"


def read_parts(path: Path, encoding: str) -> dict[str, Part]:
    """The parts that a file or folder has. A set that is not split comes as "train"."""
    if not path.is_dir():
        return _read_file(path, encoding)
    sources = [entry for entry in files.children(path) if entry.is_dir() or holds_arrays(entry)]
    # torchvision keeps each IDX file both packed and unpacked.
    sources = [s for s in sources if s.suffix != ".gz" or s.with_suffix("") not in sources]
    unlike_classes = [source for source in sources if not _is_class_folder(source)]
    if len(sources) == len(unlike_classes) == 1:
        return read_parts(sources[0], encoding)
    if not (parts := files.find_parts(unlike_classes)):
        return _read_class_folders(path, [path])
    if others := [source.name for source in sources if source not in parts.values()]:
        notify(f"Passed over in {path}, as no labelled train, valid or test: {', '.join(others)}.")
    if "train" in parts and all(map(_holds_pictures, parts.values())):
        return _read_class_folders(path, parts.values())  # together, they show what is a class
    return read_named_parts(parts, encoding)


def read_named_parts(parts: dict[str, Path], encoding: str) -> dict[str, Part]:
    def read(path: Path) -> Part:
        found, *others = read_parts(path, encoding).values()
        if others:
            raise UserError(f"{path} is one part of a set, but is itself split into parts.")
        return found

    with ThreadPoolExecutor() as pool:
        return dict(zip(parts, pool.map(read, parts.values()), strict=True))


def holds_arrays(path: Path) -> bool:
    """Whether it is a file of many images, or a folder with such files and no pictures."""
    if path.is_dir():
        return not _holds_pictures(path) and any(map(holds_arrays, files.descendants(path)))
    return idx.is_images(path) or files.suffix(path) in {".npz", *pixel_table.SUFFIXES}


def from_arrays(
    images: np.ndarray, labels: np.ndarray | None, source: Path | str, lines: Sequence[int] = ()
) -> Part:
    values = _channels_last(images)
    if values is None:
        raise UserError(
            f"{source} holds the shape {list(images.shape)}, not [images, height, width] with "
            "perhaps 1, 3 or 4 channels before or after."
        )
    if labels is not None:
        if is_one_hot(labels):
            labels = labels.argmax(1)
        if labels.shape not in {(len(images),), (len(images), 1)}:
            raise UserError(
                f"{source} has {len(images):,} images, but labels of shape {list(labels.shape)}."
            )
        labels = labels.reshape(-1)
    return Part(
        pictures.as_bytes(values, source), labels, source, lines or range(1, len(images) + 1)
    )


def as_picture(given: Any) -> Picture:
    """From a path, a Pillow image or an array."""
    if isinstance(given, str | Path):
        return files.existing(given)
    if isinstance(given, Image.Image):
        return given
    array = np.asarray(given)
    values = _channels_last((array.squeeze() if array.ndim > 3 else array)[None])
    if values is None:
        raise UserError(f"A picture must be [height, width] or RGB, not {list(array.shape)}.")
    return pictures.as_bytes(values, "The picture")[0]


def _read_file(path: Path, encoding: str) -> dict[str, Part]:
    if idx.is_images(path):
        return {"train": from_arrays(idx.read_array(path, 3), idx.read_labels(path), path)}
    if files.suffix(path) == ".npz":
        return {part: from_arrays(*arrays, path) for part, arrays in npz.read(path).items()}
    if files.suffix(path) in {".txt", *pixel_table.SUFFIXES}:
        images, labels, lines = pixel_table.read(path, encoding, SIDE * SIDE)
        if labels is not None:
            labels = np.array([plain_number(label) for label in labels])
        return {"train": from_arrays(images, labels, path, lines)}
    raise UserError(
        f"{path} is not a set of images. Give a CSV, an NPZ, an IDX images file, or a folder with "
        "a folder of pictures for each class."
    )


def _is_class_folder(path: Path) -> bool:
    return path.is_dir() and any(map(pictures.is_picture, files.children(path)))


def _holds_pictures(path: Path) -> bool:
    return path.is_dir() and any(map(pictures.is_picture, files.descendants(path)))


def _read_class_folders(folder: Path, within: Iterable[Path]) -> dict[str, Part]:
    paths = [path for inner in within for path in pictures.find_pictures(inner)]
    if not paths:
        raise UserError(f"{folder} holds no pictures, and no files named train and test.")
    found = class_folders.read(folder, paths)
    labelled = {path for classes in found.values() for path in classes}
    beside_classes = {path.parent.parent for path in labelled}
    if loose := [p for p in paths if p not in labelled and p.parent in beside_classes]:
        raise UserError(f"{loose[0]} has no label. Put it in a folder named after its class.")
    return {
        part: Part(list(classes), np.array(list(classes.values())), folder, list(classes))
        for part, classes in found.items()
    }


def _channels_last(images: np.ndarray) -> np.ndarray | None:
    """None if the shape is not that of images."""
    if not images.size:
        return None
    if images.shape[1:] == (SIDE * SIDE,):
        return images.reshape(-1, SIDE, SIDE, 1)
    if images.ndim == 3:
        return images[..., None]
    if images.ndim == 4 and images.shape[3] in BANDS:
        return images
    if images.ndim == 4 and images.shape[1] in BANDS:
        return images.transpose(0, 2, 3, 1)
    return None
