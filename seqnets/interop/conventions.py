"""What the libraries have in common: three kinds of cell, named activations, and two biases."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from seqnets.ops import cells
from seqnets.ops.cells import GRU, LSTM, Activation, Cell, Elman

Arrays = dict[str, Any]

# The first of each is the one that an import takes.
ACTIVATIONS: dict[str, tuple[Activation, ...]] = {
    "tanh": (jnp.tanh, jax.nn.tanh),
    "sigmoid": (cells.sigmoid, jax.nn.sigmoid),
    "relu": (jax.nn.relu,),
    "hard_sigmoid": (jax.nn.hard_sigmoid,),
    "softsign": (jax.nn.soft_sign,),
}


def activation_name(function: Activation) -> str:
    for name, functions in ACTIVATIONS.items():
        if function in functions:
            return name
    raise ValueError(f"Only {', '.join(ACTIVATIONS)} can be converted, not {function}.")


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise ValueError(f"Only {', '.join(ACTIVATIONS)} can be converted, not {name}.")
    return ACTIVATIONS[name][0]


def check_common(cell: Cell, library: str, projection: bool = False) -> None:
    """Refuses a cell that `library` does not have. That includes any subclass."""
    if type(cell) not in {Elman, LSTM, GRU}:
        raise ValueError(f"{library} has no {type(cell).__name__} cell.")
    if isinstance(cell, LSTM):
        if cell.peepholes or (cell.projection and not projection):
            feature = "peepholes" if cell.peepholes else "projection"
            raise ValueError(f"{library}'s LSTM has no {feature}.")
        if cell.candidate is not cell.activation:
            raise ValueError(f"{library}'s LSTM has one activation for its candidate and output.")


def join_biases(cell: Cell, for_input: np.ndarray, for_recurrent: np.ndarray) -> Arrays:
    """Two biases that are only ever added are one. The GRU's reset gate scales a part of one."""
    if not isinstance(cell, GRU):
        return {"bias": for_input + for_recurrent}
    gates, candidate = np.split(for_recurrent, [2 * cell.hidden])
    return {"bias": for_input + np.pad(gates, (0, cell.hidden)), "candidate_bias": candidate}


def split_biases(params: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    bias = np.asarray(params["bias"])
    candidate = np.asarray(params.get("candidate_bias", bias[:0]))
    return bias, np.pad(candidate, (len(bias) - len(candidate), 0))
