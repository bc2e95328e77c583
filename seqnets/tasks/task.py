"""The contract between a model and the trainer."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import flax.linen as nn
from jax import Array

from seqnets.layers import Mode

Batch = Mapping[str, Any]  # arrays whose first axis is the example
Variables = dict[str, Any]  # "params", and "stats" if the model keeps running statistics


class Mean(NamedTuple):
    """A mean that is not divided yet, so that batches and devices add up exactly."""

    total: Array
    weight: Array


class Outcome(NamedTuple):
    metrics: dict[str, Mean]  # training lowers "loss"
    outputs: dict[str, Array]  # one row for each example, for `decode`
    stats: Any  # the model's new running statistics
    carry: Any  # handed to the next batch, one row for each example


class Task(Protocol):
    """A model together with what it is asked to do."""

    @property
    def model(self) -> nn.Module: ...

    def inputs(self, batch: Batch) -> Array:
        """What the model is called with."""

    def initial_carry(self, rows: int) -> Any:
        """The state that passes from batch to batch, or None."""

    def apply(self, variables: Variables, carry: Any, batch: Batch, mode: Mode) -> Outcome:
        """A pure function. Rows with a zero in `mode.weights` must count for nothing."""

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        """One record for each example, with "prediction" and perhaps "probability"."""

    def inherit(self, fresh: Variables, source: Any, trained: Variables) -> Variables:
        """Fits the weights `trained` for the task `source` to this task's targets."""
