"""Layers of cells, in one direction or both."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from seqnets.ops.cells import Cell, Params
from seqnets.ops.dropout import dropout, fold_keys, keep_mask
from seqnets.ops.unrolling import Lookup, step_mask, trace, unroll

States = dict[str, Any]


class Part(NamedTuple):
    """One direction of one layer. Parameters, states and traces are kept under its name."""

    name: str  # "layer1", "layer1_reverse", "layer2", ...
    cell: Cell
    reverse: bool
    inputs: int  # how many features it reads


class Encoded(NamedTuple):
    outputs: Array  # [batch, time, features]: forward, then backward; zeros at masked steps
    last: Array  # [batch, features]: forward at the last real step, backward at the first
    state: States


@dataclasses.dataclass(frozen=True)
class Stack:
    """One layer for each cell. Dropout acts only when a call is given `keys`.

    `dropout` is between layers; `variational` draws it once for a whole sequence.
    `recurrent_dropout` is on the feedback, and always variational (Gal and Ghahramani 2016).
    """

    cells: Sequence[Cell]
    bidirectional: bool = False
    dropout: float = 0.0
    variational: bool = False
    recurrent_dropout: float = 0.0
    remat: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", tuple(self.cells))  # hashable, for jit
        if not self.cells or not (0 <= self.dropout < 1 and 0 <= self.recurrent_dropout < 1):
            raise ValueError("A stack needs at least one cell, and dropout from 0 to below 1.")

    def layers(self, inputs: int = 0) -> Iterator[list[Part]]:
        for number, cell in enumerate(self.cells, 1):
            parts = [Part(f"layer{number}", cell, False, inputs)]
            if self.bidirectional:
                parts.append(Part(f"layer{number}_reverse", cell, True, inputs))
            inputs = cell.outputs * len(parts)
            yield parts

    def parts(self, inputs: int = 0) -> list[Part]:
        return [part for layer in self.layers(inputs) for part in layer]

    def init(self, key: Array, inputs: int) -> dict[str, Params]:
        return {
            part.name: part.cell.init(jax.random.fold_in(key, index), part.inputs)
            for index, part in enumerate(self.parts(inputs))
        }

    def initial_state(self, batch: int) -> States:
        return {part.name: part.cell.initial_state(batch) for part in self.parts()}

    def __call__(
        self,
        params: Mapping[str, Params],
        inputs: Array | Lookup,
        state: States | None = None,
        *,
        lengths: Array | None = None,
        mask: Array | None = None,
        resets: Array | None = None,
        keys: Array | None = None,
    ) -> Encoded:
        """See `unroll`. `keys` holds one random key for each example."""
        real, final = step_mask(inputs.shape, lengths, mask), {}
        options: dict[str, Any] = dict(mask=real, resets=resets, remat=self.remat)
        for number, layer in enumerate(self.layers()):
            outputs = []
            for name, cell, reverse, _ in layer:
                weights, kept = params[name], None
                if keys is not None and (rate := self.recurrent_dropout):
                    kept = keep_mask(fold_keys(keys, 3 * number + reverse), rate, (cell.outputs,))
                    weights = {**weights, "recurrent": weights["recurrent"] / (1 - rate)}
                start = state and state[name]
                output, final[name] = unroll(
                    cell, weights, inputs, start, reverse=reverse, kept=kept, **options
                )
                outputs.append(output)
            inputs = joined = jnp.concatenate(outputs, axis=2)
            if keys is not None and self.dropout and number + 1 < len(self.cells):
                between = fold_keys(keys, 3 * number + 2)
                inputs = dropout(between, joined, self.dropout, self.variational)
        last = [_last(x, real, part.reverse) for x, part in zip(outputs, layer, strict=True)]
        return Encoded(joined, jnp.concatenate(last, axis=1), final)

    def step(
        self, params: Mapping[str, Params], state: States, inputs: Array
    ) -> tuple[States, Array]:
        """The next state and the output for one time step [batch, features], as it arrives."""
        if self.bidirectional:
            raise ValueError("A bidirectional stack needs the whole sequence; it cannot stream.")
        state = dict(state)
        for name, cell, _, _ in self.parts():
            state[name], inputs, _ = cell.step(params[name], state[name], inputs)
        return state, inputs

    def trace(
        self,
        params: Mapping[str, Params],
        inputs: Array | Lookup,
        state: States | None = None,
        **options: Array | None,
    ) -> dict[str, dict[str, Array]]:
        """Each part's gates and states at every step. Takes `lengths`, `mask` and `resets`."""
        traces = {}
        for layer in self.layers():
            for name, cell, reverse, _ in layer:
                start = state and state[name]
                traces[name] = trace(cell, params[name], inputs, start, reverse=reverse, **options)
            inputs = jnp.concatenate([traces[part.name]["output"] for part in layer], axis=2)
        return traces


def _last(outputs: Array, real: Array | None, reverse: bool) -> Array:
    """The output of the last step read. With no real step, that is a masked step's zeros."""
    batch, time, features = outputs.shape
    if time == 0:
        return jnp.zeros((batch, features), outputs.dtype)
    if real is None:
        return outputs[:, 0 if reverse else -1]
    place = real.argmax(1) if reverse else time - 1 - real[:, ::-1].argmax(1)
    return outputs[jnp.arange(batch), place]
