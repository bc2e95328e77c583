"""Convolution and pooling layers."""

from typing import Literal, NamedTuple

import flax.linen as nn
from jax import Array

from seqnets import ops
from seqnets.ops.windows import Padding, Size

# LeCun's variance. The uniform draw compiles in a fraction of the truncated normal's time.
KERNEL_INIT = nn.initializers.lecun_uniform()


class Window(NamedTuple):
    """One pass of a window over the image, as the model summary lists it."""

    kind: str
    size: Size
    stride: Size
    padding: Padding


class Conv(nn.Module):
    """A convolution with a bias. `max_pool` pools in the same pass, which is quicker than `Pool`."""

    features: int
    kernel_size: int | tuple[int, int]
    stride: Size = 1
    padding: Padding = "same"
    max_pool: Size | None = None
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = KERNEL_INIT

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
