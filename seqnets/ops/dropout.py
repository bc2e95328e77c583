"""Dropout with one key for each example, so that a split batch draws the same masks."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax


def fold_keys(keys: Array, number: int) -> Array:
    """New keys [batch], independent of those for any other number."""
    return jax.vmap(jax.random.fold_in, (0, None))(keys, number)


def keep_mask(keys: Array, rate: float, shape: tuple[int, ...]) -> Array:
    """[batch, *shape], true with probability 1 − rate."""
    size = math.prod(shape)
    # Half a word for each value halves the generator's work; the rate is exact to 2⁻¹⁶.
    words = jax.vmap(lambda key: jax.random.bits(key, ((size + 1) // 2,), jnp.uint32))(keys)
    draws = lax.bitcast_convert_type(words, jnp.uint16).reshape(len(keys), -1)[:, :size]
    return draws.reshape(len(keys), *shape) >= min(round(rate * 2**16), 2**16 - 1)


def dropout(keys: Array, values: Array, rate: float, variational: bool = False) -> Array:
    """Zeroes a share of the values and scales up the rest.

    With `variational`, a sequence [batch, time, features] loses the same features at every step.
    """
    shape = (1, *values.shape[2:]) if variational else values.shape[1:]
    return jnp.where(keep_mask(keys, rate, shape), values / (1 - rate), 0)
