"""A linear-chain conditional random field (Lafferty et al. 2001), on padded or packed rows.

A path of tags scores its `emissions` [batch, time, tags] plus the `Chain`'s terms. Results have one
number for each step, which add up to a sequence's; `segments` is as in `ops.segments`.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqnets.ops.masking import choose
from seqnets.ops.segments import ends, shifted, starts

SMALLEST = 1e-30  # keeps the logarithm, and its gradient, finite where every way in is shut


class Chain(NamedTuple):
    transitions: Array  # [from, to]
    first: Array  # [tags]
    last: Array


def crf_loss(chain: Chain, emissions: Array, tags: Array, segments: Array) -> Array:
    """[batch, time]. Summed over a sequence, it is the negative log-probability of its tags."""
    emissions, tags = _with_edges(chain, emissions, segments), choose(segments > 0, tags, 0)
    own = jnp.take_along_axis(emissions, tags[..., None], axis=2)[..., 0]
    own += jnp.where(starts(segments), 0, chain.transitions[shifted(tags, 1), tags])
    # As probabilities, the sum over the previous tag is one matrix product.
    largest = lax.stop_gradient(chain.transitions.max())
    onward = jnp.exp(chain.transitions - largest)

    def advance(shares: Array, along: tuple[Array, Array]) -> tuple[Array, Array]:
        emission, begins = along
        scores = emission + choose(
            begins, 0 * emission, jnp.log(shares @ onward + SMALLEST) + largest
        )
        total = jax.nn.logsumexp(scores, axis=1, keepdims=True)
        return jnp.exp(scores - total), total[:, 0]

    along = emissions.swapaxes(0, 1), starts(segments).T
    _, totals = lax.scan(advance, jnp.ones(emissions.shape[::2], emissions.dtype), along)
    return choose(segments > 0, totals.T - own, 0)


def viterbi(chain: Chain, emissions: Array, segments: Array) -> Array:
    """Each sequence's best path [batch, time]; 0 at padding."""

    def advance(best: Array, along: tuple[Array, Array]) -> tuple[Array, Array]:
        emission, begins = along
        best = emission + choose(~begins, (best[:, :, None] + chain.transitions[None]).max(1), 0)
        best -= best.max(1, keepdims=True)  # so that long sequences lose no precision
        return best, best

    # Finding the one way in again costs less than noting every tag's on the way out.
    def retrace(later: Array, along: tuple[Array, Array]) -> tuple[Array, Array]:
        best, is_last = along
        tag = (best + choose(~is_last, chain.transitions.T[later], 0)).argmax(1).astype(later.dtype)
        return tag, tag

    along = _with_edges(chain, emissions, segments).swapaxes(0, 1), starts(segments).T
    _, bests = lax.scan(advance, jnp.zeros(emissions.shape[::2], emissions.dtype), along)
    blank = jnp.zeros(len(segments), jnp.int32)
    _, path = lax.scan(retrace, blank, (bests, ends(segments).T), reverse=True)
    return choose(segments > 0, path.T, 0)


def _with_edges(chain: Chain, emissions: Array, segments: Array) -> Array:
    emissions += jnp.where(starts(segments)[..., None], chain.first[None, None], 0)
    emissions += jnp.where(ends(segments)[..., None], chain.last[None, None], 0)
    return choose(segments > 0, emissions, 0)
