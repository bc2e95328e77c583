"""The workers of `benchmarks.resnet`. All train the same network with Nesterov momentum."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.turns import Work, serve

STEPS, BATCH_SIZE = 3, 128
BLOCKS = [(16 << stage, 2 if stage and not n else 1) for stage in range(3) for n in range(3)]
IMAGES = np.random.default_rng(0).integers(256, size=(STEPS, BATCH_SIZE, 32, 32, 3), dtype=np.uint8)
LABELS = np.random.default_rng(1).integers(10, size=(STEPS, BATCH_SIZE), dtype=np.int32)


def seqnets() -> Work:
    from benchmarks.trainer_steps import steps_of
    from experiments import image_classifier
    from seqnets.data.dataset import Dataset
    from seqnets.data.images import ImageEncoder

    config = image_classifier.Config(
        depth=20,
        width=16,
        stem="small",
        batch_size=BATCH_SIZE,
        optimizer="momentum",
        shift=0,
        erase=0,
    )
    encoder = ImageEncoder(list("0123456789"), 32, 32, 3, [0.0] * 3, [1.0] * 3)
    data = Dataset("noise", encoder, {"inputs": np.concatenate(IMAGES), "labels": LABELS.ravel()})
    return steps_of(image_classifier.EXPERIMENT, config, STEPS, data)


def stock_flax() -> Work:
    import flax.linen as nn
    import jax
    import optax

    class Network(nn.Module):
        @nn.compact
        def __call__(self, maps: jax.Array) -> jax.Array:
            def layer(maps: jax.Array, features: int, size: int, stride: int) -> jax.Array:
                maps = nn.Conv(features, (size, size), stride, size // 2, use_bias=False)(maps)
                return nn.BatchNorm(False, momentum=0.9)(maps)

            maps = nn.relu(layer(maps, 16, 3, 1))
            for features, stride in BLOCKS:
                change = layer(nn.relu(layer(maps, features, 3, stride)), features, 3, 1)
                maps = nn.relu(change + (layer(maps, features, 1, 2) if stride > 1 else maps))
            return nn.Dense(10)(maps.mean((1, 2)))

    model, optimizer = Network(), optax.sgd(0.005, 0.9, nesterov=True)

    def update(variables: Any, slots: Any, images: jax.Array, labels: jax.Array) -> Any:
        def loss(params: Any) -> tuple[jax.Array, Any]:
            current = {**variables, "params": params}
            logits, stats = model.apply(current, images / 255, mutable="batch_stats")
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), stats

        gradients, stats = jax.grad(loss, has_aux=True)(variables["params"])
        changes, slots = optimizer.update(gradients, slots)
        return {**stats, "params": optax.apply_updates(variables["params"], changes)}, slots

    variables = jax.jit(model.init)(jax.random.key(0), IMAGES[0] / np.float32(255))
    state = variables, optimizer.init(variables["params"])
    step = jax.jit(update, donate_argnums=(0, 1))

    def work() -> object:
        nonlocal state
        for batch in zip(IMAGES, LABELS, strict=True):
            state = step(*state, *batch)
        return jax.block_until_ready(state)

    return work


def pytorch() -> Work:
    import torch

    from benchmarks.torch_resnet import resnet

    model = resnet(10, (3, 3, 3), 16, large=False).to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.005, 0.9, nesterov=True, fused=True)

    def work() -> None:
        for images, labels in zip(torch.tensor(IMAGES), torch.tensor(LABELS).long(), strict=True):
            optimizer.zero_grad()
            logits = model(images.permute(0, 3, 1, 2) / 255)
            torch.nn.functional.cross_entropy(logits, labels).backward()
            optimizer.step()

    return work


CONTENDERS: dict[str, Callable[[], Work]] = {
    "seqnets": seqnets,
    "tuned PyTorch": pytorch,
    "stock Flax": stock_flax,
}

if __name__ == "__main__":
    serve(CONTENDERS[sys.argv[1]])
