"""Random changes of an image or a sound that keep its label."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.ndimage import map_coordinates

from seqnets.ops.masking import choose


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


def jitter(key: Array, images: Array, shift: float, flip: bool = False, erase: float = 0) -> Array:
    """Moves one image, or all frames [..., height, width, channels] of a clip alike.

    It moves by whole pixels, up to the share `shift` of each side, repeating the edge. With `flip`
    half are mirrored. Half lose a square to zeros, whose side is the share `erase` of theirs.
    """
    down, across, mirrored, erased, *centre = jax.random.uniform(key, (6,))
    for axis, draw in ((-3, down), (-2, across)):
        size = images.shape[axis]
        most = round(shift * size)
        places = jnp.arange(size) + jnp.floor(draw * (2 * most + 1)).astype(int) - most
        if flip and axis == -2:
            places = jnp.where(mirrored < 0.5, places[::-1], places)
        images = jnp.take(images, places, axis, mode="clip")
    if not erase:
        return images
    rows, columns = (
        jnp.abs((jnp.arange(size) + 0.5) / size - middle) < erase / 2
        for size, middle in zip(images.shape[-3:-1], centre, strict=True)
    )
    square = rows[:, None, None] & columns[None, :, None] & (erased < 0.5)
    return jnp.where(lax.broadcast_to_rank(square, images.ndim), 0, images)


def vary_spectra(key: Array, frames: Array, amount: float = 1.0) -> Array:
    """Standardised log-mel frames [steps, ..., bands], as another voice and room might give.

    Noise covers the quiet parts. The bands move, get a smooth gain, and lose a range and a few
    steps to zeros (SpecAugment, Park et al. 2019).
    """
    steps, bands = frames.shape[0], frames.shape[-1]
    draws = jax.random.uniform(key, (9 + steps + frames.size,), minval=-1, maxval=1)
    (shift, stretch, centre, width, level, tilt, *gains), drops, hiss = jnp.split(
        draws, (9, 9 + steps)
    )
    places = jnp.linspace(0, 1, bands)
    floor = lax.broadcast_to_rank(-1.3 + 1.2 * level + tilt * (places - 0.5), frames.ndim)
    frames = jnp.maximum(frames, floor + hiss.reshape(frames.shape) / 4)
    sources = (places + amount * (0.04 * shift + 0.1 * stretch * places)).clip(0, 1)
    mixing = jnp.maximum(1 - (bands - 1) * jnp.abs(places[:, None] - sources[None]), 0)
    tone = sum(0.6 * amount * gain * jnp.cos(n * jnp.pi * places) for n, gain in enumerate(gains))
    kept = jnp.abs(places - jnp.abs(centre)) > 0.2 * amount * jnp.abs(width)
    tone, kept = (lax.broadcast_to_rank(x, frames.ndim) for x in (tone, kept))
    return choose(jnp.abs(drops) > 0.16 * amount, (frames @ mixing + tone) * kept, 0)
