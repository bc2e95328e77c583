"""Linen's `SimpleCell`, `LSTMCell`, `OptimizedLSTMCell` and `GRUCell`, one cell at a time."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import numpy as np

from seqnets.interop import conventions
from seqnets.interop.conventions import Arrays, activation_name
from seqnets.ops import GRU, LSTM, Cell, Elman

# Flax has a dense layer for each gate, named "i" or "h" and then these letters.
GATES = {Elman: [""], LSTM: ["i", "f", "g", "o"], GRU: ["r", "z", "n"]}


def from_flax(module: nn.Module, params: Mapping[str, Any]) -> tuple[Cell, Arrays]:
    """`params` are the cell's own: in `nn.RNN`, those under "cell"."""
    cell = _cell(module)
    zeros = np.zeros(cell.hidden, np.float32)

    def joined(side: str, name: str) -> np.ndarray:
        layers = [params[side + gate] for gate in GATES[type(cell)]]
        return np.concatenate([layer.get(name, zeros) for layer in layers], axis=-1)

    weights = {"input": joined("i", "kernel"), "recurrent": joined("h", "kernel")}
    return cell, weights | conventions.join_biases(cell, joined("i", "bias"), joined("h", "bias"))


def to_flax(cell: Cell, params: Mapping[str, Any]) -> tuple[nn.Module, dict[str, Arrays]]:
    """Flax's cell and its params. Its LSTM carries (cell, hidden), the reverse of `LSTMState`."""
    conventions.check_common(cell, "Flax")
    gates = GATES[type(cell)]
    converted: dict[str, Arrays] = {}
    blocks = (
        np.split(np.asarray(params[x]), len(gates), -1) for x in ("input", "recurrent", "bias")
    )
    for gate, from_input, from_state, bias in zip(gates, *blocks, strict=True):
        converted |= {f"i{gate}": {"kernel": from_input}, f"h{gate}": {"kernel": from_state}}
        converted[("h" if isinstance(cell, LSTM) else "i") + gate]["bias"] = bias
    if isinstance(cell, Elman):
        return nn.SimpleCell(cell.hidden, cell.activation), converted
    if isinstance(cell, LSTM):
        return nn.OptimizedLSTMCell(cell.hidden, cell.gate, cell.activation), converted
    converted["hn"]["bias"] = np.asarray(params["candidate_bias"])
    return nn.GRUCell(cell.hidden), converted


def _cell(module: nn.Module) -> Cell:
    if isinstance(module, nn.LSTMCell | nn.OptimizedLSTMCell):
        return LSTM(module.features, module.gate_fn, module.activation_fn, module.activation_fn)
    if isinstance(module, nn.SimpleCell) and not module.residual:
        return Elman(module.features, module.activation_fn)
    if isinstance(module, nn.GRUCell) and (
        (activation_name(module.gate_fn), activation_name(module.activation_fn))
        == ("sigmoid", "tanh")
    ):
        return GRU(module.features)
    raise ValueError(
        "Give an LSTM cell, a SimpleCell that is not residual, or a GRUCell with sigmoid and tanh."
    )
