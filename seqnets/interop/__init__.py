"""Recurrent weights to and from PyTorch, Keras 3 and Flax's own cells, and public ResNets.

Each library is imported only when it is used. What the other side cannot express is refused.
"""

from seqnets.interop.flax_cells import from_flax, to_flax
from seqnets.interop.keras_layers import from_keras, to_keras
from seqnets.interop.resnets import load_resnet
from seqnets.interop.torch_modules import from_torch, to_torch

__all__ = [
    "from_flax",
    "from_keras",
    "from_torch",
    "load_resnet",
    "to_flax",
    "to_keras",
    "to_torch",
]
