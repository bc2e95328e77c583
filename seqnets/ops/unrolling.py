"""One cell, run over a batch of sequences in one direction."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets.ops.cells import Cell, Params
from seqnets.ops.masking import choose
from seqnets.ops.recurrence import Flags, Loop


class Lookup(NamedTuple):
    """The inputs `table[ids]`. A small table is projected instead of the tokens."""

    table: Array  # [entries, features]
    ids: Array  # [batch, time]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.ids.shape, self.table.shape[1])


class Unrolled(NamedTuple):
    outputs: Array  # [batch, time, outputs]
    state: Any


def unroll(
    cell: Cell,
    params: Params,
    inputs: Array | Lookup,
    state: Any = None,
    *,
    lengths: Array | None = None,
    mask: Array | None = None,
    resets: Array | None = None,
    reverse: bool = False,
    kept: Array | None = None,
    remat: int | None = None,
) -> Unrolled:
    """Every step's output and the final state, for inputs [batch, time, features].

    Steps past `lengths` [batch], or false in `mask` [batch, time], hold the state and emit zeros,
    whatever their inputs are. `resets` [batch, time] is true where a new sequence begins in a
    packed row. `reverse` reads from the end; outputs stay in the inputs' order. `kept`
    [batch, outputs] is false for feedback units to drop at every step. With `remat`, the gradient
    stores that many steps at a time and computes the others again.
    """
    loop = Loop(cell, reverse)
    state, flags = _start(loop, params, inputs.shape, state, lengths, mask, resets)
    steps, drive = _time_major(cell, params, inputs, flags.real)

    def run(state: Any, piece: tuple[Array, Flags]) -> tuple[Any, Array]:
        return loop.run(params, state, drive(piece[0]), piece[1], kept)

    if remat is None or remat >= len(steps):
        state, outputs = run(state, (steps, flags))
    else:
        pieces = _pieces(steps, flags, remat)
        state, outputs = lax.scan(
            jax.checkpoint(run, prevent_cse=False), state, pieces, reverse=reverse
        )
        outputs = lax.collapse(outputs, 0, 2)[: len(steps)]
    return Unrolled(outputs.swapaxes(0, 1), state)


def trace(
    cell: Cell,
    params: Params,
    inputs: Array | Lookup,
    state: Any = None,
    *,
    lengths: Array | None = None,
    mask: Array | None = None,
    resets: Array | None = None,
    reverse: bool = False,
) -> dict[str, Array]:
    """The cell's gates and states, and `unroll`'s "output", each as [batch, time, units]."""
    loop = Loop(cell, reverse)
    state, flags = _start(loop, params, inputs.shape, state, lengths, mask, resets)
    steps, drive = _time_major(cell, params, inputs, flags.real)
    _, (_, _, step) = loop.record(params["recurrent"], params, state, drive(steps), flags, None)
    signals = {**(step.signals or {}), "output": step.output}
    return {name: values.swapaxes(0, 1) for name, values in signals.items()}


def step_mask(shape: tuple[int, ...], lengths: Array | None, mask: Array | None) -> Array | None:
    """True for the real steps of inputs of this shape, or None if all are real."""
    if len(shape) != 3:
        raise ValueError(f"Inputs must be [batch, time, features], not {list(shape)}.")
    mask = None if mask is None else _shaped("mask", mask, shape[:2]).astype(bool)
    if lengths is None:
        return mask
    _check_range("Lengths", lengths, shape[1])
    within = jnp.arange(shape[1])[None] < _shaped("lengths", lengths, shape[:1])[:, None]
    return within if mask is None else within & mask


def _start(
    loop: Loop,
    params: Params,
    shape: tuple[int, ...],
    state: Any,
    lengths: Any,
    mask: Any,
    resets: Any,
) -> tuple[Any, Flags]:
    real = step_mask(shape, lengths, mask)
    if shape[2] != len(params["input"]):
        raise ValueError(f"These weights take {len(params['input'])} features, not {shape[2]}.")
    blank = loop.cell.initial_state(shape[0])
    state = jax.tree.map(
        lambda like, given: _shaped("state", given, like.shape).astype(params["recurrent"].dtype),
        blank,
        blank if state is None else state,
    )
    real = None if real is None else real.T
    if resets is None or shape[1] == 0:
        return state, Flags(real, None)
    begins = _shaped("resets", resets, shape[:2]).astype(bool).T
    # A reset with no real step left to read would only wipe the final state.
    steps = jnp.ones(begins.shape, jnp.int32) if real is None else real.astype(jnp.int32)
    before = jnp.cumsum(steps, 0) - steps
    if loop.reverse:
        return state, Flags(real, begins & (before > 0))
    begins &= before < steps.sum(0, keepdims=True)
    return loop.wiped(state, begins[0]), Flags(real, jnp.pad(begins[1:], ((0, 1), (0, 0))))


def _time_major(
    cell: Cell, params: Params, inputs: Array | Lookup, real: Array | None
) -> tuple[Array, Callable[[Array], Array]]:
    """The inputs with their padding cleared, and the function that turns them into drives."""
    project = functools.partial(cell.project, params)
    if not isinstance(inputs, Lookup):
        steps = jnp.asarray(inputs, params["recurrent"].dtype).swapaxes(0, 1)
        return choose(real, steps, 0), project
    table, ids = jnp.asarray(inputs.table), choose(real, jnp.asarray(inputs.ids).T, 0)
    _check_range("Ids", ids, len(table) - 1)
    if len(table) < ids.size:
        return ids, project(table).__getitem__
    return ids, lambda ids: project(table[ids])


def _pieces(steps: Array, flags: Flags, size: int) -> tuple[Array, Flags]:
    """Cuts time into [pieces, size], with masked steps to fill the last piece."""
    if size < 1:
        raise ValueError(f"remat must be a number of steps, not {size}.")
    spare = -len(steps) % size
    if spare and flags.real is None:
        flags = flags._replace(real=jnp.ones(steps.shape[:2], bool))

    def cut(values: Array) -> Array:
        filled = jnp.pad(values, [(0, spare)] + [(0, 0)] * (values.ndim - 1))
        return filled.reshape(-1, size, *values.shape[1:])

    return jax.tree.map(cut, (steps, flags))


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    if np.shape(values) != shape:
        raise ValueError(f"The {name} must be {list(shape)}, not {list(np.shape(values))}.")
    return jnp.asarray(values)


def _check_range(name: str, values: Any, most: int) -> None:
    """JAX would clamp a wrong index in silence. Under `jit`, the values cannot be seen."""
    if not isinstance(values, jax.core.Tracer):
        known = np.asarray(values)
        if (wrong := known[(known < 0) | (known > most)]).size:
            raise ValueError(f"{name} must be from 0 to {most}, not {wrong[0]}.")
