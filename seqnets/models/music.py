"""A recurrent model of piano rolls, and composing with it."""

import functools
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets import ops
from seqnets.data.midi import KEYS
from seqnets.layers import INFERENCE, RNN, Dense, Dropout, Mode
from seqnets.ops import segments as packed
from seqnets.ops.products import matmul

RARE = nn.initializers.constant(-3.0)  # about four keys in 88 are down
# The past says so much that a style alone has little pull, so composing magnifies the difference
# that it makes (classifier-free guidance, Ho and Salimans 2022).
GUIDANCE = 3.0

# Keys [batch, time, 88], 1 where down; styles [batch, time], 0 for none; and segments.
Rolls = tuple[Array, Array, Array]


class Chords(nn.Module):
    """Each key's logit given the past and the keys below it (MADE, Germain et al. 2015).

    Keys drawn independently seldom make a chord, however well each is predicted.
    """

    hidden: int = 2 * KEYS

    @nn.compact
    def __call__(self, context: Array, keys: Array) -> Array:
        seen = np.arange(self.hidden) * KEYS // self.hidden  # how many keys each unit sees
        sees = np.arange(KEYS)[:, None] < seen
        init = nn.initializers.lecun_uniform()
        into, out = self.param("into", init, sees.shape), self.param("out", init, sees.T.shape)
        units = nn.relu(Dense(self.hidden, name="context")(context) + matmul(keys, into * sees))
        return matmul(units, out * ~sees.T)


class Composer(nn.Module):
    """Gives two sets of logits at each step: keys on their own, and given the lower keys."""

    stack: ops.Stack
    styles: int = 0
    dropout: float = 0.0
    input_dropout: float = 0.0

    def setup(self) -> None:
        self.embedding, self.rnn = Dense(self.stack.cells[0].outputs), RNN(self.stack)
        self.style = nn.Embed(self.styles + 1, self.embedding.features)
        self.head, self.chords = Dense(KEYS, bias_init=RARE), Chords()
        self.drop_inputs, self.drop = Dropout(self.input_dropout), Dropout(self.dropout)

    def __call__(self, rolls: Rolls, mode: Mode = INFERENCE) -> tuple[Array, Array]:
        keys, styles, segments = rolls
        inputs = self.drop_inputs(self.embed(packed.neighbours(keys, segments, 1), styles), mode)
        context = self.drop(self.rnn(inputs, mode, resets=packed.starts(segments)).outputs, mode)
        alone = self.head(context)
        return alone, lax.stop_gradient(alone) + self.chords(context, keys)

    def embed(self, keys: Array, styles: Array) -> Array:
        return nn.relu(self.embedding(2 * keys) + self.style(styles))

    def listen(self, state: Any, keys: Array, style: Array) -> tuple[Any, Array]:
        return self.rnn.step(state, self.embed(keys, style))

    def chord_logits(self, context: Array, keys: Array) -> Array:
        return self.head(context) + self.chords(context, keys)


def compose(
    model: Composer,
    variables: Mapping[str, Any],
    opening: np.ndarray,
    style: int,
    steps: int,
    temperature: float = 1.0,
    seed: int = 0,
) -> np.ndarray:
    """The opening [steps, 88], which may be empty, and `steps` more."""
    total = len(opening) + steps
    roll = np.zeros((1 << total.bit_length(), KEYS), np.float32)  # few lengths to compile for
    roll[: len(opening)] = opening
    arguments = roll, len(opening), total, np.int32(style), temperature, np.uint32(seed)
    return np.asarray(_fill(model, variables, *arguments), np.uint8)[:total]


@functools.partial(jax.jit, static_argnames="model")
def _fill(
    model: Any,
    variables: Any,
    roll: Array,
    given: Array,
    total: Array,
    style: Array,
    temperature: Array,
    seed: Array,
) -> Array:
    styles = jnp.stack([0, style])

    def twice(keys: Array) -> Array:
        return jnp.stack([keys, keys])

    def step(time: Array, loop: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        state, before, roll = loop
        state, context = model.apply(variables, state, twice(before), styles, method="listen")
        noise = jax.random.logistic(jax.random.fold_in(jax.random.key(seed), time), (KEYS,))

        def press(key: Array, keys: Array) -> Array:
            logits = model.apply(variables, context, twice(keys), method="chord_logits")
            plain, styled = logits[:, key]
            logit = plain + GUIDANCE * (styled - plain)
            return keys.at[key].set(jnp.float32(logit > temperature * noise[key]))

        keys = lax.fori_loop(0, jnp.where(time < given, 0, KEYS), press, roll[time])
        return state, keys, roll.at[time].set(keys)

    start = model.stack.initial_state(2), jnp.zeros(KEYS), roll
    return lax.fori_loop(0, total, step, start)[2]
