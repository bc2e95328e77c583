"""Beam search. With one beam it is greedy."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqnets.ops.masking import choose

UNUSED = -1e30


class Found(NamedTuple):
    tokens: Array  # [batch, length]; `end` from the end on
    log_probability: Array  # [batch]


class _Beams(NamedTuple):
    step: Any
    state: Any
    latest: Array  # [batch, beams], as are the rest
    scores: Array
    lengths: Array
    done: Array
    tokens: Array  # [batch, beams, length]
    best: Found  # of those that have ended, which unfinished ones may push out of the beams
    best_rank: Array


def beam_search(
    advance: Callable[[Any, Array], tuple[Any, Array]],
    state: Any,
    limits: Array,
    *,
    length: int,
    beams: int,
    start: int,
    end: int,
    length_penalty: float = 1.0,
) -> Found:
    """The best sequence found for each example, by log-probability / length ** `length_penalty`.

    `advance(state, tokens)` gives the next state and log-probabilities [rows, vocabulary]. Rows,
    the state's too, are each example's beams in a run. An example ends by step `limits` [batch].
    """
    batch, limits = len(limits), jnp.minimum(limits, length)

    def extend(now: _Beams) -> _Beams:
        state, logs = advance(now.state, now.latest.ravel())
        # No beam can give more than `beams` of the winners, so only those need ranking.
        best, tokens = lax.top_k(logs, min(beams, logs.shape[1]))
        best, tokens = (x.reshape(batch, beams, -1) for x in (best, tokens))
        closing = (now.done | (now.step + 1 >= limits)[:, None])[..., None]
        cost = jnp.where(now.done, 0, logs[:, end].reshape(batch, beams))[..., None]
        only = jnp.where(jnp.arange(best.shape[2])[None, None] == 0, cost, UNUSED)
        scores = now.scores[..., None] + jnp.where(closing, only, best)
        tokens, lengths = jnp.where(closing, end, tokens), now.lengths + ~now.done
        ranks = scores / lengths[..., None] ** length_penalty
        ranks, winners = lax.top_k(ranks.reshape(batch, -1), beams)
        rows = jnp.arange(batch)[:, None]
        parents, choices = jnp.divmod(winners, best.shape[2])
        latest, scores = tokens[rows, parents, choices], scores[rows, parents, choices]
        written = now.tokens[rows, parents].at[:, :, now.step].set(latest)
        ended = jnp.where(latest == end, ranks, -jnp.inf)
        first = jax.tree.map(lambda x: x[rows[:, 0], ended.argmax(1)], Found(written, scores))
        better = ended.max(1) > now.best_rank
        return _Beams(
            now.step + 1,
            jax.tree.map(lambda x: x[(rows * beams + parents).ravel()], state),
            latest,
            scores,
            lengths[rows, parents],
            (latest == end) | (scores <= UNUSED),
            written,
            jax.tree.map(functools.partial(choose, better), first, now.best),
            jnp.maximum(ended.max(1), now.best_rank),
        )

    zeros = jnp.zeros((batch, beams), jnp.int32)
    scores = jnp.full((batch, beams), UNUSED, jnp.float32).at[:, 0].set(0)
    tokens = jnp.full((batch, beams, length), end, jnp.int32)
    nothing = Found(tokens[:, 0], scores[:, 0]), jnp.full(batch, -jnp.inf, jnp.float32)
    first = _Beams(0, state, zeros + start, scores, zeros, zeros > 0, tokens, *nothing)
    return lax.while_loop(lambda now: (now.step < length) & ~now.done.all(), extend, first).best
