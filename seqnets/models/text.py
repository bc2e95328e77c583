"""A model that tags each token, labels each sentence, or both, on packed rows."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import flax.linen as nn
from jax import Array

from seqnets import ops
from seqnets.layers import INFERENCE, Dense, Dropout, Mode
from seqnets.models.encoders import Recurrent, last_read
from seqnets.models.ngrams import NGrams
from seqnets.models.words import WordVectors
from seqnets.ops import segments as packed

Pooling = Literal["last", "mean", "max", "attention"]


class Reading(NamedTuple):
    tags: Array | None  # logits [batch, time, tags]
    chain: ops.Chain | None
    labels: list[Array]  # logits [batch, slots, labels]: the network's, and perhaps the n-grams'


class Transitions(nn.Module):
    tags: int

    @nn.compact
    def __call__(self) -> ops.Chain:
        shapes = dict(transitions=(self.tags, self.tags), first=(self.tags,), last=(self.tags,))
        return ops.Chain(
            *(self.param(name, nn.initializers.zeros, x) for name, x in shapes.items())
        )


class Pool(nn.Module):
    """One vector for each sequence of a row."""

    kind: Pooling

    @nn.compact
    def __call__(self, values: Array, segments: Array, slots: int) -> Array:
        if self.kind != "attention":
            return packed.pool(values, segments, slots, "sum" if self.kind == "last" else self.kind)
        scores = Dense(1, nn.initializers.zeros, name="score")(values)[..., 0]
        return packed.attention_pool(values, scores, segments, slots)


class TextModel(nn.Module):
    """Takes a batch of word features with its "segments" and "present" (see `data.packing`)."""

    words: WordVectors
    encoder: nn.Module
    tags: int = 0
    labels: int = 0
    crf: bool = False
    pooling: Pooling = "max"
    dropout: float = 0.0  # on the encoder's outputs
    embedding_dropout: float = 0.0
    ngrams: NGrams | None = None

    def setup(self) -> None:
        self.tagger, self.head = Dense(self.tags), Dense(self.labels)
        self.chain, self.pool = Transitions(self.tags), Pool(self.pooling)
        self.word_dropout = Dropout(self.embedding_dropout)
        self.tag_dropout, self.label_dropout = Dropout(self.dropout), Dropout(self.dropout)

    def __call__(self, batch: Mapping[str, Array], mode: Mode = INFERENCE) -> Reading:
        return self.read(self.embed(batch, mode), batch, mode)

    def embed(self, batch: Mapping[str, Array], mode: Mode = INFERENCE) -> Array:
        return self.word_dropout(self.words(batch, mode), mode)

    def read(self, vectors: Array, batch: Mapping[str, Array], mode: Mode = INFERENCE) -> Reading:
        segments, slots, tags, labels = batch["segments"], batch["present"].shape[1], None, []
        values = self.encoder(vectors, segments, mode)
        top = self.encoder.stack.cells[-1] if isinstance(self.encoder, Recurrent) else None
        if isinstance(top, ops.Jordan) and top.classes:
            # A Jordan layer gives logits itself, which say too little for a label to go by.
            tags = values.reshape(*segments.shape, -1, self.tags).sum(2)
            values = values if self.pooling == "last" else vectors
        elif self.tags:
            tags = self.tagger(self.tag_dropout(values, mode))
        if self.labels:
            if self.pooling == "last":
                values = last_read(self.encoder, values, segments)
            labels.append(self.head(self.label_dropout(self.pool(values, segments, slots), mode)))
        if self.ngrams:
            labels.append(self.ngrams(batch["hash"], segments, slots))
        return Reading(tags, self.chain() if self.crf else None, labels)
