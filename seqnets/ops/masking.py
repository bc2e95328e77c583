"""Keeping some rows or steps of an array and replacing the others."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax


def choose(condition: Array | None, values: Array, otherwise: Any, axis: int = 0) -> Array:
    """`where`, with the condition on the leading axes or on the last. None counts as true."""
    if condition is None:
        return values
    spanned = [values.ndim - 1] if axis else range(condition.ndim)
    return jnp.where(lax.broadcast_in_dim(condition, values.shape, spanned), values, otherwise)
