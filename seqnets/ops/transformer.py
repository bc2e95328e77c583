"""Transformer blocks, for whole sequences or step by step."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from seqnets.ops.attention import Attention, attention_mask, linear, linear_maps, sinusoids
from seqnets.ops.cells import Params
from seqnets.ops.dropout import keep_mask
from seqnets.ops.masking import choose
from seqnets.ops.segments import positions
from seqnets.ops.unrolling import step_mask

Positions = Literal["rotary", "sinusoidal", "none"]
Cache = dict[str, Any]  # each layer's latest keys and values, and the number of steps "seen"


class Memory(NamedTuple):
    """What cross-attention reads. It may have one row for several rows of inputs in a run."""

    remembered: Any  # keys and values
    segments: Array


class Transformed(NamedTuple):
    outputs: Array  # [batch, time, features]; zeros at padding
    weights: dict[str, Array]  # of attention: "layer1", "layer1_cross", "layer2", ...
    state: Cache | None


@dataclasses.dataclass(frozen=True)
class Transformer:
    """Blocks of x + attention(norm(x)), with `cross` the same on a memory, and x + MLP(norm(x)).

    A last norm follows. This is PyTorch's layout with `norm_first=True`. Dropout acts on what each
    part adds, and only when a call is given `keys`.
    """

    features: int
    layers: int = 1
    heads: int = 4
    inner: int | None = None  # the MLP's units; by default four times the features
    causal: bool = False
    cross: bool = False
    positions: Positions = "rotary"
    span: int | None = None  # if causal: the earlier steps that a step sees, and the cache keeps
    dropout: float = 0.0

    @property
    def own(self) -> Attention:
        return Attention(self.features, self.heads, rotary=self.positions == "rotary")

    @property
    def other(self) -> Attention:
        return Attention(self.features, self.heads)

    @property
    def names(self) -> list[str]:
        return [f"layer{number + 1}" for number in range(self.layers)]

    def init(self, key: Array) -> dict[str, Any]:
        blocks = jax.vmap(self._init_block)(jax.random.split(key, self.layers))
        layers = {n: jax.tree.map(lambda x, i=i: x[i], blocks) for i, n in enumerate(self.names)}
        return layers | {"last": self._init_norm()}

    def initial_state(self, batch: int) -> Cache:
        """An empty cache."""
        if not (self.causal and self.span):
            raise ValueError("Only a causal Transformer with a span can go on from a cache.")
        empty = jnp.zeros((batch, self.heads, self.span, self.features // self.heads))
        return dict.fromkeys(self.names, (empty, empty)) | {"seen": jnp.zeros(batch, jnp.int32)}

    def remember(self, params: Mapping[str, Any], values: Array, segments: Array) -> Memory:
        values = choose(segments > 0, values, 0)
        found = {name: self.other.remember(params[name]["cross"], values) for name in self.names}
        return Memory(found, segments)

    def __call__(
        self,
        params: Mapping[str, Any],
        inputs: Array,
        state: Cache | None = None,
        *,
        lengths: Array | None = None,
        segments: Array | None = None,
        memory: Memory | None = None,
        keys: Array | None = None,
    ) -> Transformed:
        """Takes `lengths` [batch] or the `segments` of packed rows. With a `state`, the inputs go
        on from it, and the result's state has them too. `keys` holds a random key for each row.
        """
        if segments is not None and (state or lengths is not None):
            raise ValueError("Packed rows take neither lengths nor a cache.")
        if self.cross != (memory is not None):
            raise ValueError(
                "A Transformer takes a memory if it has cross-attention, and only then."
            )
        if segments is None:
            real = step_mask(inputs.shape, lengths, None)
            segments = jnp.ones(inputs.shape[:2], bool) if real is None else real
        values, mask = choose(segments > 0, inputs, 0), self._mask(segments, state)
        if self.positions == "sinusoidal":
            before = state["seen"][:, None] if state else 0
            values += sinusoids(before + positions(segments), self.features)
        scales, weights, after = iter(self._dropout_scales(keys, values.shape)), {}, {}
        added = (segments > 0).sum(1, dtype=jnp.int32)
        for name in self.names:
            block = params[name]
            normed = layer_norm(block["self"], values)
            remembered: Any = self.own.remember(block["self"], normed)
            if state:
                remembered = jax.tree.map(lambda *x: jnp.concatenate(x, 2), state[name], remembered)
                after[name] = tuple(self._latest(x, lengths) for x in remembered)
            change, weights[name] = self.own.read(block["self"], normed, remembered, mask)
            values += change * next(scales)
            if memory:
                rows = len(memory.segments)
                normed = layer_norm(block["cross"], values).reshape(rows, -1, self.features)
                visible = attention_mask(segments.reshape(rows, -1), memory.segments)
                change, weights[f"{name}_cross"] = self.other.read(
                    block["cross"], normed, memory.remembered[name], visible
                )
                values += change.reshape(values.shape) * next(scales)
            inner = jax.nn.relu(linear(block["mlp"], "expand", layer_norm(block["mlp"], values)))
            values += linear(block["mlp"], "contract", inner) * next(scales)
        outputs = choose(segments > 0, layer_norm(params["last"], values), 0)
        return Transformed(outputs, weights, state and after | {"seen": state["seen"] + added})

    def _mask(self, segments: Array, state: Cache | None) -> Array:
        if not (self.causal and self.span):
            return attention_mask(segments, causal=self.causal)
        seen, time = segments, segments.shape[1]
        if state:
            filled = jnp.arange(self.span, 0, -1)[None] <= state["seen"][:, None]
            seen = jnp.concatenate([filled, segments], axis=1)
        back = np.arange(-time, 0)[None, :, None] - np.arange(-seen.shape[1], 0)
        return attention_mask(segments, seen) & (back >= 0) & (back <= self.span)

    def _latest(self, joined: Array, lengths: Array | None) -> Array:
        """The last `span` real steps of the cache and the new steps together."""
        span = self.span or 0
        if lengths is None:
            return joined[:, :, -span:]
        return jax.vmap(lambda row, at: lax.dynamic_slice_in_dim(row, at, span, 1))(joined, lengths)

    def _dropout_scales(self, keys: Array | None, shape: tuple[int, ...]) -> list[Any]:
        places = self.layers * (2 + self.cross)
        if keys is None or not self.dropout:
            return [1] * places
        kept = keep_mask(keys, self.dropout, (places, *shape[1:]))
        return [kept[:, place] / (1 - self.dropout) for place in range(places)]

    def _init_block(self, key: Array) -> dict[str, Params]:
        own, other, up, down = jax.random.split(key, 4)
        inner = self.inner or 4 * self.features
        mlp = linear_maps(up, {"expand": self.features}, inner)
        parts = {
            "self": self.own.init(own),
            **({"cross": self.other.init(other)} if self.cross else {}),
            "mlp": mlp | linear_maps(down, {"contract": inner}, self.features),
        }
        return {name: part | self._init_norm() for name, part in parts.items()}

    def _init_norm(self) -> Params:
        return {"norm": jnp.ones(self.features), "norm_bias": jnp.zeros(self.features)}


def layer_norm(params: Params, values: Array) -> Array:
    centred = values - values.mean(-1, keepdims=True)
    normed = centred * lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)
    return normed * params["norm"][None, None] + params["norm_bias"][None, None]
