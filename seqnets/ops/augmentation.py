"""Random changes of an image that keep its label."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.ndimage import map_coordinates


class Distortion(NamedTuple):
    """The most that an image is moved, each way."""

    shift: float = 0.0  # pixels
    rotation: float = 0.0  # degrees
    stretch: float = 0.0  # share of the size, for each axis on its own
    shear: float = 0.0  # sideways pixels for each pixel of height


def distort(key: Array, image: Array, limits: Distortion) -> Array:
    """A random affine copy of one image [height, width, channels], with zeros beyond its edges."""
    down, across, turn, taller, wider, slant = jax.random.uniform(key, (6,), minval=-1, maxval=1)
    centre = (np.array(image.shape[:2], np.float32) - 1) / 2
    rows, columns = np.indices(image.shape[:2], np.float32) - centre[:, None, None]
    y = rows * (1 + taller * limits.stretch)
    x = columns * (1 + wider * limits.stretch) + rows * slant * limits.shear
    angle = turn * np.deg2rad(limits.rotation)
    sources = [
        jnp.cos(angle) * y - jnp.sin(angle) * x + centre[0] + down * limits.shift,
        jnp.sin(angle) * y + jnp.cos(angle) * x + centre[1] + across * limits.shift,
    ]
    return jax.vmap(lambda plane: map_coordinates(plane, sources, order=1), 2, 2)(image)
