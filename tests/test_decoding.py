"""The CRF and beam search, against listing every path."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax

from seqnets import ops
from tests.support import noise

SEGMENTS = np.array([[1, 2, 2, 2, 2, 3, 3, 0], [1, 1, 1, 1, 1, 0, 0, 0], [0] * 8])


@jax.jit
def crf(chain, emissions, tags):
    def total(chain, emissions):
        losses = ops.crf_loss(chain, emissions, tags, SEGMENTS)
        return losses.sum(), losses

    gradients, losses = jax.grad(total, (0, 1), has_aux=True)(chain, emissions)
    return losses, gradients, ops.viterbi(chain, emissions, SEGMENTS)


@pytest.mark.parametrize("seed", range(12))
def test_the_crf_equals_enumeration(seed):
    chain = ops.Chain(2 * noise(3, 3, seed=seed), noise(3, seed=seed), noise(3, seed=seed + 50))
    emissions = noise(3, 8, 3, seed=seed) * (1 + seed % 3 * 4)
    tags = np.random.default_rng(seed).integers(3, size=(3, 8))
    if seed % 2:
        chain.transitions[:, 2], tags = -1e4, tags % 2  # tag 2 can only come first
    emissions[SEGMENTS == 0] = np.nan
    losses, (chain_gradient, gradient), best = jax.device_get(crf(chain, emissions, tags))

    moves = np.zeros((3, 3))
    for row, segment in [(0, 1), (0, 2), (0, 3), (1, 1)]:
        steps = np.flatnonzero(SEGMENTS[row] == segment)
        paths = np.array([*itertools.product(range(3), repeat=len(steps))])
        scores = emissions[row, steps, paths].sum(1, dtype=float)
        scores += chain.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        scores += chain.first[paths[:, 0]] + chain.last[paths[:, -1]]
        true = (paths == tags[row, steps]).all(1)
        assert losses[row, steps].sum() == pytest.approx(-log_softmax(scores)[true][0], abs=1e-4)
        assert best[row, steps].tolist() == paths[scores.argmax()].tolist()
        surplus = softmax(scores) - true
        assert_allclose(gradient[row, steps], np.tensordot(surplus, np.eye(3)[paths], 1), atol=1e-4)
        np.add.at(moves, (paths[:, :-1], paths[:, 1:]), surplus[:, None])
    assert_allclose(chain_gradient.transitions, moves, atol=1e-4)
    assert not (losses[SEGMENTS == 0].any() or gradient[SEGMENTS == 0].any())


END, START, LENGTH = 0, 1, 4
LIMITS = np.array([4, 3, 1])


@functools.partial(jax.jit, static_argnums=(1, 2))
def search(table, beams, penalty):
    """The next token depends on the example and on the two tokens before."""

    def advance(state, tokens):
        example, before = state
        return (example, tokens), table[example, before, tokens]

    state = jnp.repeat(jnp.arange(3), beams), jnp.full(3 * beams, START)
    options = dict(length=LENGTH, beams=beams, start=START, end=END, length_penalty=penalty)
    return ops.beam_search(advance, state, LIMITS, **options)


def log_probability(table, tokens):
    path = [START, START, *tokens, END]
    return table[path[:-2], path[1:-1], path[2:]].sum()


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_finds_the_best_sequence(penalty):
    for seed in range(10):
        tables = log_softmax(2 * noise(3, 3, 3, 3, seed=seed), -1)
        found = zip(tables, LIMITS, *jax.device_get(search(tables, 15, penalty)), strict=True)
        for table, limit, tokens, score in found:
            every = [x for n in range(limit) for x in itertools.product((1, 2), repeat=n)]
            ranks = [log_probability(table, x) / (len(x) + 1) ** penalty for x in every]
            best = every[np.argmax(ranks)]
            assert tokens.tolist() == [*best, *[END] * (LENGTH - len(best))]
            assert score == pytest.approx(log_probability(table, best), abs=1e-5)


def test_one_beam_is_greedy():
    for seed in range(10):
        tables, path = log_softmax(noise(3, 3, 3, 3, seed=seed), -1), [START, START]
        while len(path) <= LENGTH and (token := tables[0, path[-2], path[-1]].argmax()) != END:
            path.append(token)
        tokens = np.asarray(search(tables, 1, 1.0).tokens)[0]
        assert tokens[tokens != END].tolist() == path[2:]
