"""Max, min and mean pooling."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets.ops.windows import Padding, Size, Sliding, image_size, slide

# Each place in a window is traced on its own, so larger windows go to `reduce_window`.
MAX_UNROLLED_PLACES = 16


def max_pool(
    images: Array, window: Size, stride: Size | None = None, padding: Padding = 0
) -> Array:
    """The largest value in each window. The stride defaults to the window's size.

    Padding never wins. On a tie, the first value in reading order takes the whole gradient.
    """
    sliding = _slide(images, window, stride, padding)
    if _is_tiling(sliding) and np.prod(sliding.window) <= MAX_UNROLLED_PLACES:
        rows = jnp.unstack(_tiles(images, sliding), axis=1)
        places = [place for row in rows for place in jnp.unstack(row, axis=2)]
        return first_max(*places).transpose(2, 0, 1, 3)
    floating = jnp.issubdtype(images.dtype, jnp.floating)
    lowest = -np.inf if floating else jnp.iinfo(images.dtype).min
    return lax.reduce_window(images, np.array(lowest, images.dtype), lax.max, *_spread(sliding))


def min_pool(
    images: Array, window: Size, stride: Size | None = None, padding: Padding = 0
) -> Array:
    """The smallest value in each window; see `max_pool`."""
    # Negation would wrap around for whole numbers; flipping their bits reverses the order too.
    mirror = jnp.negative if jnp.issubdtype(images.dtype, jnp.floating) else jnp.invert
    return mirror(max_pool(mirror(images), window, stride, padding))


def mean_pool(
    images: Array, window: Size, stride: Size | None = None, padding: Padding = 0
) -> Array:
    """The mean of each window. Padding counts as zeros, as in PyTorch and Flax."""
    sliding = _slide(images, window, stride, padding)
    images = jnp.asarray(images, jnp.result_type(images.dtype, float))
    if _is_tiling(sliding):
        return _tiles(images, sliding).mean((1, 3)).transpose(2, 0, 1, 3)
    sums = lax.reduce_window(images, np.zeros((), images.dtype), lax.add, *_spread(sliding))
    return sums / (sliding.window[0] * sliding.window[1])


@jax.custom_jvp
def first_max(*candidates: Array) -> Array:
    """The elementwise maximum, with the gradient sent to the first candidate that reaches it.

    `jnp.max` shares the gradient among ties, which takes a count and a division.
    """
    return functools.reduce(jnp.maximum, candidates)


@first_max.defjvp
def _first_max_jvp(candidates: Sequence[Array], tangents: Sequence[Array]) -> tuple[Array, Array]:
    largest = first_max(*candidates)
    tangent = tangents[-1]
    for candidate, own in zip(candidates[-2::-1], tangents[-2::-1], strict=True):
        tangent = lax.select(candidate == largest, own, tangent)
    return largest, tangent


def _slide(images: Array, window: Size, stride: Size | None, padding: Padding) -> Sliding:
    sliding = slide(image_size(images.shape), window, window if stride is None else stride, padding)
    if sliding.has_wide_padding:
        raise ValueError(f"Padding {padding!r} leaves some {window!r} windows without a pixel.")
    return sliding


def _is_tiling(sliding: Sliding) -> bool:
    return sliding.window == sliding.stride and not np.any(sliding.padding)


def _tiles(images: Array, sliding: Sliding) -> Array:
    """[rows, tile height, columns, tile width, batch, channels]: the convolutions' own order."""
    (rows, columns), (height, width) = sliding.output, sliding.window
    covered = jnp.transpose(images, (1, 2, 0, 3))[: rows * height, : columns * width]
    return covered.reshape(rows, height, columns, width, *covered.shape[2:])


def _spread(sliding: Sliding) -> tuple[tuple[int, ...], tuple[int, ...], list[tuple[int, int]]]:
    """Window, stride and padding for all four axes."""
    return (1, *sliding.window, 1), (1, *sliding.stride, 1), [(0, 0), *sliding.padding, (0, 0)]
