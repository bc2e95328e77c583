"""A gene finder: one recurrent network reads each of a genome's six frames, codon by codon."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from seqnets import ops
from seqnets.data.bases import UNKNOWN
from seqnets.layers import INFERENCE, RNN, Dense, Dropout, Mode
from seqnets.models.sequences import Embedding
from seqnets.ops.segments import shifted

CODONS = 64


class GeneFinder(nn.Module):
    """From bases [batch, length] to logits for non-coding, forward and reverse at each.

    The frames share their weights, so a gene is found alike on either strand and at any offset.
    """

    stack: ops.Stack
    embedding: int = 16
    dropout: float = 0.0

    @nn.compact
    def __call__(self, bases: Array, mode: Mode = INFERENCE) -> Array:
        batch, length = bases.shape
        bases = jnp.pad(
            bases.astype(jnp.int32), ((0, 0), (0, -length % 3)), constant_values=UNKNOWN
        )
        # A, C, G and T are 0 to 3, so a base's complement is 3 minus it.
        opposite = jnp.where(bases == UNKNOWN, UNKNOWN, 3 - bases)[:, ::-1]
        strands = jnp.stack([bases, opposite], 1).reshape(2 * batch, -1)
        frames = _codons(strands).reshape(2 * batch, -1, 3).swapaxes(1, 2).reshape(6 * batch, -1)

        table = Embedding(CODONS + 1, self.embedding, name="codons")(frames).table
        inputs = ops.Lookup(table * self.embedding**0.5, frames)
        mode = mode.repeat(6)
        values = RNN(self.stack, name="rnn")(inputs, mode).outputs
        scores = Dense(1, name="head")(Dropout(self.dropout, variational=True)(values, mode))

        # On each strand, a base lies in three codons: those that begin 0, 1 and 2 bases before.
        scores = scores.reshape(2 * batch, 3, -1).swapaxes(1, 2).reshape(2 * batch, -1)
        coding = jax.nn.logsumexp(jnp.stack([shifted(scores, by) for by in range(3)]), 0)
        forward, reverse = coding[::2], coding[1::2, ::-1]
        return jnp.stack([jnp.zeros_like(forward), forward, reverse], 2)[:, :length]


def _codons(bases: Array) -> Array:
    """The codon that begins at each base; one with an unknown base is the 65th."""
    padded = jnp.pad(bases, ((0, 0), (0, 2)), constant_values=UNKNOWN)
    first, second, third = padded[:, :-2], padded[:, 1:-1], padded[:, 2:]
    known = jnp.maximum(jnp.maximum(first, second), third) < UNKNOWN
    return jnp.where(known, 16 * first + 4 * second + third, CODONS)
