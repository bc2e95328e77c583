"""The report's sections on what depth does to plain and residual networks."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from seqnets.report.charts import Chart, Histories, line_chart, over_steps
from seqnets.report.sections import Section, Table

Gradients = Mapping[str, Mapping[str, float]]  # by network, then by layer


def errors(histories: Histories, results: Mapping[str, Mapping[str, Any]]) -> Section:
    rows = [["network", "parameters", "training error", "a fifth earlier", "held-out error"]]
    for name, lines in histories.items():
        if name not in results:
            rows.append([name, "", "diverged", "", ""])
            continue
        result = results[name]
        scores = (
            lines[-1]["train"],
            lines[len(lines) * 4 // 5 - 1]["train"],
            result["test"] or result["valid"],
        )
        rows.append(
            [name, f"{result['parameters']:,}", *(f"{1 - x['accuracy']:.1%}" for x in scores)]
        )
    charts = [
        over_steps(f"{title} error, %", histories, functools.partial(_error, part=part))
        for title, part in (("training", "train"), ("validation", "valid"))
    ]
    note = (
        "A deeper network could copy a shallower one and let its other layers pass values on, so "
        "it need never be worse on its own training data. Where it is, the cause is optimisation "
        "and not overfitting. Shortcuts make passing on the default. If the error a fifth of the "
        "run earlier is about the same, training has reached its plateau."
    )
    return Section("Depth and training error", note, [Table(rows), *charts])


def gradients(before: Gradients, after: Gradients) -> Section:
    note = (
        "The norm of each layer's gradient on one batch. With batch normalisation it does not "
        "vanish. In a deep plain network it grows towards the input instead, so that no one "
        "learning rate suits all layers; shortcuts keep it far more even."
    )
    charts = (
        [_by_layer("before training", before), _by_layer("after training", after)] if before else []
    )
    return Section("Each layer's gradient", note, charts)


def _error(line: Mapping[str, Any], part: str) -> float:
    return 100 * (1 - line[part]["accuracy"]) if part in line else math.nan


def _by_layer(title: str, norms: Gradients) -> Chart:
    main = {
        name: [x for layer, x in own.items() if "projection" not in layer]
        for name, own in norms.items()
    }
    deepest = max(map(len, main.values()))
    padded = {name: own + [math.nan] * (deepest - len(own)) for name, own in main.items()}
    return line_chart(title, "layer, from the input", np.arange(deepest) + 1, padded, True)
