"""The report's sections for any classifier."""

from collections.abc import Sequence

import numpy as np

from seqnets.report.sections import Confusion, Section, Table
from seqnets.tasks.classification import confusion_matrix

MAX_CLASSES_IN_MATRIX = 40
MAX_CONFUSIONS = 32


def verdict(label: int, probabilities: np.ndarray, names: Sequence[str]) -> str:
    """The true label, the predicted one if it is another, and how sure the model is."""
    predicted = int(probabilities.argmax())
    wrong = f" → {names[predicted]}" if predicted != label else ""
    return f"{names[label]}{wrong}\n{probabilities.max():.1%}"


def worst_first(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The wrong examples, from the one that gave its true label the least chance."""
    wrong = np.flatnonzero(probabilities.argmax(1) != labels)
    return wrong[np.argsort(probabilities[wrong, labels[wrong]])]


def confusion(labels: np.ndarray, predictions: np.ndarray, names: Sequence[str]) -> Section:
    if len(names) <= MAX_CLASSES_IN_MATRIX:
        counts = confusion_matrix(labels, predictions, len(names)).tolist()
        note = "True labels run down, predictions across. Red cells are mistakes."
        return Section("Confusion matrix", note, [Confusion(names, counts)])
    mistakes = np.stack([labels, predictions], axis=1)[labels != predictions]
    pairs, times = np.unique(mistakes, axis=0, return_counts=True)
    top = np.argsort(-times, kind="stable")[:MAX_CONFUSIONS]
    rows = [[names[pairs[i, 0]], names[pairs[i, 1]], f"{times[i]:,}"] for i in top]
    table = Table([["true", "predicted", "times"], *rows], text_columns=2)
    return Section("Commonest confusions", "There are too many labels for a matrix.", [table])
