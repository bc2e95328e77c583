"""The workers of `benchmarks.recurrent`: the same work in seqnets, stock Flax and PyTorch."""

import functools
import sys
from typing import Any

import numpy as np

from benchmarks.turns import Work, serve

STEPS, TOKENS, VOCABULARY = 10, 500, 66
CHARACTER_MODEL: dict[str, Any] = dict(
    hidden=128, layers=2, embedding=128, batch_size=50, window=50
)
TORCH_LAYERS = {"elman": "RNN", "lstm": "LSTM", "gru": "GRU"}


def sequences(batch: int, time: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(batch, time, width)).astype(np.float32)


def jax_layer(stock: bool, cell: str, batch: int, time: int, width: int) -> Work:
    """The gradient of the outputs' squares, for the weights and the inputs."""
    import flax.linen as nn
    import jax

    from seqnets import layers, models, ops

    cells = {"elman": nn.SimpleCell, "lstm": nn.OptimizedLSTMCell, "gru": nn.GRUCell}
    ours = layers.RNN(ops.Stack(models.make_cells(cell, width, 1)))  # type: ignore[arg-type]
    layer: Any = nn.RNN(cells[cell](width)) if stock else ours

    def loss(variables: Any, inputs: jax.Array) -> jax.Array:
        result = layer.apply(variables, inputs)
        return ((result if stock else result.outputs) ** 2).sum()

    inputs = jax.device_put(sequences(batch, time, width))
    variables = jax.jit(layer.init)(jax.random.key(0), inputs)
    gradient = jax.jit(jax.grad(loss, (0, 1)))
    return lambda: jax.block_until_ready(gradient(variables, inputs))


def torch_layer(cell: str, batch: int, time: int, width: int) -> Work:
    import torch

    layer = getattr(torch.nn, TORCH_LAYERS[cell])(width, width)
    inputs = torch.tensor(sequences(time, batch, width), requires_grad=True)  # its own layout
    return lambda: torch.autograd.grad((layer(inputs)[0] ** 2).sum(), [inputs, *layer.parameters()])


def seqnets_steps(cell: str) -> Work:
    from benchmarks.trainer_steps import steps_of
    from experiments import language_model

    config = language_model.Config(data="tiny_shakespeare", cell=cell, **CHARACTER_MODEL)  # type: ignore[arg-type]
    return steps_of(language_model.EXPERIMENT, config, STEPS)


def torch_steps(cell: str) -> Work:
    """With a carried state, clipping and fused AdamW, on batches that are built already."""
    import torch
    from torch import nn

    width, layers = CHARACTER_MODEL["hidden"], CHARACTER_MODEL["layers"]
    embed, head = nn.Embedding(VOCABULARY, width), nn.Linear(width, VOCABULARY)
    rnn = getattr(nn, TORCH_LAYERS[cell])(width, width, layers)
    parameters = list(nn.ModuleList([embed, rnn, head]).parameters())
    optimizer = torch.optim.AdamW(parameters, 0.002, weight_decay=0.1, fused=True)
    shape = STEPS, CHARACTER_MODEL["window"] + 1, CHARACTER_MODEL["batch_size"]
    batches, state = torch.randint(VOCABULARY, shape), None

    def work() -> None:
        nonlocal state
        for ids in batches:
            outputs, state = rnn(embed(ids[:-1]), state)
            state = tuple(x.detach() for x in state) if cell == "lstm" else state.detach()
            optimizer.zero_grad()
            nn.functional.cross_entropy(head(outputs).flatten(0, 1), ids[1:].flatten()).backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()

    return work


def seqnets_sampling(width: int, layers: int, embedding: int) -> Work:
    import jax

    from seqnets import models, ops
    from seqnets.models import generation

    model = models.LanguageModel(ops.Stack([ops.LSTM(width)] * layers), VOCABULARY, embedding)
    prompt = np.ones(1, np.int32)
    variables = jax.jit(model.init)(jax.random.key(0), prompt[None])

    def work() -> object:
        logits, state = generation.read_prompt(model, variables, prompt)
        sampling = generation.Sampling(TOKENS, temperature=0.8)
        return generation.generate(model, variables, logits, state, 0, sampling).tolist()

    return work


def torch_sampling(width: int, layers: int, embedding: int) -> Work:
    """With `LSTMCell`, which takes one step sooner than `LSTM` does."""
    import torch
    from torch import nn

    embed, head = nn.Embedding(VOCABULARY, embedding), nn.Linear(width, VOCABULARY)
    cells = [nn.LSTMCell(width if layer else embedding, width) for layer in range(layers)]

    def work() -> object:
        tokens, states = [torch.ones(1, dtype=torch.long)], [None] * layers
        with torch.inference_mode():
            for _ in range(TOKENS):
                values = embed(tokens[-1])
                for layer, cell in enumerate(cells):
                    values, _ = states[layer] = cell(values, states[layer])
                tokens.append(torch.multinomial(torch.softmax(head(values[0]) / 0.8, 0), 1))
        return torch.cat(tokens).tolist()

    return work


CONTENDERS: dict[str, dict[str, Any]] = {
    "seqnets": {
        "layer": functools.partial(jax_layer, False),
        "steps": seqnets_steps,
        "sampling": seqnets_sampling,
    },
    "PyTorch": {"layer": torch_layer, "steps": torch_steps, "sampling": torch_sampling},
    "stock Flax": {"layer": functools.partial(jax_layer, True)},
}

if __name__ == "__main__":
    serve(lambda kind, *case: CONTENDERS[sys.argv[1]][kind](*case))
