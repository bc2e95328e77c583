"""The next step of a piano roll."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from seqnets.layers import Mode
from seqnets.tasks.task import Batch, Mean, NamedAxis, Outcome, Task, Variables

UNSTYLED = 0.5  # the share of training pieces whose style is withheld


@dataclasses.dataclass(frozen=True)
class NextChord(Task):
    """Scores every step in nats, summed over the keys, and is not told the piece's style.

    "nll" takes the keys as independent, as published tables do. "chord_nll" is that of the model
    that composes, in which a key depends on those below it. Training lowers their mean.
    """

    model: Any
    styles: Sequence[str] = ()
    transpose: int = 0  # training moves half the rows by up to so many semitones

    def inputs(self, batch: Batch) -> tuple[Array, Array, Array]:
        segments = batch["segments"]
        return batch["keys"].astype(jnp.float32), jnp.zeros_like(segments), segments

    def apply(self, variables: Variables, carry: None, batch: Batch, mode: Mode) -> Outcome:
        keys, styles, segments = self.inputs(batch)
        if mode.training:
            keys, told = jax.vmap(self._vary)(mode.keys_for("vary"), keys, batch["style"])
            styles = jnp.take_along_axis(told, jnp.maximum(segments - 1, 0), 1)
        real = segments > 0
        alone, together = (
            jnp.where(real, optax.sigmoid_binary_cross_entropy(logits, keys).sum(2), 0).sum()
            for logits in self.model.apply(variables, (keys, styles, segments), mode)
        )
        totals = {"loss": (alone + together) / 2, "nll": alone, "chord_nll": together}
        steps = real.sum(dtype=jnp.float32)
        return Outcome({name: Mean(total, steps) for name, total in totals.items()}, {}, {}, None)

    def headline(self) -> str:
        return "nll"

    def named_axes(self) -> list[NamedAxis]:
        return [NamedAxis("style/embedding", 0, ["", *self.styles])]

    def _vary(self, key: Array, keys: Array, styles: Array) -> tuple[Array, Array]:
        draws, most = jax.random.uniform(key, (2 + len(styles),)), self.transpose
        shift = jnp.where(draws[0] < 0.5, most, (draws[1] * (2 * most + 1)).astype(int))
        padded = jnp.pad(keys, ((0, 0), (most, most)))
        moved = jax.lax.dynamic_slice_in_dim(padded, shift, keys.shape[1], 1)
        # A style may imply a key, which transposing would make untrue.
        return moved, jnp.where((draws[2:] < UNSTYLED) | (shift != most), 0, styles)
