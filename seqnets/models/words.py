"""From a word's features to its vector."""

from collections.abc import Mapping

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from seqnets.layers import Dense, Mode
from seqnets.ops.segments import windows

LETTER_SIZE = 24
GAIN = 4  # tables are scaled up, so that they learn faster than the layers above


class Table(nn.Module):
    entries: int
    features: int
    spread: float = 0.02  # small, so that a rare word adds little noise

    @nn.compact
    def __call__(self, ids: Array) -> Array:
        def start(key: Array) -> Array:
            return self.spread * jax.random.uniform(key, (self.entries, self.features), minval=-1)

        return GAIN * self.param("table", start)[ids]


class WordVectors(nn.Module):
    """Each feature's vector, side by side. `entries` gives the features and their tables' sizes.

    In training, a word's id becomes "other" at the rate `dropout`, and a word that training has n
    times also at the rate `rarity` / (`rarity` + n), so that the model learns about new words.
    """

    entries: tuple[tuple[str, int], ...]
    features: int  # for the id
    piece_features: int  # for each of the others
    dropout: float = 0.0
    rarity: float = 0.0

    @nn.compact
    def __call__(self, batch: Mapping[str, Array], mode: Mode) -> Array:
        vectors = []
        for name, entries in self.entries:
            ids = batch[name]
            if name == "id":
                ids = self._dropped(ids, batch["count"], mode)
                vectors.append(Table(entries, self.features, name=name)(ids))
            elif name == "characters":
                vectors.append(self._spelled(Table(entries, LETTER_SIZE, 0.3, name=name)(ids), ids))
            else:
                real = ids[..., None] > 0
                pieces = jnp.where(real, Table(entries, self.piece_features, name=name)(ids), 0)
                vectors.append(pieces.sum(2) * jnp.maximum(real.sum(2), 1) ** -0.5)
        return jnp.concatenate(vectors, axis=2)

    @nn.nowrap
    def _dropped(self, ids: Array, counts: Array, mode: Mode) -> Array:
        if not (mode.training and (self.dropout or self.rarity)):
            return ids
        draws = jax.vmap(lambda key: jax.random.uniform(key, ids.shape[1:]))(mode.keys_for("words"))
        return jnp.where(draws * (counts + self.rarity) < counts * (1 - self.dropout), ids, 0)

    @nn.nowrap
    def _spelled(self, letters: Array, ids: Array) -> Array:
        """A convolution over each word's characters, and its largest answers."""
        real = (ids > 0).reshape(-1, ids.shape[2])
        seen = windows(letters.reshape(*real.shape, -1), real, 3)
        answers = Dense(self.piece_features, name="spelling")(seen)
        return jnp.where(real[..., None], answers, 0).max(1).reshape(*ids.shape[:2], -1)
