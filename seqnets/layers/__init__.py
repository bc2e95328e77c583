"""Thin Flax modules that own parameters and leave the work to `seqnets.ops`."""

from seqnets.layers.attention import Attention, Transformer
from seqnets.layers.convolution import Conv, Pool
from seqnets.layers.dense import Dense
from seqnets.layers.dropout import Dropout
from seqnets.layers.mode import INFERENCE, Mode
from seqnets.layers.normalization import BatchNorm
from seqnets.layers.recurrent import RNN
from seqnets.layers.summary import Summary, summarize

__all__ = [
    "INFERENCE",
    "RNN",
    "Attention",
    "BatchNorm",
    "Conv",
    "Dense",
    "Dropout",
    "Mode",
    "Pool",
    "Summary",
    "Transformer",
    "summarize",
]
