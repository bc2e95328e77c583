"""Predicting each token of a text from those before it."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array

from seqnets.layers import Mode
from seqnets.ops.masking import choose
from seqnets.ops.stacking import States
from seqnets.tasks.task import Batch, Mean, Outcome, Task, Variables

RESTART_RATE = 0.02  # of training windows begin with a blank state, as a prompt does


@dataclasses.dataclass(frozen=True)
class NextToken(Task):
    """Truncated backpropagation: the state passes from window to window, the gradient does not.

    A batch's "tokens" are [batch, window + 1], with negative ids past the end of the text.
    """

    model: nn.Module
    tokens: Sequence[str]

    def inputs(self, batch: Batch) -> Array:
        return jnp.maximum(batch["tokens"][:, :-1], 0)

    def initial_carry(self, rows: int) -> States:
        shapes = jax.eval_shape(lambda: self.model.stack.initial_state(rows))
        return jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), shapes)

    def apply(self, variables: Variables, carry: States, batch: Batch, mode: Mode) -> Outcome:
        if mode.training:
            goes_on = jax.vmap(jax.random.uniform)(mode.keys_for("restart")) > RESTART_RATE
            carry = jax.tree.map(lambda state: choose(goes_on, state, 0), carry)
        (logits, carry), _ = self.model.apply(
            variables, self.inputs(batch), mode, carry, mutable="stats"
        )
        targets = batch["tokens"][:, 1:]
        weights = (targets >= 0) * (1.0 if mode.weights is None else mode.weights[:, None])
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.maximum(targets, 0))
        return Outcome({"loss": Mean((weights * losses).sum(), weights.sum())}, {}, {}, carry)

    def scores(self, sums: Mapping[str, Mean]) -> dict[str, Any]:
        total, tokens = map(float, sums["loss"])
        loss = total / tokens
        return {"examples": round(tokens), "loss": loss, "perplexity": math.exp(min(loss, 700))}

    def inherit(self, fresh: Variables, source: "NextToken", trained: Variables) -> Variables:
        """Tokens that both vocabularies know keep their weights; new ones start afresh."""
        known = {token: index for index, token in enumerate(source.tokens)}
        new = [index for index, token in enumerate(self.tokens) if token in known]
        old = [known[self.tokens[index]] for index in new]
        ours, theirs = (flatten_dict(side["params"], sep="/") for side in (fresh, trained))
        for name, axis in self._token_axes().items():
            if name in ours and name in theirs:
                rows, learned = (np.array(side[name]).swapaxes(0, axis) for side in (ours, theirs))
                # If the other axes differ, the trainer names the parameter.
                if rows.shape[1:] == learned.shape[1:] and len(learned) == len(known):
                    rows[new] = learned[old]
                    theirs[name] = rows.swapaxes(0, axis)
        return {**trained, "params": unflatten_dict(theirs, sep="/")}

    def _token_axes(self) -> dict[str, int]:
        """The axis of each parameter that runs over the vocabulary."""
        axes = {"embedding/table": 0, "head/kernel": 1, "head/bias": 0}
        name, top, *_ = self.model.stack.parts()[-1]
        if getattr(top, "classes", None):
            own = {"readout": 1, "readout_bias": 0, "recurrent": 0}
            axes |= {f"rnn/{name}/{parameter}": axis for parameter, axis in own.items()}
        return axes
