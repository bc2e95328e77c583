"""Four ways to give each token its context, on packed rows (see `ops.segments`).

Each maps [batch, time, features] to [batch, time, outputs]. No sequence affects another.
"""

from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from seqnets import ops
from seqnets.layers import RNN, Dense, Dropout, Mode, Transformer
from seqnets.ops import segments as packed

EncoderName = Literal["feedforward", "rnn", "cnn", "attention"]


class Convolutional(nn.Module):
    """Layers that see `size` neighbouring tokens. With a size of 1 it is a feed-forward network."""

    hidden: int
    layers: int = 1
    size: int = 3
    causal: bool = False
    dropout: float = 0.0

    @nn.compact
    def __call__(self, values: Array, segments: Array, mode: Mode) -> Array:
        for number in range(self.layers):
            seen = Dropout(self.dropout)(values, mode) if number else values
            seen = packed.windows(seen, segments, self.size, self.causal)
            change = nn.relu(Dense(self.hidden, name=f"layer{number + 1}")(seen))
            values = values + change if number else change
        return values


class Recurrent(nn.Module):
    stack: ops.Stack

    @nn.compact
    def __call__(self, values: Array, segments: Array, mode: Mode) -> Array:
        # Padding runs as one more sequence, which is quicker than holding the state through it.
        values = jnp.where(segments[..., None] > 0, values, 0)
        return RNN(self.stack, name="rnn")(values, mode, resets=packed.starts(segments)).outputs


class SelfAttention(nn.Module):
    stack: ops.Transformer

    @nn.compact
    def __call__(self, values: Array, segments: Array, mode: Mode) -> Array:
        if values.shape[-1] != self.stack.features:
            values = jnp.where(segments[..., None] > 0, values, 0)
            values = Dense(self.stack.features, name="input")(values)
        return Transformer(self.stack, name="transformer")(values, mode, segments=segments).outputs


def last_read(encoder: nn.Module, outputs: Array, segments: Array) -> Array:
    """Zero but for where the encoder finishes each sequence: a backward layer does at the start."""
    backward = isinstance(encoder, Recurrent) and encoder.stack.bidirectional
    forward = jnp.arange(outputs.shape[2])[None, None] < outputs.shape[2] // (1 + backward)
    kept = jnp.where(forward, packed.ends(segments)[..., None], packed.starts(segments)[..., None])
    return jnp.where(kept & (segments[..., None] > 0), outputs, 0)
