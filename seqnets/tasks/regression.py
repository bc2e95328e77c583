"""One number for each example."""

import dataclasses

import flax.linen as nn
import jax.numpy as jnp

from seqnets.layers import Mode
from seqnets.tasks.task import Batch, Outcome, Task, Variables, example_means


@dataclasses.dataclass(frozen=True)
class Regression(Task):
    """The mean squared error, on batches of "inputs" and "targets". The model gives [batch, 1]."""

    model: nn.Module

    def apply(self, variables: Variables, carry: None, batch: Batch, mode: Mode) -> Outcome:
        values, changed = self.model.apply(variables, self.inputs(batch), mode, mutable="stats")
        errors = jnp.square(values[:, 0] - batch["targets"])
        metrics = example_means({"loss": errors}, mode)
        return Outcome(metrics, {"prediction": values[:, 0]}, changed.get("stats", {}), None)
