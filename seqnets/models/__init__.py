"""Whole networks, as Flax modules: `model.apply(variables, inputs, mode)` is a pure function."""

from seqnets.models.images import CNN, MLP, LeNet5, feature_maps

__all__ = ["CNN", "MLP", "LeNet5", "feature_maps"]
