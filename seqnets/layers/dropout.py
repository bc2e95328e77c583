"""Dropout."""

import flax.linen as nn
from jax import Array

from seqnets.layers.mode import Mode
from seqnets.ops.dropout import dropout


class Dropout(nn.Module):
    """Zeroes a share of the values in training and scales up the rest."""

    rate: float
    variational: bool = False  # a sequence loses the same features at every step

    def __call__(self, values: Array, mode: Mode) -> Array:
        if not mode.training or self.rate == 0:
            return values
        keys = mode.keys_for("/".join(self.path) or "Dropout")
        return dropout(keys, values, self.rate, self.variational)
