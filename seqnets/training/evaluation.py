"""Scores and outputs for a whole set of examples."""

from typing import Any, NamedTuple

import jax
import numpy as np

from seqnets.data.batches import Batches
from seqnets.data.dataset import Examples, count
from seqnets.tasks.task import Mean, Task
from seqnets.training.devices import make_mesh
from seqnets.training.programs import Program, padded_rows
from seqnets.training.steps import eval_step

BATCH_SIZE = 64  # its own, so that scores do not depend on the training batch

Scores = dict[str, Any]  # "examples" and each metric


class Evaluation(NamedTuple):
    scores: Scores
    outputs: Examples


class Evaluator:
    """One compiled program for sets of any size; filler rows count for nothing."""

    def __init__(
        self,
        task: Task,
        devices: list[jax.Device],
        variables: Any,
        example: Examples,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        mesh = make_mesh(devices, batch_size)
        rows = padded_rows(batch_size, mesh)
        self._task, self._batch_size, self._carry = task, batch_size, task.initial_carry(rows)
        self.program = Program(eval_step(task), mesh, variables, self._carry, example, rows)

    def __call__(self, variables: Any, examples: Examples) -> Evaluation:
        batches = Batches(examples, self._batch_size, consecutive=self._carry is not None)
        variables, carry = self.program.place(variables, self._carry)
        sums: dict[str, Any] = {}
        outputs: Examples = {}
        every = range(batches.steps_per_epoch)
        for start in every[:: self.program.length]:
            steps = every[start : start + self.program.length]
            variables, carry, _, results = self.program(variables, carry, batches, steps)
            metrics, slots = jax.device_get(results)
            for name, mean in metrics.items():
                sums[name] = sums.get(name, 0) + np.sum(mean, axis=(1, 2), dtype=np.float64)
            for name, values in slots.items():
                if name not in outputs:
                    outputs[name] = np.empty((count(examples), *values.shape[2:]), values.dtype)
                for rows, batch in zip(map(batches.rows, steps), values, strict=False):
                    outputs[name][rows] = batch[: len(rows)]
        scores = self._task.scores({name: Mean(*pair) for name, pair in sums.items()})
        return Evaluation({"examples": count(examples), **scores}, outputs)
