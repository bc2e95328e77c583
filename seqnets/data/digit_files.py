"""Makes pictures and arrays of digits look like MNIST's: 28×28, centred, light on dark."""

from pathlib import Path

import numpy as np
from PIL import Image

from seqnets.data import files, pictures, spool
from seqnets.data.image_files import SIDE
from seqnets.data.pictures import Picture
from seqnets.messages import UserError, notify

SHAPE = (SIDE, SIDE, 1)


def from_picture(picture: str | Picture, warn: bool = True) -> np.ndarray:
    """Bytes [28, 28, 1] of the character that a picture shows."""
    # SciPy's filters take 0.1 s to import, which training on arrays need not pay.
    from seqnets.data import handwriting

    if isinstance(picture, str):
        picture = files.existing(picture)

    def read_grey(image: Image.Image) -> np.ndarray:
        if isinstance(picture, Path):  # a caller's own image must not change
            image.draft(None, (pictures.MAX_SIDE // 2, pictures.MAX_SIDE // 2))
        return pictures.to_grey(image)

    name = pictures.name(picture)
    digit = handwriting.standardize(pictures.apply(read_grey, picture))
    if digit is None:
        raise UserError(f"{name} is blank: there is no digit to read.")
    if warn and digit.several:
        notify(f"{name} seems to hold several characters, but is read as one. Crop it to one.")
    return digit.pixels[..., None]


def from_array(images: np.ndarray, source: object) -> np.ndarray:
    """Inverts those that are dark on light."""
    if images.shape[1:] != SHAPE:
        raise UserError(f"{source} holds the shape {list(images.shape)}, not images of 28×28.")
    on_light = images[:, :: SIDE - 1, :: SIDE - 1].min(axis=(1, 2), keepdims=True) > 127
    if not on_light.any():
        return images
    inverted = spool.empty(images.shape, np.uint8)
    return np.bitwise_xor(images, np.uint8(255) * on_light, out=inverted)
