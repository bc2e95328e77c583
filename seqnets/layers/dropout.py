"""Dropout."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from seqnets.layers.mode import Mode


class Dropout(nn.Module):
    """Zeroes a share of the values in training and scales up the rest."""

    rate: float

    def __call__(self, values: Array, mode: Mode) -> Array:
        if not mode.training or self.rate == 0:
            return values
        keys = mode.keys_for("/".join(self.path) or "Dropout")
        kept = jax.vmap(lambda key: jax.random.bernoulli(key, 1 - self.rate, values.shape[1:]))(
            keys
        )
        return jnp.where(kept, values / (1 - self.rate), 0)
