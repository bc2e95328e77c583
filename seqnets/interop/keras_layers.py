"""Keras 3's `SimpleRNN`, `LSTM` and `GRU`: alone, in `Bidirectional`, or several in a row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqnets.interop import conventions
from seqnets.interop.conventions import Arrays, activation_name, activation_named
from seqnets.ops import GRU, LSTM, Cell, Elman, Stack


def from_keras(layers: Any) -> tuple[Stack, dict[str, Arrays]]:
    """From a built layer, a list of them, or a model that holds only such layers."""
    import keras

    if isinstance(layers, keras.Model):
        layers = [x for x in layers.layers if not isinstance(x, keras.layers.InputLayer)]
    directions = []
    for layer in layers if isinstance(layers, list | tuple) else [layers]:
        both = isinstance(layer, keras.layers.Bidirectional)
        if both and layer.merge_mode != "concat":
            raise ValueError(f"{layer.name} must merge by concat, not by {layer.merge_mode}.")
        directions.append([layer.forward_layer, layer.backward_layer] if both else [layer])
    cells = [{_cell(x, bool(i)) for i, x in enumerate(pair)} for pair in directions]
    if len({len(pair) for pair in directions}) > 1 or any(len(kinds) > 1 for kinds in cells):
        raise ValueError("All layers must run in the same directions, with one cell for both.")
    stack = Stack([kinds.pop() for kinds in cells], bidirectional=len(directions[0]) == 2)
    flat = [layer for pair in directions for layer in pair]
    return stack, {
        part.name: _params(part.cell, layer)
        for part, layer in zip(stack.parts(), flat, strict=True)
    }


def to_keras(stack: Stack, params: Mapping[str, Mapping[str, Any]]) -> Any:
    """A `Sequential` that returns every step's output, with no dropout."""
    import keras

    model = keras.Sequential([keras.Input((None, len(params["layer1"]["input"])))])
    for parts in stack.layers():
        layer = _layer(parts[0].cell)
        model.add(keras.layers.Bidirectional(layer) if stack.bidirectional else layer)
        weights = [x for part in parts for x in _weights(part.cell, params[part.name])]
        model.layers[-1].set_weights(weights)
    return model


def _cell(layer: Any, reverse: bool) -> Cell:
    import keras

    if not isinstance(layer, keras.layers.SimpleRNN | keras.layers.LSTM | keras.layers.GRU):
        raise ValueError(f"Give SimpleRNN, LSTM or GRU layers, not {type(layer).__name__}.")
    if layer.go_backwards != reverse or not layer.built:
        raise ValueError(f"{layer.name} must be built, and go backwards only in Bidirectional.")
    settings = layer.get_config()
    activation = activation_named(str(settings["activation"]))
    if isinstance(layer, keras.layers.SimpleRNN):
        return Elman(layer.units, activation)
    gate = activation_named(str(settings["recurrent_activation"]))
    if isinstance(layer, keras.layers.LSTM):
        return LSTM(layer.units, gate, activation, activation)
    usual = (settings["activation"], settings["recurrent_activation"]) == ("tanh", "sigmoid")
    if not (usual and layer.reset_after):
        raise ValueError(f"{layer.name} needs reset_after=True, tanh and sigmoid.")
    return GRU(layer.units)


def _layer(cell: Cell) -> Any:
    import keras

    conventions.check_common(cell, "Keras")
    if isinstance(cell, Elman):
        activation = activation_name(cell.activation)
        return keras.layers.SimpleRNN(cell.hidden, activation, return_sequences=True)
    if isinstance(cell, LSTM):
        activations = activation_name(cell.activation), activation_name(cell.gate)
        return keras.layers.LSTM(cell.hidden, *activations, return_sequences=True)
    return keras.layers.GRU(cell.hidden, return_sequences=True)


def _params(cell: Cell, layer: Any) -> Arrays:
    kernel, recurrent, *bias = (_reordered(cell, values) for values in layer.get_weights()[:3])
    biases = np.zeros((2, kernel.shape[1]), kernel.dtype)
    if layer.use_bias:
        biases[: bias[0].ndim] = bias[0]  # a GRU has a second row, for the recurrent product
    return {"input": kernel, "recurrent": recurrent, **conventions.join_biases(cell, *biases)}


def _weights(cell: Cell, params: Mapping[str, Any]) -> list[np.ndarray]:
    bias = np.stack(conventions.split_biases(params)) if isinstance(cell, GRU) else params["bias"]
    return [_reordered(cell, np.array(x)) for x in (params["input"], params["recurrent"], bias)]


def _reordered(cell: Cell, values: np.ndarray) -> np.ndarray:
    """Keras puts a GRU's update gate before its reset gate."""
    if not isinstance(cell, GRU):
        return values
    first, second, candidate = np.split(values, 3, axis=-1)
    return np.concatenate([second, first, candidate], axis=-1)
