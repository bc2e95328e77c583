"""Attention layers."""

from typing import Any

import flax.linen as nn
from jax import Array

from seqnets import ops
from seqnets.layers.mode import INFERENCE, Mode
from seqnets.ops.attention import Attended
from seqnets.ops.transformer import Cache, Memory, Transformed


class Attention(nn.Module):
    """Owns an `ops.Attention`'s parameters, and returns its outputs and weights."""

    attention: ops.Attention

    @nn.compact
    def __call__(
        self, inputs: Array, memory: Array | None = None, mask: Array | None = None
    ) -> Attended:
        sizes = inputs.shape[-1], None if memory is None else memory.shape[-1]
        return self.attention(
            self.param("heads", self.attention.init, *sizes), inputs, memory, mask
        )


class Transformer(nn.Module):
    """Owns an `ops.Transformer`'s parameters.

    Applying a model with `mutable="traces"` also returns each layer's attention weights.
    """

    stack: ops.Transformer

    def setup(self) -> None:
        self.blocks = self.param("blocks", self.stack.init)

    def __call__(
        self, inputs: Array, mode: Mode = INFERENCE, state: Cache | None = None, **options: Any
    ) -> Transformed:
        """Takes `lengths`, `segments` and `memory`, as `ops.Transformer` does."""
        drops = mode.training and self.stack.dropout
        keys = mode.keys_for("/".join(self.path) or "Transformer") if drops else None
        result = self.stack(self.blocks, inputs, state, keys=keys, **options)
        if self.is_mutable_collection("traces") and not self.is_initializing():
            for name, weights in result.weights.items():
                self.put_variable("traces", name, {"attention": weights})
        return result

    def remember(self, values: Array, segments: Array) -> Memory:
        return self.stack.remember(self.blocks, values, segments)
