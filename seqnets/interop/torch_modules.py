"""`torch.nn.RNN`, `LSTM` and `GRU`, with any number of layers, in one direction or both."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seqnets.interop import conventions
from seqnets.interop.conventions import Arrays, activation_name
from seqnets.ops import GRU, LSTM, Cell, Elman, Stack
from seqnets.ops.stacking import Part

MATRICES = {"input": "weight_ih", "recurrent": "weight_hh", "projection": "weight_hr"}


def from_torch(module: Any) -> tuple[Stack, dict[str, Arrays]]:
    """The same function as the module's, on batch-first inputs whatever its `batch_first` is."""
    import torch

    if not isinstance(module, torch.nn.RNNBase):
        raise ValueError(f"Give a torch.nn.RNN, LSTM or GRU, not {type(module).__name__}.")
    cell: Cell = GRU(module.hidden_size)
    if module.mode == "LSTM":
        cell = LSTM(module.hidden_size, projection=module.proj_size or None)
    elif module.mode != "GRU":
        cell = Elman(module.hidden_size, conventions.activation_named(module.nonlinearity))
    stack = Stack([cell] * module.num_layers, module.bidirectional, module.dropout)

    def read(name: str) -> np.ndarray:
        return getattr(module, name).detach().float().cpu().numpy().copy()

    params = {}
    for part, suffix in _suffixes(stack):
        found = {ours: name + suffix for ours, name in MATRICES.items()}
        weights = {ours: read(name).T for ours, name in found.items() if hasattr(module, name)}
        zeros = np.zeros(cell.gates * cell.hidden, np.float32)
        biases = [read(name + suffix) if module.bias else zeros for name in ("bias_ih", "bias_hh")]
        params[part.name] = weights | conventions.join_biases(cell, *biases)
    return stack, params


def to_torch(stack: Stack, params: Mapping[str, Mapping[str, Any]]) -> Any:
    """A module with `batch_first=True`. Of the kinds of dropout, it keeps that between layers."""
    import torch

    kinds = {_kind(cell) for cell in stack.cells}
    if len(kinds) > 1:
        raise ValueError("One PyTorch module needs the same cell and size in every layer.")
    name, options = kinds.pop()
    module = getattr(torch.nn, name)(
        input_size=len(params["layer1"]["input"]),
        num_layers=len(stack.cells),
        bidirectional=stack.bidirectional,
        dropout=stack.dropout if len(stack.cells) > 1 else 0,
        batch_first=True,
        **dict(options),
    )
    arrays = {}
    for part, suffix in _suffixes(stack):
        weights = params[part.name]
        arrays["bias_ih" + suffix], arrays["bias_hh" + suffix] = conventions.split_biases(weights)
        for ours in MATRICES.keys() & weights.keys():
            arrays[MATRICES[ours] + suffix] = np.transpose(weights[ours])
    module.load_state_dict({key: torch.tensor(np.array(x)) for key, x in arrays.items()})
    return module


def _kind(cell: Cell) -> tuple[str, tuple[tuple[str, Any], ...]]:
    conventions.check_common(cell, "PyTorch", projection=True)
    size = ("hidden_size", cell.hidden)
    if isinstance(cell, Elman):
        if (name := activation_name(cell.activation)) not in {"tanh", "relu"}:
            raise ValueError(f"PyTorch's RNN has tanh or relu, not {name}.")
        return "RNN", (size, ("nonlinearity", name))
    if isinstance(cell, LSTM):
        if (activation_name(cell.gate), activation_name(cell.activation)) != ("sigmoid", "tanh"):
            raise ValueError("PyTorch's LSTM has sigmoid gates and tanh, and no other activation.")
        return "LSTM", (size, ("proj_size", cell.projection or 0))
    return "GRU", (size,)


def _suffixes(stack: Stack) -> Iterator[tuple[Part, str]]:
    for number, layer in enumerate(stack.layers()):
        for part in layer:
            yield part, f"_l{number}{'_reverse' * part.reverse}"
