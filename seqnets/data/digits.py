"""Handwritten digits for training and prediction: MNIST, the embedded sample or a user's files."""

import dataclasses

import numpy as np

from seqnets.data import digit_files, image_sets
from seqnets.data.dataset import Dataset
from seqnets.data.image_files import Part
from seqnets.data.image_sets import PictureEncoder, sample_arrays
from seqnets.data.pictures import Picture

__all__ = ["NAMES", "DigitEncoder", "load", "sample_arrays"]

NAMES = ("mnist",)


@dataclasses.dataclass(frozen=True)
class DigitEncoder(PictureEncoder):
    """Digits as light-on-dark bytes [28, 28, 1], and labels as their place in `labels`."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return digit_files.SHAPE

    def from_picture(self, picture: Picture, labelled: bool = False) -> np.ndarray:
        # In a labelled set, strokes side by side are a class such as 川 or 10.
        return digit_files.from_picture(picture, warn=not labelled)

    def from_part(self, part: Part) -> np.ndarray:
        if isinstance(part.images, np.ndarray):
            return digit_files.from_array(part.images, part.source)
        return self.decode(part.images, labelled=True)


def load(source: str, valid_fraction: float, encoding: str) -> Dataset:
    """`source` is "mnist", "sample", "tfds:NAME" or a path. A set's own valid part comes first."""
    source, parts = image_sets.read(source, NAMES, encoding)
    encoder = DigitEncoder(image_sets.classes(parts, source))
    return Dataset(source, encoder, **image_sets.split(parts, encoder, valid_fraction))
