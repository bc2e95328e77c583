"""A recurrent layer."""

import flax.linen as nn
from jax import Array

from seqnets.layers.mode import INFERENCE, Mode
from seqnets.ops.stacking import Encoded, Stack, States
from seqnets.ops.unrolling import Lookup


class RNN(nn.Module):
    """Owns a `Stack`'s parameters, in the tree that `Stack.init` gives.

    Applying a model with `mutable="traces"` also returns the gates and states of every step.
    """

    stack: Stack

    @nn.compact
    def __call__(
        self,
        inputs: Array | Lookup,
        mode: Mode = INFERENCE,
        state: States | None = None,
        **options: Array | None,
    ) -> Encoded:
        """Takes `lengths`, `mask` and `resets`, as `ops.unroll` does."""
        stack = self.stack
        params = {
            part.name: self.param(part.name, part.cell.init, part.inputs)
            for part in stack.parts(inputs.shape[-1])
        }
        if self.is_mutable_collection("traces") and not self.is_initializing():
            for name, signals in stack.trace(params, inputs, state, **options).items():
                self.put_variable("traces", name, signals)
        drops = mode.training and (stack.dropout or stack.recurrent_dropout)
        keys = mode.keys_for("/".join(self.path) or "RNN") if drops else None
        return stack(params, inputs, state, keys=keys, **options)

    def step(self, state: States, inputs: Array) -> tuple[States, Array]:
        """One time step [batch, features], for streaming."""
        return self.stack.step(self.variables["params"], state, inputs)
