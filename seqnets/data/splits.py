"""Holding out part of a labelled set."""

import hashlib

import numpy as np

from seqnets.data.dataset import Examples, choose
from seqnets.messages import UserError

SPLIT_SEED = 0  # not `--seed`: every run of a data set is scored on the same examples
TEST_FRACTION = 0.2  # of a set that comes unsplit


def hold_out(examples: Examples, fraction: float) -> tuple[Examples, Examples]:
    """Splits off about `fraction` of each class. Equal inputs stay on one side.

    Every class keeps an example for training. The held-out part comes shuffled, so its first rows
    are a fair sample even if the file was sorted by label.
    """
    digests = np.array([hashlib.sha256(row.tobytes()).digest() for row in examples["inputs"]])
    kept, held = divide_rows(digests, examples["labels"], fraction)
    return choose(examples, kept), choose(examples, held)


def divide_rows(
    digests: np.ndarray, labels: np.ndarray, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that `hold_out` keeps and those it holds, given a digest of each row's input."""
    # Groups are numbered by content, so the order of the rows does not move the split.
    _, first_rows, groups = np.unique(digests, return_index=True, return_inverse=True)
    labels = labels[first_rows]
    shuffled = np.random.RandomState(SPLIT_SEED).permutation(len(labels))
    by_class = np.lexsort((shuffled, labels))
    spare = by_class[1:][np.diff(labels[by_class]) == 0]
    if len(spare) == 0:
        raise UserError(
            f"None of the {len(digests)} examples can be held out for scoring. "
            "At least one class needs two different examples."
        )
    wanted = min(max(round(fraction * len(labels)), 1), len(spare))
    held = np.isin(groups, spare[((np.arange(wanted) + 0.5) * len(spare) / wanted).astype(int)])
    held_rows = np.flatnonzero(held)
    return np.flatnonzero(~held), held_rows[np.argsort(shuffled[groups[held]])]
