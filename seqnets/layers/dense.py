"""A dense layer."""

from collections.abc import Callable

import flax.linen as nn
from jax import Array

from seqnets.ops.products import affine, matmul


class Dense(nn.Module):
    """As `flax.linen.Dense`, with a gradient that a CPU computes sooner."""

    features: int
    kernel_init: Callable[..., Array] = nn.initializers.lecun_uniform()
    use_bias: bool = True
    bias_init: Callable[..., Array] = nn.initializers.zeros

    @nn.compact
    def __call__(self, values: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (values.shape[-1], self.features))
        if not self.use_bias:
            return matmul(values, kernel)
        return affine(values, kernel, self.param("bias", self.bias_init, (self.features,)))
