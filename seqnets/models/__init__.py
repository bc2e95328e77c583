"""Whole networks, as Flax modules: `model.apply(variables, inputs, mode)` is a pure function."""

from seqnets.models.images import CNN, MLP, AlexNet, LeNet5, feature_maps
from seqnets.models.inspection import gradient_reach, layer_gradients, traces
from seqnets.models.residual import ResNet
from seqnets.models.sequences import CellName, LanguageModel, ManyToOne, make_cells

__all__ = [
    "CNN",
    "MLP",
    "AlexNet",
    "CellName",
    "LanguageModel",
    "LeNet5",
    "ManyToOne",
    "ResNet",
    "feature_maps",
    "gradient_reach",
    "layer_gradients",
    "make_cells",
    "traces",
]
