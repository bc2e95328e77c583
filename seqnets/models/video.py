"""A convolutional network on each frame, and a recurrent one over time."""

from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from seqnets import ops
from seqnets.layers import INFERENCE, RNN, Dense, Dropout, Mode
from seqnets.models.images import convolution_stages

MOTION_GAIN = 4  # movement is faint beside the picture itself


class VideoClassifier(nn.Module):
    """From clips [batch, time, height, width, channels] to logits.

    Each frame comes with its difference from the clip's mean, which shows what moves but not in
    which order. With no `stack` the frames' features are averaged, and the order is lost.
    """

    classes: int
    stack: ops.Stack | None
    channels: Sequence[int] = (8, 16, 32)
    features: int = 64
    dropout: float = 0.0

    @nn.compact
    def __call__(self, clips: Array, mode: Mode = INFERENCE) -> Array:
        batch, time, *size, _ = clips.shape
        moving = (clips - clips.mean(1, keepdims=True)).mean(4, keepdims=True)
        frames = jnp.concatenate([clips, MOTION_GAIN * moving], 4).reshape(batch * time, *size, -1)
        *_, maps = convolution_stages(frames, mode.repeat(time), self.channels, 3, batch_norm=True)
        values = Dropout(self.dropout)(maps.reshape(batch, time, -1), mode)
        values = nn.relu(Dense(self.features, name="dense1")(values))
        if self.stack:
            values = RNN(self.stack, name="rnn")(values, mode).outputs
        return Dense(self.classes, nn.initializers.zeros, name="head")(values.mean(1))
