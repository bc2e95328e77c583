"""Convolution as patches times a matrix: the quickest way when a patch holds few values."""

import jax.numpy as jnp
from jax import Array, lax

from seqnets.ops.pooling import first_max
from seqnets.ops.products import matmul
from seqnets.ops.windows import Pair, Sliding

THIN = 3  # with so few channels, patches are gathered with the batch last


def convolve(images: Array, kernel: Array, sliding: Sliding) -> Array:
    if images.shape[3] <= THIN:
        return _as_images(_product(images, kernel, sliding, sliding.output), sliding.output)
    seen = _taps(images.transpose(1, 2, 0, 3), sliding)
    product = matmul(lax.collapse(jnp.concatenate(seen, 3), 0, 3), lax.collapse(kernel, 0, 3))
    return _as_images(product, sliding.output)


def convolve_and_pool(images: Array, kernel: Array, sliding: Sliding, pool: Pair) -> Array:
    """Convolution, then max pooling, from one larger patch for each pooling window.

    For a 5×5 kernel and 2×2 pooling, a 6×6 patch meets four shifted copies of the kernel: about a
    third of the values to gather, and a product four times as wide.
    """
    (down, across), (rows, columns) = sliding.stride, pool
    margins = [
        ((row * down, (rows - 1 - row) * down), (column * across, (columns - 1 - column) * across))
        for row in range(rows)
        for column in range(columns)
    ]
    shifted = jnp.concatenate([jnp.pad(kernel, (*m, (0, 0), (0, 0))) for m in margins], axis=3)
    height, width, *_ = shifted.shape
    coarse = sliding._replace(window=(height, width), stride=(rows * down, columns * across))
    output = (sliding.output[0] // rows, sliding.output[1] // columns)
    candidates = jnp.split(_product(images, shifted, coarse, output), len(margins), axis=1)
    return _as_images(first_max(*candidates), output)


def _product(images: Array, kernel: Array, sliding: Sliding, output: Pair) -> Array:
    """The convolution as [height × width × batch, channels]."""
    patches = jnp.pad(images.transpose(3, 1, 2, 0), ((0, 0), *sliding.padding, (0, 0)))
    for axis in (1, 0):
        patches = _shifts(patches, axis, sliding, output[axis])
    matrix = kernel.reshape(-1, kernel.shape[3])
    return jnp.einsum("pn,pk->nk", patches.reshape(len(matrix), -1), matrix)


def _taps(images: Array, sliding: Sliding) -> list[Array]:
    """What each place of the window sees of [height, width, batch, channels].

    Each axis is split by its stride first, since a strided slice has a slow gradient.
    """
    (down, across), (rows, columns) = sliding.stride, sliding.output
    height, width = (
        rows + (sliding.window[0] - 1) // down,
        columns + (sliding.window[1] - 1) // across,
    )
    (top, _), (left, _) = sliding.padding
    bottom, right = height * down - top - images.shape[0], width * across - left - images.shape[1]
    edges = [(top, bottom, 0), (left, right, 0), (0, 0, 0), (0, 0, 0)]
    phases = lax.pad(images, images.dtype.type(0), edges).reshape(
        height, down, width, across, *images.shape[2:]
    )
    return [
        phases[y : y + rows, y_phase, x : x + columns, x_phase]
        for y, y_phase in (divmod(place, down) for place in range(sliding.window[0]))
        for x, x_phase in (divmod(place, across) for place in range(sliding.window[1]))
    ]


def _as_images(product: Array, output: Pair) -> Array:
    return product.reshape(*output, -1, product.shape[1]).transpose(2, 0, 1, 3)


def _shifts(values: Array, axis: int, sliding: Sliding, count: int) -> Array:
    """Stacks what each place of the window sees along one axis of [..., height, width, batch]."""
    stride = sliding.stride[axis]
    span = (count - 1) * stride + 1
    starts = range(sliding.window[axis])
    return jnp.stack([lax.slice_in_dim(values, i, i + span, stride, axis - 3) for i in starts])
