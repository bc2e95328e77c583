"""Recurrent cells: small immutable values that say what one time step does.

Every cell sees two products, which `unroll` computes for it in the quickest way:

    drive = x @ params["input"] + params["bias"]     for all time steps at once, before the loop
    echo  = feedback(state) @ params["recurrent"]    inside the loop

`update` turns their total into the next state, for one example. Gates lie side by side, in
PyTorch's order.
"""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from seqnets.ops.products import affine

Params = dict[str, Array]
Activation = Callable[[Array], Array]


class Step(NamedTuple):
    state: Any  # any tree of arrays
    output: Array
    signals: Mapping[str, Array] | None = None  # gates and the like, for `trace`


class LSTMState(NamedTuple):
    hidden: Array
    cell: Array


def sigmoid(values: Array) -> Array:
    """The logistic function by way of tanh, which a CPU computes with no exponential."""
    return 0.5 * jnp.tanh(0.5 * values) + 0.5


@dataclasses.dataclass(frozen=True)
class Cell(abc.ABC):
    """A subclass is a frozen dataclass with `update`, and `gates` if it has several blocks."""

    hidden: int
    gates: ClassVar[int] = 1

    @abc.abstractmethod
    def update(self, params: Params, state: Any, total: Array) -> Step:
        """One step for one example. `total` is [gates × hidden]."""

    def combine(self, drive: Array, echo: Array) -> Array:
        """What `update` gets of the two products. It must be linear in them."""
        return drive + echo

    @property
    def outputs(self) -> int:
        """The size of the output, and of the feedback."""
        return self.hidden

    def blank_state(self) -> Any:
        """One example's state before its first step."""
        return jnp.zeros(self.outputs, jnp.float32)

    def feedback(self, state: Any) -> Array:
        """The part of the state that meets the recurrent matrix."""
        return state

    def init(self, key: Array, inputs: int) -> Params:
        """Glorot's input weights, and an orthogonal recurrent block for each gate."""
        for_input, for_recurrent = jax.random.split(key)
        blocks = jax.vmap(
            lambda key: jax.nn.initializers.orthogonal()(key, (self.outputs, self.hidden)), 0, 1
        )(jax.random.split(for_recurrent, self.gates))
        return {
            "input": _glorot(for_input, inputs, self.gates * self.hidden),
            "recurrent": blocks.reshape(self.outputs, -1),
            "bias": jnp.zeros(self.gates * self.hidden),
        }

    def initial_state(self, batch: int) -> Any:
        return jax.tree.map(lambda blank: lax.broadcast(blank, (batch,)), self.blank_state())

    def project(self, params: Params, inputs: Array) -> Array:
        """The drive, for inputs [..., features]."""
        return affine(inputs, params["input"], params["bias"])

    def step(self, params: Params, state: Any, inputs: Array) -> Step:
        """One time step for a batch of inputs [batch, features]."""

        def one(state: Any, drive: Array) -> Step:
            echo = self.feedback(state) @ params["recurrent"]
            return self.update(params, state, self.combine(drive, echo))

        return jax.vmap(one)(state, self.project(params, inputs))


@dataclasses.dataclass(frozen=True)
class Elman(Cell):
    """h′ = tanh(x Wxh + h Whh + b)"""

    activation: Activation = jnp.tanh
    gain: float = 1.0  # the starting Whh stretches every vector by this much

    def init(self, key: Array, inputs: int) -> Params:
        params = super().init(key, inputs)
        return params | {"recurrent": self.gain * params["recurrent"]}

    def update(self, params: Params, state: Array, total: Array) -> Step:
        hidden = self.activation(total)
        return Step(hidden, hidden, {"hidden": hidden})


@dataclasses.dataclass(frozen=True)
class Jordan(Cell):
    """h = tanh(x Wxh + y Wyh + b) and y′ = f(h Why + c): the output is fed back, not h.

    With `classes`, the cell emits logits for a loss to supervise, and feeds back their softmax.
    Without, y′ is a learned projection with f = tanh, for lower layers and large vocabularies.
    """

    classes: int | None = None
    activation: Activation = jnp.tanh

    @property
    def outputs(self) -> int:
        return self.classes or self.hidden

    def init(self, key: Array, inputs: int) -> Params:
        key, for_readout = jax.random.split(key)
        readout = _glorot(for_readout, self.hidden, self.outputs)
        return super().init(key, inputs) | {
            "readout": readout,
            "readout_bias": jnp.zeros(self.outputs),
        }

    def update(self, params: Params, state: Array, total: Array) -> Step:
        hidden = self.activation(total)
        logits = hidden @ params["readout"] + params["readout_bias"]
        fed_back = jax.nn.softmax(logits) if self.classes else jnp.tanh(logits)
        signals = {"hidden": hidden, "feedback": fed_back}
        return Step(fed_back, logits if self.classes else fed_back, signals)


@dataclasses.dataclass(frozen=True)
class LSTM(Cell):
    """c′ = c·f(z_f) + g(z)·f(z_i) and h′ = h(c′)·f(z_o), with blocks in the order i, f, z, o.

    f is `gate`, g is `candidate` and h is `activation`. With `peepholes` the gates also see the
    cell (Gers et al. 2002), and with `projection` h′ is mapped to that many values.
    `forget_bias` and `span` set only the starting biases.
    """

    gate: Activation = sigmoid
    candidate: Activation = jnp.tanh
    activation: Activation = jnp.tanh
    forget_bias: float = 1.0
    span: int | None = None  # start with memories of 1 to this many steps, not `forget_bias`
    peepholes: bool = False
    projection: int | None = None
    gates: ClassVar[int] = 4

    @property
    def outputs(self) -> int:
        return self.projection or self.hidden

    def blank_state(self) -> LSTMState:
        return LSTMState(super().blank_state(), jnp.zeros(self.hidden, jnp.float32))

    def feedback(self, state: LSTMState) -> Array:
        return state.hidden

    def init(self, key: Array, inputs: int) -> Params:
        key, for_span, for_projection = jax.random.split(key, 3)
        params, zeros = super().init(key, inputs), jnp.zeros(self.hidden)
        keep = _chrono(for_span, self.hidden, self.span) if self.span else zeros + self.forget_bias
        params["bias"] = jnp.concatenate([-keep if self.span else zeros, keep, zeros, zeros])
        if self.peepholes:
            params["peepholes"] = jnp.zeros((3, self.hidden))
        if self.projection:
            params["projection"] = _glorot(for_projection, self.hidden, self.projection)
        return params

    def update(self, params: Params, state: LSTMState, total: Array) -> Step:
        z_i, z_f, z, z_o = jnp.split(total, 4)
        # One call for all gates. XLA would fuse separate ones and then fail to vectorise them.
        write, keep, _, show = jnp.split(self.gate(total), 4)
        if self.peepholes:
            write = self.gate(z_i + params["peepholes"][0] * state.cell)
            keep = self.gate(z_f + params["peepholes"][1] * state.cell)
        candidate = self.candidate(z)
        cell = state.cell * keep + candidate * write
        if self.peepholes:
            show = self.gate(z_o + params["peepholes"][2] * cell)
        hidden = self.activation(cell) * show
        if self.projection:
            hidden = hidden @ params["projection"]
        gates = {"input_gate": write, "forget_gate": keep, "output_gate": show}
        signals = gates | {"candidate": candidate, "cell": cell, "hidden": hidden}
        return Step(LSTMState(hidden, cell), hidden, signals)


@dataclasses.dataclass(frozen=True)
class GRU(Cell):
    """n = tanh(x Wxn + b + r·(h Whn + b′)) and h′ = z·h + (1 − z)·n, in the order r, z, n.

    The reset gate r acts after the product, as in PyTorch, so one product serves all three blocks.
    """

    span: int | None = None  # start with memories of 1 to this many steps
    gates: ClassVar[int] = 3

    def init(self, key: Array, inputs: int) -> Params:
        key, for_span = jax.random.split(key)
        params, zeros = super().init(key, inputs), jnp.zeros(self.hidden)
        keep = _chrono(for_span, self.hidden, self.span) if self.span else zeros
        return params | {"bias": jnp.concatenate([zeros, keep, zeros]), "candidate_bias": zeros}

    def combine(self, drive: Array, echo: Array) -> Array:
        (x_gates, x_n), (h_gates, h_n) = (jnp.split(x, [2 * self.hidden]) for x in (drive, echo))
        return jnp.concatenate([x_gates + h_gates, x_n, h_n])

    def update(self, params: Params, state: Array, total: Array) -> Step:
        z_gates, x_n, h_n = jnp.split(total, [2 * self.hidden, 3 * self.hidden])
        reset, keep = jnp.split(sigmoid(z_gates), 2)
        candidate = jnp.tanh(x_n + reset * (h_n + params["candidate_bias"]))
        hidden = candidate + keep * (state - candidate)
        gates = {"reset_gate": reset, "update_gate": keep}
        return Step(hidden, hidden, gates | {"candidate": candidate, "hidden": hidden})


def _glorot(key: Array, inputs: int, outputs: int) -> Array:
    return jax.nn.initializers.glorot_uniform()(key, (inputs, outputs))


def _chrono(key: Array, units: int, span: int) -> Array:
    """A gate with bias log t keeps its memory for about t steps (Tallec and Ollivier 2018)."""
    return jnp.log(jax.random.uniform(key, (units,), minval=1, maxval=max(span - 1, 1)))
