"""`ops.conv2d` beside `lax.conv_general_dilated`: a forward and backward pass for many shapes.

python -m benchmarks.convolution
"""

import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets import ops
from seqnets.ops.convolution import cpu_method
from seqnets.ops.windows import slide

# batch, height, width, channels in, channels out, kernel, stride
SHAPES = [
    (1, 28, 28, 1, 16, 5, 1),
    (50, 28, 28, 1, 16, 5, 1),
    (50, 14, 14, 16, 32, 5, 1),
    (37, 20, 33, 3, 24, 3, 1),
    (37, 10, 17, 24, 40, 5, 1),
    (21, 19, 11, 32, 32, 7, 1),
    (64, 16, 16, 32, 32, 3, 1),
    (64, 8, 8, 64, 64, 3, 1),
    (64, 7, 7, 128, 128, 3, 1),
    (64, 32, 32, 16, 16, 3, 1),
    (16, 16, 16, 16, 32, 3, 2),
    (8, 56, 56, 64, 64, 3, 1),
    (4, 224, 224, 3, 64, 7, 2),
]


def stock(images: Array, kernel: Array, stride: int, padding: str) -> Array:
    return lax.conv_general_dilated(
        images, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def gradient(convolve: Callable[..., Array], stride: int, inputs: int) -> Callable[..., object]:
    def loss(images: Array, kernel: Array) -> Array:
        return (jax.nn.relu(convolve(images, kernel, stride, "SAME")) ** 2).sum()

    # A first layer, known by its few channels, needs no gradient for its input.
    return jax.jit(jax.grad(loss, (0, 1) if inputs > 3 else 1))


def main() -> None:
    random = np.random.default_rng(0)
    print("| Input | Kernel | Method | seqnets ms | lax ms | Speed-up |\n|---|---|---|---|---|---|")
    for batch, height, width, inputs, outputs, side, stride in SHAPES:
        images = jnp.asarray(random.normal(size=(batch, height, width, inputs)), jnp.float32)
        kernel = jnp.asarray(random.normal(size=(side, side, inputs, outputs)), jnp.float32)
        contenders = [gradient(convolve, stride, inputs) for convolve in (ops.conv2d, stock)]
        times = np.zeros((21, 2))
        for turn, index in np.ndindex(times.shape):
            started = time.perf_counter()
            jax.block_until_ready(contenders[index](images, kernel))
            times[turn, index] = time.perf_counter() - started
        ours, theirs = np.median(times[1:], axis=0) * 1e3
        sliding = slide((height, width), side, stride, "same")
        method = cpu_method(sliding, batch, inputs, outputs, images.dtype)
        print(
            f"| {batch}×{height}×{width}×{inputs} | {side}×{side}×{outputs}, stride {stride} "
            f"| {method} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |"
        )


if __name__ == "__main__":
    main()
