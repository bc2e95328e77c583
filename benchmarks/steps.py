"""One library's training steps on the tutorial network, timed whenever a line comes in.

`benchmarks.mnist` keeps one such process for each contender and gives them turns, so that all
meet the same machine noise and none shares a thread pool with another.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from seqnets.data import digits
from seqnets.data.dataset import Dataset

STEPS = 50
BATCH_SIZE = 50

Round = Callable[[range], object]  # takes these steps, batches included, and waits for them


def seqnets(data: Dataset) -> Round:
    import jax

    from experiments import mnist_cnn
    from seqnets.training import set_up_devices
    from seqnets.training.trainer import Trainer

    config = mnist_cnn.Config()
    task = mnist_cnn.EXPERIMENT.build(config, data.encoder)
    trainer = Trainer(task, data, config, set_up_devices("cpu"))
    state, _ = trainer.program.place(trainer.start().state, None)

    def take(steps: range) -> object:
        nonlocal state
        state, *_ = trainer.program(state, None, trainer.batches, steps)
        return jax.block_until_ready(state)

    return take


def stock_flax(data: Dataset) -> Round:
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

    def take(steps: range) -> object:
        nonlocal state
        for number in steps:
            state = step(state, *_batch(data, number))
        return jax.block_until_ready(state)

    return take


def pytorch(data: Dataset, tuned: bool) -> Round:
    import torch

    from benchmarks.torch_mnist import build

    _, step = build(tuned)

    def take(steps: range) -> None:
        for number in steps:
            images, labels = (torch.tensor(values) for values in _batch(data, number))
            step(images.view(-1, 1, 28, 28), labels.long())

    return take


def _batch(data: Dataset, step: int) -> tuple[np.ndarray, np.ndarray]:
    start = step * BATCH_SIZE % len(data.train["labels"])
    rows = slice(start, start + BATCH_SIZE)
    return data.train["inputs"][rows], data.train["labels"][rows]


CONTENDERS: dict[str, Callable[[Dataset], Round]] = {
    "seqnets": seqnets,
    "tuned PyTorch": lambda data: pytorch(data, tuned=True),
    "plain PyTorch": lambda data: pytorch(data, tuned=False),
    "stock Flax": stock_flax,
}

if __name__ == "__main__":
    take = CONTENDERS[sys.argv[1]](digits.load("mnist", 0, "utf-8"))
    for turn, _ in enumerate(sys.stdin):
        started = time.perf_counter()
        take(range(turn * STEPS, (turn + 1) * STEPS))
        print((time.perf_counter() - started) / STEPS, flush=True)
