"""The contract between a model and the trainer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import flax.linen as nn
import jax.numpy as jnp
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
    """A model together with what it is asked to do. A subclass needs only `model` and `apply`."""

    if TYPE_CHECKING:  # at run time, a property would keep a dataclass from setting the field

        @property
        def model(self) -> nn.Module: ...

    def apply(self, variables: Variables, carry: Any, batch: Batch, mode: Mode) -> Outcome:
        """A pure function. Rows with a zero in `mode.weights` must count for nothing."""

    def inputs(self, batch: Batch) -> Array:
        """What the model is called with."""
        return batch["inputs"]

    def initial_carry(self, rows: int) -> Any:
        """The state that passes from batch to batch. If there is one, examples come in order."""
        return None

    def scores(self, sums: Mapping[str, Mean]) -> dict[str, Any]:
        """A whole set's scores, from its metrics added up."""
        return {name: float(total / weight) for name, (total, weight) in sums.items()}

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        """One record for each example, with "prediction" and perhaps "probability"."""
        return [{"prediction": row.tolist()} for row in outputs["prediction"]]

    def inherit(self, fresh: Variables, source: Any, trained: Variables) -> Variables:
        """Fits the weights `trained` for the task `source` to this task's targets."""
        return trained


def example_means(scores: Mapping[str, Array], mode: Mode) -> dict[str, Mean]:
    """Metrics from one score for each example."""
    weights = jnp.ones(len(scores["loss"])) if mode.weights is None else mode.weights
    return {name: Mean((weights * x).sum(), weights.sum()) for name, x in scores.items()}
