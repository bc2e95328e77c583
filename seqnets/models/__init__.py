"""Whole networks, as Flax modules: `model.apply(variables, inputs, mode)` is a pure function."""

from seqnets.models.images import CNN, MLP, LeNet5, feature_maps
from seqnets.models.inspection import gradient_reach, traces
from seqnets.models.sequences import CellName, LanguageModel, ManyToOne, make_cells

__all__ = [
    "CNN",
    "MLP",
    "CellName",
    "LanguageModel",
    "LeNet5",
    "ManyToOne",
    "feature_maps",
    "gradient_reach",
    "make_cells",
    "traces",
]
