"""The workers of `benchmarks.mnist`: each library's training steps on the tutorial network."""

import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.turns import Work, serve
from seqnets.data import digits

STEPS = 50
BATCH_SIZE = 50


def seqnets() -> Work:
    from benchmarks.trainer_steps import steps_of
    from experiments import mnist_cnn

    return steps_of(mnist_cnn.EXPERIMENT, mnist_cnn.Config(), STEPS)


def stock_flax() -> Work:
    import flax.linen as nn
    import jax
    import optax
    from flax.training.train_state import TrainState

    class Network(nn.Module):
        @nn.compact
        def __call__(self, maps: jax.Array) -> jax.Array:
            for features in (16, 32):
                maps = nn.max_pool(nn.relu(nn.Conv(features, (5, 5))(maps)), (2, 2), (2, 2))
            return nn.Dense(10)(maps.reshape(len(maps), -1))

    def update(state: TrainState, images: jax.Array, labels: jax.Array) -> TrainState:
        def loss(params: Any) -> jax.Array:
            logits = state.apply_fn(params, images / 255)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        return state.apply_gradients(grads=jax.grad(loss)(state.params))

    model, step = Network(), jax.jit(update, donate_argnums=0)
    params = jax.jit(model.init)(jax.random.key(0), np.zeros((1, 28, 28, 1), np.float32))
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(1e-3))

    batches = _batches()

    def work() -> object:
        nonlocal state
        for batch in itertools.islice(batches, STEPS):
            state = step(state, *batch)
        return jax.block_until_ready(state)

    return work


def pytorch(tuned: bool) -> Work:
    import torch

    from benchmarks.torch_mnist import build

    (_, step), batches = build(tuned), _batches()

    def work() -> None:
        for batch in itertools.islice(batches, STEPS):
            images, labels = map(torch.tensor, batch)
            step(images.view(-1, 1, 28, 28), labels.long())

    return work


def _batches() -> Iterator[tuple[np.ndarray, ...]]:
    train = digits.load("mnist", 0, "utf-8").train
    arrays = (np.split(train[x], len(train[x]) // BATCH_SIZE) for x in ("inputs", "labels"))
    return itertools.cycle(zip(*arrays, strict=True))


CONTENDERS: dict[str, Callable[[], Work]] = {
    "seqnets": seqnets,
    "tuned PyTorch": lambda: pytorch(tuned=True),
    "plain PyTorch": lambda: pytorch(tuned=False),
    "stock Flax": stock_flax,
}

if __name__ == "__main__":
    serve(CONTENDERS[sys.argv[1]])
