"""Rows that hold several sequences end to end.

`segments` [batch, time] numbers each row's sequences from 1, and is 0 for padding. One padded
sequence in each row is the simplest case: `segments` is then its mask.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqnets.ops.masking import choose, masked_softmax

Pooling = Literal["sum", "mean", "max"]


class Packed(NamedTuple):
    values: Array  # [batch, time, features]
    segments: Array
    present: Array  # [batch, slots]: which of a row's places for a sequence hold one


def shifted(values: Array, by: int) -> Array:
    """At each step, the value `by` steps earlier in the row; zero where there is none."""
    values = jnp.asarray(values)
    by = max(-values.shape[1], min(by, values.shape[1]))
    edges = [(0, 0, 0), (by, -by, 0), *[(0, 0, 0)] * (values.ndim - 2)]
    return lax.pad(values, jnp.zeros((), values.dtype), edges)


def neighbours(values: Array, segments: Array, by: int) -> Array:
    """As `shifted`, but never from another sequence or from padding."""
    return choose((shifted(segments, by) == segments) & (segments > 0), shifted(values, by), 0)


def starts(segments: Array) -> Array:
    """True where a sequence, or padding after one, begins."""
    return segments != shifted(segments, 1)


def ends(segments: Array) -> Array:
    return segments != shifted(segments, -1)


def positions(segments: Array) -> Array:
    """Each step's place in its own sequence, from 0."""
    steps = jnp.arange(segments.shape[1])[None]
    return steps - lax.cummax(jnp.where(starts(segments), steps, 0), axis=1)


def members(segments: Array, slots: int) -> Array:
    """[batch, slots, time], true for the steps of each of the first `slots` sequences."""
    return segments[:, None] == jnp.arange(1, slots + 1)[None, :, None]


def segment_sum(values: Array, segments: Array, slots: int) -> Array:
    """[batch, slots] from one number for each step."""
    return jnp.where(members(segments, slots), values[:, None], 0).sum(2)


def pool(values: Array, segments: Array, slots: int, kind: Pooling) -> Array:
    """[batch, slots, features] from [batch, time, features]. An empty slot gets zeros."""
    inside, values = members(segments, slots), choose(segments > 0, values, 0)
    if kind == "max":
        # As a mean of the values that are largest, so that the gradient is a matrix product too.
        wins = jax.vmap(_is_largest, (0, 0, None))(lax.stop_gradient(values), segments, slots)
        weights, wins = inside.astype(values.dtype), wins.astype(values.dtype)
        return weights @ (values * wins) / jnp.maximum(weights @ wins, 1)
    counts = jnp.maximum(inside.sum(2, keepdims=True), 1) if kind == "mean" else 1
    return (inside / counts) @ values


def _is_largest(values: Array, segments: Array, slots: int) -> Array:
    numbers = segments.astype(jnp.int32)
    return values >= jax.ops.segment_max(values, numbers, slots + 1)[numbers]


def attention_pool(values: Array, scores: Array, segments: Array, slots: int) -> Array:
    """Means weighted by each sequence's softmax of `scores` [batch, time]."""
    return masked_softmax(scores[:, None], members(segments, slots)) @ choose(
        segments > 0, values, 0
    )


def windows(values: Array, segments: Array, size: int, causal: bool = False) -> Array:
    """Each step beside its neighbours, earliest first: times a matrix, a 1-D convolution."""
    back = size - 1 if causal else size // 2
    return jnp.concatenate([neighbours(values, segments, back - i) for i in range(size)], axis=2)
