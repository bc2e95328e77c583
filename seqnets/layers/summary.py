"""A model's layers, with each one's output shape, parameters and receptive field."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

from seqnets.layers.attention import Attention, Transformer
from seqnets.layers.convolution import Conv, Pool, Window
from seqnets.layers.recurrent import RNN
from seqnets.ops.windows import Pair, slide


class Layer(NamedTuple):
    name: str
    kind: str
    shape: tuple[int, ...]  # of one example's output
    parameters: int
    receptive_field: Pair | None  # the input pixels that one output value can see


@dataclasses.dataclass(frozen=True)
class Summary:
    layers: list[Layer]
    parameters: int

    def cells(self) -> list[list[str]]:
        """The summary as text: a header, the layers and the total."""
        rows = [
            [name, kind, _by(shape), f"{parameters:,}", _by(field or ())]
            for name, kind, shape, parameters, field in self.layers
        ]
        header = ["layer", "kind", "output", "parameters", "receptive field"]
        columns = 5 if any(layer.receptive_field for layer in self.layers) else 4
        total = ["total", "", "", f"{self.parameters:,}", ""]
        return [row[:columns] for row in (header, *rows, total)]

    def __str__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        line = "  ".join(
            f"{{:{side}{width}}}" for side, width in zip("<<>>>", widths, strict=False)
        )
        return "\n".join(line.format(*row).rstrip() for row in rows)


def summarize(model: nn.Module, inputs: Any) -> Summary:
    """Lists the layers in the order of their calls on a batch. Nothing is computed or allocated.

    Receptive fields follow the main chain of layers, and include padding.
    """
    layers: list[Layer] = []
    listed: set[str] = set()
    view = _View(inputs.shape[1:3] if getattr(inputs, "ndim", 0) == 4 else None)

    def record(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        output, module = call(*args, **kwargs), context.module
        name = "/".join(module.path) or type(module).__name__
        if context.method_name == "__call__" and name not in listed:
            listed.add(name)
            own = module.variables.get("params", {}).values()
            parameters = sum(value.size for value in own if isinstance(value, jax.Array))
            if isinstance(module, Conv | Pool):
                size = args[0].shape[1:3]
                # A shortcut's projection reads what came before the block, and adds nothing.
                on_chain = view.size in (None, size)
                for window in module.windows():
                    kind, size = (view if on_chain else _View(None)).look_through(window, size)
                    layers.append(
                        Layer(name, kind, (*size, output.shape[3]), parameters, view.field)
                    )
                    parameters = 0
            elif isinstance(module, RNN):
                for part in module.stack.parts():
                    weights = module.variables["params"][part.name].values()
                    shape, kind = (args[0].shape[1], part.cell.outputs), type(part.cell).__name__
                    count = sum(values.size for values in weights)
                    layers.append(Layer(f"{name}/{part.name}", kind, shape, count, None))
            elif isinstance(module, Attention | Transformer):
                count = sum(leaf.size for leaf in jax.tree.leaves(module.variables["params"]))
                shape = output.outputs.shape[1:]
                layers.append(Layer(name, type(module).__name__, shape, count, None))
            elif parameters:
                sizes = getattr(output, "shape", ())[1:]
                field = view.field if view.image and len(sizes) == 3 else view.image
                layers.append(Layer(name, type(module).__name__, sizes, parameters, field))
        return output

    with nn.intercept_methods(record):
        variables = jax.eval_shape(lambda batch: model.init(jax.random.key(0), batch), inputs)
    return Summary(layers, sum(leaf.size for leaf in jax.tree.leaves(variables.get("params"))))


@dataclasses.dataclass
class _View:
    """How much of the input one value sees, and how far apart two neighbours look."""

    image: Pair | None
    field: Pair = (1, 1)
    jump: Pair = (1, 1)
    size: Pair | None = None  # of the last output

    def look_through(self, window: Window, size: Pair) -> tuple[str, Pair]:
        sliding = slide(size, window.size, window.stride, window.padding)
        self.field = tuple((self.field + np.subtract(sliding.window, 1) * self.jump).tolist())
        self.jump = tuple(np.multiply(self.jump, sliding.stride).tolist())
        self.size = sliding.output
        return f"{window.kind} {_by(sliding.window)}", sliding.output


def _by(sizes: tuple[int, ...]) -> str:
    return "×".join(map(str, sizes))
