"""Stride-1 convolution through a Fourier transform in which every stage is a real matrix product.

A convolution is a product of spectra, so its cost does not grow with the kernel. Two choices keep
the spectrum small:

- Along the width, the frequencies are the odd ones, (k + ½) / n. A real signal then has exactly
  n / 2 independent complex values, with no special case for the first and the last.
- A complex product takes three real ones. For x = a + bi and w = c + di, the products
  p = (a + b)c, q = b(c + d) and r = a(d − c) give xw = (p − q) + (p + r)i.

A 14×14 image under a 5×5 kernel becomes 16 × 8 × 3 = 384 points, each with one product over the
channels. The direct sum has 4,900.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seqnets.ops.products import transposed
from seqnets.ops.windows import Pair, Sliding


class Transforms(NamedTuple):
    across: np.ndarray
    down: np.ndarray
    kernel: np.ndarray
    back_down: np.ndarray
    back_across: np.ndarray


def convolve(images: Array, kernel: Array, sliding: Sliding) -> Array:
    batch, height, width, channels = images.shape
    matrices = Transforms(*(matrix.astype(images.dtype) for matrix in _transforms(sliding)))
    points = len(matrices.kernel)

    # With batch and channels last, each stage reads the previous one's output as it lies.
    rows = _transform(matrices.across, images.transpose(1, 2, 0, 3).reshape(height, width, -1))
    spectrum = _transform(matrices.down, rows.reshape(2 * height, -1)).reshape(
        points, batch, channels
    )
    weights = _transform(matrices.kernel, kernel.reshape(matrices.kernel.shape[1], -1))
    product = _mix_channels(spectrum, weights.reshape(points, channels, -1))
    rows = _transform(matrices.back_down, product.reshape(len(matrices.down), -1))
    output = _transform(
        matrices.back_across, rows.reshape(sliding.output[0], _periods(sliding)[1], -1)
    )
    return output.reshape(*sliding.output, batch, -1).transpose(2, 0, 1, 3)


def cost(sliding: Sliding, batch: int, inputs: int, outputs: int) -> tuple[int, int]:
    """About how many multiplications the convolution takes, and how many values it holds."""
    height, width = _periods(sliding)
    points = 3 * height * width // 2
    transforms = sum(
        channels * rows * (width * columns + 2 * points)
        for channels, (rows, columns) in [(inputs, sliding.image), (outputs, sliding.output)]
    )
    weights = points * inputs * outputs
    # Writing and reading a transformed weight takes about as long as 24 multiplications.
    multiplications = batch * (transforms + weights) + weights * (math.prod(sliding.window) + 24)
    return multiplications, points * batch * (inputs + outputs) + weights


def _periods(sliding: Sliding) -> Pair:
    """The transform's lengths: just long enough that whatever wraps around lands on padding."""
    height, width = (
        n + max(sides) for n, sides in zip(sliding.image, sliding.padding, strict=True)
    )
    return height, width + width % 2


@jax.custom_jvp
def _mix_channels(spectrum: Array, weights: Array) -> Array:
    return spectrum @ weights


@_mix_channels.defjvp
def _mix_channels_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    spectrum, weights = primals
    tangent = tangents[0] @ weights + jnp.einsum("pcb,pck->pbk", transposed(spectrum), tangents[1])
    return _mix_channels(spectrum, weights), tangent


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _transform(matrix: np.ndarray, values: Array) -> Array:
    # For many rows, a batched product; left to broadcast by itself, `@` would transpose them first.
    return jnp.broadcast_to(matrix, (*values.shape[:-2], *matrix.shape)) @ values


@_transform.defjvp
def _transform_jvp(
    matrix: np.ndarray, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    """Reads a transposed copy of the matrix, so that the gradient is a plain product too."""
    copies = jnp.broadcast_to(matrix.T, (*primals[0].shape[:-2], *matrix.T.shape))
    return _transform(matrix, *primals), jnp.einsum("...ji,...jn->...in", copies, *tangents)


@functools.lru_cache(maxsize=64)
def _transforms(sliding: Sliding) -> Transforms:
    height, width = _periods(sliding)
    vertical = np.exp(-2j * np.pi * np.arange(height) / height)[:, None]
    horizontal = np.exp(-2j * np.pi * (np.arange(width // 2) + 0.5) / width)[:, None]

    def across(size: int) -> np.ndarray:
        waves = horizontal ** np.arange(size)
        return np.concatenate([waves.real, waves.imag])

    def down(size: int) -> tuple[np.ndarray, np.ndarray]:
        """The spectrum's real and imaginary parts, from rows of (real, imaginary) pairs."""
        waves = (vertical ** np.arange(size))[:, :, None] * np.array([1, 1j])
        return waves.real.reshape(height, -1), waves.imag.reshape(height, -1)

    (top, _), (left, _) = sliding.padding
    taps = np.einsum(
        "yi,xj->yxij",
        vertical ** (top - np.arange(sliding.window[0])),
        horizontal ** (left - np.arange(sliding.window[1])),
    ).reshape(height * width // 2, -1)
    (a, b), (c, d) = down(sliding.image[0]), (taps.real, taps.imag)
    real, imaginary = down(sliding.output[0])
    return Transforms(
        across=across(sliding.image[1]),
        down=np.concatenate([a + b, b, a]),
        kernel=np.concatenate([c, c + d, d - c]),
        back_down=np.concatenate([real + imaginary, -real, imaginary]).T,
        back_across=across(sliding.output[1]).T * 2 / (height * width),
    )
