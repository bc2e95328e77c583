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
from seqnets.tasks.task import Batch, Outcome, Task, Variables, example_means


@dataclasses.dataclass(frozen=True)
class Classification(Task):
    """Cross-entropy and accuracy on batches of "inputs" and "labels"."""

    model: nn.Module
    labels: Sequence[str]
    input_scale: float = 1.0  # lets pixels stay bytes until they reach the device
    augment: Callable[[Array, Array], Array] | None = None  # (key, one input) -> a changed input
    label_smoothing: float = 0.0

    def inputs(self, batch: Batch) -> Array:
        return batch["inputs"] * np.float32(self.input_scale)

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
            metrics=example_means(scores, mode),
            outputs={"probabilities": jax.nn.softmax(logits)},
            stats=changed.get("stats", {}),
            carry=None,
        )

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        return [
            {"prediction": self.labels[row.argmax()], "probability": round(float(row.max()), 6)}
            for row in outputs["probabilities"]
        ]

    def inherit(self, fresh: Variables, source: "Classification", trained: Variables) -> Variables:
        """Labels that both tasks know keep their part of the head; new ones start afresh."""
        shared = [label for label in self.labels if label in source.labels]
        new, old = ([task.labels.index(label) for label in shared] for task in (self, source))
        head = jax.tree.map(np.array, fresh["params"]["head"])
        for name, values in trained["params"]["head"].items():
            if values.shape[:-1] != head[name].shape[:-1]:
                return trained  # another width: the trainer will name the parameter
            head[name][..., new] = values[..., old]
        return {**trained, "params": {**trained["params"], "head": head}}


def confusion_matrix(labels: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Counts with the true class down and the predicted one across."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, -1)
