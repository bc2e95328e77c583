"""Batches of one shape, in an order that follows from the step number alone."""

import dataclasses
import functools
import math

import numpy as np

from seqnets.data.dataset import Examples, count, take


@dataclasses.dataclass(frozen=True)
class Batches:
    """Epoch after epoch of `examples`, shuffled anew for each epoch if there is a seed.

    There is no iterator to save: a resumed run asks for the step where it stopped.
    """

    examples: Examples
    size: int
    seed: int | None = None

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(count(self.examples) / self.size)

    def stack(self, steps: range, length: int, rows: int) -> tuple[Examples, np.ndarray]:
        """The batches of `steps`, filled up to [length, rows, ...], and 1 for each real row.

        Filler rows repeat the first example, so they hold only values that a model can take.
        """
        chosen = np.zeros((length, rows), np.intp)
        weights = np.zeros((length, rows), np.float32)
        for slot, step in enumerate(steps):
            epoch, index = divmod(step, self.steps_per_epoch)
            order = _order(count(self.examples), self.seed, epoch)
            batch = order[index * self.size : (index + 1) * self.size]
            chosen[slot, : len(batch)] = batch
            weights[slot, : len(batch)] = 1
        return take(self.examples, chosen), weights


@functools.lru_cache(maxsize=4)
def _order(examples: int, seed: int | None, epoch: int) -> np.ndarray:
    if seed is None:
        return np.arange(examples)
    # RandomState promises the same numbers in every NumPy release; Generator does not.
    return np.random.RandomState([seed, epoch]).permutation(examples)
