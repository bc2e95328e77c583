"""Every kind of cell, and each one's equations in plain NumPy."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from seqnets import ops


@dataclasses.dataclass(frozen=True)
class Leaky(ops.Cell):
    """A user's own cell."""

    gates = 2

    def update(self, params, state, total):
        gate, candidate = jnp.split(total, 2)
        hidden = state + jax.nn.sigmoid(gate) * (jnp.tanh(candidate) - state)
        return ops.Step(hidden, hidden)


CELLS = {
    "elman": ops.Elman(5),
    "relu": ops.Elman(5, jax.nn.relu),
    "jordan": ops.Jordan(5),
    "jordan-tags": ops.Jordan(5, classes=3),
    "lstm": ops.LSTM(5),
    "lecture": ops.LSTM(5, candidate=jax.nn.sigmoid, activation=jax.nn.sigmoid),
    "peepholes-projection": ops.LSTM(5, peepholes=True, projection=3),
    "gru": ops.GRU(5),
    "own": Leaky(5),
}


def randomized(shapes, seed=0, scale=0.5):
    """Random values everywhere, so that no bias or state is zero."""
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda x: (scale * random.normal(size=x.shape)).astype(np.float32), shapes)


def random_params(owner, inputs, seed=0, scale=0.5):
    return randomized(jax.eval_shape(lambda: owner.init(jax.random.key(0), inputs)), seed, scale)


def by_equations(name, p, state, x, xp=np):
    """One step for one example: the next state and the output."""

    def sigma(z):
        return 1 / (1 + xp.exp(-z))

    drive = x @ p["input"] + p["bias"]
    if name in {"lstm", "lecture", "peepholes-projection"}:
        (h, c), squash = state, sigma if name == "lecture" else xp.tanh
        z_i, z_f, z, z_o = xp.split(drive + h @ p["recurrent"], 4)
        p_i, p_f, p_o = p.get("peepholes", (0, 0, 0))
        c = c * sigma(z_f + p_f * c) + squash(z) * sigma(z_i + p_i * c)
        h = squash(c) * sigma(z_o + p_o * c)
        h = h @ p["projection"] if "projection" in p else h
        return ops.LSTMState(h, c), h
    echo = state @ p["recurrent"]
    if name.startswith("jordan"):
        y = xp.tanh(drive + echo) @ p["readout"] + p["readout_bias"]
        return (xp.exp(y) / xp.exp(y).sum(), y) if name == "jordan-tags" else (xp.tanh(y),) * 2
    if name == "gru":
        (x_r, x_z, x_n), (h_r, h_z, h_n) = xp.split(drive, 3), xp.split(echo, 3)
        n = xp.tanh(x_n + sigma(x_r + h_r) * (h_n + p["candidate_bias"]))
        h = (1 - sigma(x_z + h_z)) * n + sigma(x_z + h_z) * state
    elif name == "own":
        gate, candidate = xp.split(drive + echo, 2)
        h = (1 - sigma(gate)) * state + sigma(gate) * xp.tanh(candidate)
    else:
        h = xp.maximum(drive + echo, 0) if name == "relu" else xp.tanh(drive + echo)
    return h, h


def assert_close(actual, expected, tolerance=1e-5):
    """Within the tolerance, relative to the array's largest value if that is above 1."""
    for ours, theirs in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert np.shape(ours) == np.shape(theirs)
        scale = max(1, np.abs(np.asarray(theirs)).max(initial=0))
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=False)
