"""The report's sections on what depth does to plain and residual networks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from seqnets.report.charts import Chart, Histories, line_chart, over_steps
from seqnets.report.sections import Section, Table

Gradients = Mapping[str, Mapping[str, float]]  # by network, then by layer


def errors(histories: Histories, results: Mapping[str, Mapping[str, Any]]) -> Section:
    rows = [["network", "parameters", "training error", "held-out error"]]
    for name, lines in histories.items():
        if result := results.get(name):
            scores = lines[-1]["train"], result["test"] or result["valid"]
            rows.append(
                [name, f"{result['parameters']:,}", *(f"{1 - x['accuracy']:.1%}" for x in scores)]
            )
        else:
            rows.append([name, "", "diverged", ""])
    charts = [
        over_steps("training error, %", histories, lambda line: _error(line["train"])),
        over_steps(
            "held-out error, %", histories, lambda x: _error(x.get("watch") or x.get("valid"))
        ),
    ]
    note = (
        "A deeper network could copy a shallower one and let its other layers pass values on, so "
        "it need never be worse on its own training data. Where it is, the cause is optimisation "
        "and not overfitting. Shortcuts make passing on the default. A falling learning rate "
        "flattens every curve in the end; to rule out a slow start, run again with more --epochs."
    )
    return Section("Depth and training error", note, [Table(rows), *charts])


def gradients(before: Gradients, after: Gradients) -> Section:
    note = (
        "The norm of each layer's gradient on one batch. A vanishing gradient would fall towards "
        "the input. One that rises by powers of ten means that a tiny change in an early layer "
        "upsets the output, which makes training hard too."
    )
    stages = {"before training": before, "after training": after} if before else {}
    return Section("Each layer's gradient", note, [_by_layer(*stage) for stage in stages.items()])


def _error(scores: Mapping[str, Any] | None) -> float:
    return 100 * (1 - scores["accuracy"]) if scores else math.nan


def _by_layer(title: str, norms: Gradients) -> Chart:
    main = {
        name: [x for layer, x in own.items() if "projection" not in layer]
        for name, own in norms.items()
    }
    deepest = max(map(len, main.values()))
    padded = {name: own + [math.nan] * (deepest - len(own)) for name, own in main.items()}
    return line_chart(title, "layer, from the input", np.arange(deepest) + 1, padded, True)
