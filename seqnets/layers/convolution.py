"""Convolution and pooling layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets import ops
from seqnets.ops.windows import Padding, Size


def smooth_kernel(key: Array, shape: Sequence[int], dtype: Any = jnp.float32) -> Array:
    """Blurred noise that sums to zero over the window, scaled as in He's initialisation.

    Neighbouring pixels are alike, so such a filter starts out as an edge detector; white noise
    mostly answers to grain. The uniform draw compiles in a fraction of a normal one's time.
    """
    height, width, *_ = shape
    if height * width == 1:
        return nn.initializers.he_uniform()(key, shape, dtype)
    places = np.indices((height, width)).reshape(2, -1, 1)
    blur = np.exp(-np.square(places - places.swapaxes(1, 2)).sum(0) / 2)
    noise = jax.random.uniform(key, (height * width, math.prod(shape[2:])), dtype, -1, 1)
    kernel = ((blur - blur.mean(0)).astype(dtype) @ noise).reshape(shape)
    return kernel * lax.rsqrt(jnp.square(kernel).sum((0, 1, 2), keepdims=True) / 2)


class Window(NamedTuple):
    """One pass of a window over the image, as the model summary lists it."""

    kind: str
    size: Size
    stride: Size
    padding: Padding


class Conv(nn.Module):
    """A convolution with a bias. `max_pool` pools in the same pass, quicker than `Pool` can."""

    features: int
    kernel_size: int | tuple[int, int]
    stride: Size = 1
    padding: Padding = "same"
    max_pool: Size | None = None
    use_bias: bool = True
    kernel_init: Callable[..., Array] = smooth_kernel

    @nn.compact
    def __call__(self, images: Array) -> Array:
        size = self.kernel_size
        shape = (
            *((size, size) if isinstance(size, int) else size),
            images.shape[-1],
            self.features,
        )
        kernel = self.param("kernel", self.kernel_init, shape)
        if self.max_pool is None:
            maps = ops.conv2d(images, kernel, self.stride, self.padding)
        else:
            maps = ops.conv2d_max_pool(images, kernel, self.max_pool, self.stride, self.padding)
        if not self.use_bias:
            return maps
        return maps + self.param("bias", nn.initializers.zeros, (self.features,))[None, None, None]

    @nn.nowrap
    def windows(self) -> list[Window]:
        windows = [Window("conv", self.kernel_size, self.stride, self.padding)]
        if self.max_pool is not None:
            windows.append(Window("max pool", self.max_pool, self.max_pool, 0))
        return windows


class Pool(nn.Module):
    """Max, mean or min pooling. The stride defaults to the window's size."""

    kind: Literal["max", "mean", "min"]
    window: Size
    stride: Size | None = None
    padding: Padding = 0

    def __call__(self, images: Array) -> Array:
        pool = {"max": ops.max_pool, "mean": ops.mean_pool, "min": ops.min_pool}[self.kind]
        return pool(images, self.window, self.stride, self.padding)

    @nn.nowrap
    def windows(self) -> list[Window]:
        return [Window(f"{self.kind} pool", self.window, self.stride or self.window, self.padding)]
