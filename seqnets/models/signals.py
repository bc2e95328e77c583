"""A model for sound, readings or bases: vectors in packed rows (see `data.packing`)."""

from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from seqnets.layers import INFERENCE, Dense, Dropout, Mode
from seqnets.models.text import Pool
from seqnets.ops import segments as packed
from seqnets.ops.segments import Packed

PLACES_INIT = nn.initializers.variance_scaling(1, "fan_out", "uniform")


class SignalModel(nn.Module):
    """A convolution, an encoder, and outputs for each step or, with `pooling`, each sequence.

    For aligned sequences, the convolution has a bias of its own at each of the first `places`.
    """

    encoder: nn.Module
    outputs: int
    features: int = 64
    size: int = 3  # steps that the convolution sees
    causal: bool = False
    places: int = 0
    pooling: Literal["mean", "max"] | None = None
    dropout: float = 0.0

    @nn.compact
    def __call__(self, inputs: Packed, mode: Mode = INFERENCE) -> Array:
        values, segments, present = inputs
        seen = packed.windows(values, segments, self.size, self.causal)
        values = Dense(self.features, name="convolution")(seen)
        if self.places:
            biases = nn.Embed(self.places, self.features, embedding_init=PLACES_INIT, name="places")
            values += biases(jnp.minimum(packed.positions(segments), self.places - 1))
        values = self.encoder(Dropout(self.dropout)(nn.relu(values), mode), segments, mode)
        if self.pooling:
            values = Pool(self.pooling, name="pool")(values, segments, present.shape[1])
        return Dense(self.outputs, name="head")(Dropout(self.dropout)(values, mode))
