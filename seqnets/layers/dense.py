"""A dense layer."""

from collections.abc import Callable

import flax.linen as nn
from jax import Array

from seqnets.ops.products import affine


class Dense(nn.Module):
    """As `flax.linen.Dense`, with a gradient that a CPU computes sooner."""

    features: int
    kernel_init: Callable[..., Array] = nn.initializers.lecun_uniform()

    @nn.compact
    def __call__(self, values: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (values.shape[-1], self.features))
        return affine(values, kernel, self.param("bias", nn.initializers.zeros, (self.features,)))
