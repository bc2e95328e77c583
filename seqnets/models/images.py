"""Image classifiers. Each maps [batch, height, width, channels] to logits [batch, classes].

The last layer is always named "head", which lets fine-tuning swap it for other classes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from seqnets.layers import INFERENCE, BatchNorm, Conv, Dropout, Mode, Pool

DENSE_INIT = nn.initializers.lecun_uniform()


class MLP(nn.Module):
    """Dense layers with ReLU. No weight is shared: each unit has its own for every input."""

    classes: int
    hidden: Sequence[int] = (1000,)
    batch_norm: bool = False
    dropout: float = 0.0

    @nn.compact
    def __call__(self, images: Array, mode: Mode = INFERENCE) -> Array:
        return _dense_layers(images, mode, self.hidden, self.classes, self.batch_norm, self.dropout)


class CNN(nn.Module):
    """Stages of convolution, ReLU and 2×2 max pooling, then dense layers.

    The defaults are the classic tutorial's network. ReLU comes after the pooling, which gives the
    same result on a quarter of the values.
    """

    classes: int
    channels: Sequence[int] = (16, 32)  # one stage for each entry
    kernel_size: int = 5
    depth: int = 1  # convolutions in each stage after the first
    hidden: Sequence[int] = ()
    batch_norm: bool = False
    dropout: float = 0.0

    @nn.compact
    def __call__(self, images: Array, mode: Mode = INFERENCE) -> Array:
        maps, number = images, 0
        for stage, features in enumerate(self.channels):
            for remaining in reversed(range(self.depth if stage else 1)):
                number += 1
                pool = 2 if remaining == 0 and min(maps.shape[1:3]) > 1 else None
                maps = Conv(
                    features,
                    self.kernel_size,
                    max_pool=pool,
                    use_bias=not self.batch_norm,
                    name=f"conv{number}",
                )(maps)
                if self.batch_norm:
                    maps = BatchNorm(name=f"conv{number}_norm")(maps, mode)
                maps = nn.relu(maps)
                self.sow("intermediates", "feature_maps", maps)
        return _dense_layers(maps, mode, self.hidden, self.classes, self.batch_norm, self.dropout)


class LeNet5(nn.Module):
    """LeCun et al. 1998 as it is usually taught: tanh, mean pooling, full connections, a softmax.

    Padding the first layer stands in for the paper's 32×32 input.
    """

    classes: int
    hidden: Sequence[int] = (120, 84)
    batch_norm: bool = False
    dropout: float = 0.0

    @nn.compact
    def __call__(self, images: Array, mode: Mode = INFERENCE) -> Array:
        maps = images
        for number, (features, padding) in enumerate([(6, 2), (16, 0)], 1):
            maps = Conv(features, 5, padding=padding, name=f"conv{number}")(maps)
            if self.batch_norm:
                maps = BatchNorm(name=f"conv{number}_norm")(maps, mode)
            maps = Pool("mean", 2, name=f"pool{number}")(jnp.tanh(maps))
            self.sow("intermediates", "feature_maps", maps)
        return _dense_layers(
            maps, mode, self.hidden, self.classes, self.batch_norm, self.dropout, jnp.tanh
        )


def feature_maps(model: nn.Module, variables: Mapping[str, Any], images: Array) -> Sequence[Array]:
    """What each convolutional layer passes on, first to last."""

    def capture(variables: Mapping[str, Any], images: Array) -> Sequence[Array]:
        _, captured = model.apply(variables, images, mutable="intermediates")
        return captured.get("intermediates", {}).get("feature_maps", ())

    return jax.jit(capture)(variables, images)


def _dense_layers(
    maps: Array,
    mode: Mode,
    hidden: Sequence[int],
    classes: int,
    batch_norm: bool,
    dropout: float,
    activation: Callable[[Array], Array] = nn.relu,
) -> Array:
    values = maps.reshape(len(maps), -1)
    for number, units in enumerate(hidden, 1):
        name = f"dense{number}"
        values = nn.Dense(units, not batch_norm, kernel_init=DENSE_INIT, name=name)(values)
        if batch_norm:
            values = BatchNorm(name=f"{name}_norm")(values, mode)
        values = activation(values)
    values = Dropout(dropout)(values, mode)
    return nn.Dense(classes, kernel_init=nn.initializers.zeros, name="head")(values)
