"""The settings that choose an encoder of sentences, and how to build it."""

import dataclasses
from typing import Any

import flax.linen as nn

from experiments._recurrent import RecurrentConfig
from seqnets import models, ops
from seqnets.messages import UserError
from seqnets.models import encoders
from seqnets.ops.transformer import Positions
from seqnets.training import setting
from seqnets.training.config import Schedule

OWN_SETTINGS = {
    "rnn": ("cell", "recurrent_dropout"),
    "attention": ("heads", "positions"),
    "cnn": ("kernel_size",),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class AttentionConfig(RecurrentConfig):
    schedule: Schedule = "linear"
    clip_norm: float = 1.0

    encoder: str = "rnn"
    heads: int = setting(4, "attention: heads in each layer.", scope="model", least=1)
    positions: Positions = setting("rotary", "attention: how order is told.", scope="model")
    dropout: float = setting(0.0, "Share dropped after each layer.", least=0, below=1)
    embedding_dropout: float = setting(0.0, "Share of an embedding dropped.", least=0, below=1)
    recurrent_dropout: float = setting(0.0, "Share of the feedback dropped.", least=0, below=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for kind, names in OWN_SETTINGS.items():
            if kind not in self.kinds():
                own = self.settings().keys() & names
                self.refuse(f"for --encoder={kind}, not {self.encoder}", *sorted(own))

    def kinds(self) -> set[str]:
        """The kinds of network in the model."""
        return {self.encoder}

    def stack(self, classes: int | None = None, both: bool = False, **options: Any) -> ops.Stack:
        cells = models.make_cells(self.cell, self.hidden, self.layers, classes, **options)
        return ops.Stack(cells, both, self.dropout, recurrent_dropout=self.recurrent_dropout)

    def transformer(self, **options: Any) -> ops.Transformer:
        if self.hidden % (parts := self.heads * (2 if self.positions == "rotary" else 1)):
            raise UserError(f"With --heads={self.heads}, --hidden must be a multiple of {parts}.")
        options |= dict(positions=self.positions, dropout=self.dropout)
        return ops.Transformer(self.hidden, self.layers, self.heads, **options)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EncoderConfig(AttentionConfig):
    encoder: encoders.EncoderName = setting(
        "rnn", "What gives each token its context; feedforward gives none.", scope="model"
    )
    bidirectional: bool = setting(True, "A token's context includes later ones.", scope="model")
    kernel_size: int = setting(
        3, "cnn: tokens that a layer sees.", scope="model", least=1, below=100
    )

    def make_encoder(self, classes: int | None = None) -> nn.Module:
        """Given the `classes` of each token, a top Jordan layer feeds back its prediction."""
        if self.encoder == "rnn":
            return encoders.Recurrent(self.stack(classes, self.bidirectional))
        if self.encoder == "attention":
            return encoders.SelfAttention(self.transformer(causal=not self.bidirectional))
        size = self.kernel_size if self.encoder == "cnn" else 1
        causal = not self.bidirectional
        return encoders.Convolutional(self.hidden, self.layers, size, causal, self.dropout)
