"""One label for each example."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from jax import Array

from seqnets.layers import Mode
from seqnets.tasks.task import Batch, NamedAxis, Outcome, Task, Variables, dense_axes, example_means


@dataclasses.dataclass(frozen=True)
class Classification(Task):
    """Cross-entropy and accuracy on batches of "inputs" and "labels"."""

    model: nn.Module
    labels: Sequence[str]
    input_scale: float = 1.0  # lets pixels stay bytes until they reach the device
    augment: Callable[[Array, Array], Array] | None = None  # (key, one input) -> a changed input
    label_smoothing: float = 0.0
    # Each channel's mean and spread.
    standard: tuple[Sequence[float], Sequence[float]] | None = None

    def inputs(self, batch: Batch) -> Array:
        values = batch["inputs"] * np.float32(self.input_scale)
        if self.standard is None:
            return values
        mean, spread = (np.array(x, np.float32, ndmin=values.ndim) for x in self.standard)
        return (values - mean) / spread

    def apply(self, variables: Variables, carry: None, batch: Batch, mode: Mode) -> Outcome:
        inputs, labels = self.inputs(batch), batch["labels"]
        if mode.training and self.augment:
            inputs = jax.vmap(self.augment)(mode.keys_for("augment"), inputs)
        logits, changed = self.model.apply(variables, inputs, mode, mutable="stats")
        targets = optax.smooth_labels(
            jax.nn.one_hot(labels, len(self.labels)), self.label_smoothing
        )
        scores = {
            "loss": optax.softmax_cross_entropy(logits, targets),
            "accuracy": logits.argmax(-1) == labels,
        }
        return Outcome(
            metrics=example_means(scores, mode, batch.get("present")),
            outputs={"probabilities": jax.nn.softmax(logits)},
            stats=changed.get("stats", {}),
            carry=None,
        )

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        return [
            {"prediction": self.labels[row.argmax()], "probability": round(float(row.max()), 6)}
            for row in outputs["probabilities"]
        ]

    def named_axes(self) -> list[NamedAxis]:
        return dense_axes("head", self.labels)


def confusion_matrix(labels: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Counts with the true class down and the predicted one across."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, -1)
