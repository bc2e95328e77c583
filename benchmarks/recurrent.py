"""Recurrent layers, training steps and sampling beside PyTorch and stock Flax.

python -m benchmarks.recurrent [--only=steps,sampling,layers,compiling] [--torch_python=PATH]
"""

import itertools
import time
from collections.abc import Callable
from statistics import geometric_mean, median

import jax

from benchmarks.recurrent_cases import STEPS, TOKENS, TORCH_LAYERS, sequences
from benchmarks.turns import contest, machine, parser
from seqnets import ops

WORKER = "benchmarks.recurrent_cases"
# batch, length, width
SHAPES = [
    (1, 500, 32),
    (1, 100, 512),
    (5, 200, 128),
    (8, 32, 512),
    (16, 300, 64),
    (32, 50, 128),
    (64, 32, 32),
    (64, 100, 256),
]


def steps(torch_python: str) -> None:
    print("\n| Character model step | seqnets ms | PyTorch ms | Speed-up | Set-up s |")
    print("|---|---|---|---|---|")
    with contest(WORKER, ["seqnets", "PyTorch"], torch_python, turns=7) as time_case:
        for cell in ("gru", "lstm"):
            (ours, set_up), (theirs, _) = time_case("steps", cell).values()
            times = f"{ours / STEPS * 1e3:.1f} | {theirs / STEPS * 1e3:.1f}"
            print(f"| {cell} | {times} | {theirs / ours:.2f} | {set_up:.1f} |")


def sampling(torch_python: str) -> None:
    print("\n| Sampling, LSTM | seqnets µs a token | PyTorch µs | Speed-up | Set-up s |")
    print("|---|---|---|---|---|")
    with contest(WORKER, ["seqnets", "PyTorch"], torch_python, turns=7) as time_case:
        for width, layers, embedding in [(128, 2, 128), (384, 1, 64)]:
            (ours, set_up), (theirs, _) = time_case("sampling", width, layers, embedding).values()
            times = f"{ours / TOKENS * 1e6:.0f} | {theirs / TOKENS * 1e6:.0f}"
            print(f"| {layers}×{width} | {times} | {theirs / ours:.2f} | {set_up:.1f} |")


def layers(torch_python: str) -> None:
    print("\n| Layer gradient | Batch×length×width | seqnets ms | × Flax | × PyTorch | Set-up s |")
    print("|---|---|---|---|---|---|")
    ratios = []
    with contest(WORKER, ["seqnets", "stock Flax", "PyTorch"], torch_python, turns=3) as time_case:
        for cell, shape in itertools.product(TORCH_LAYERS, SHAPES):
            (ours, set_up), *peers = time_case("layer", cell, *shape).values()
            ratios.append([peer.seconds / ours for peer in peers])
            shown = " | ".join(f"{value:.2f}" for value in (ours * 1e3, *ratios[-1]))
            print(f"| {cell} | {'×'.join(map(str, shape))} | {shown} | {set_up:.1f} |")
    summaries: dict[str, Callable[..., float]] = {"geometric mean": geometric_mean, "worst": min}
    for name, summary in summaries.items():
        shown = " | ".join(f"{summary(column):.2f}" for column in zip(*ratios, strict=True))
        print(f"| {name} | | | {shown} | |")


def compiling(_: str) -> None:
    cell = ops.LSTM(128)
    params = cell.init(jax.random.key(0), 128)

    def seconds(length: int) -> float:
        gradient = jax.grad(lambda p, x: ops.unroll(cell, p, x).outputs.sum())
        inputs, started = sequences(4, length, 128), time.perf_counter()
        jax.jit(gradient).lower(params, inputs).compile()
        return time.perf_counter() - started

    short, long = zip(*[(seconds(50), seconds(5000)) for _ in range(3)], strict=True)
    print(f"\nCompiling an LSTM's gradient: {median(short):.2f} s at length 50,", end=" ")
    print(f"{median(long):.2f} s at 5,000.")


if __name__ == "__main__":
    parts: dict[str, Callable[[str], None]] = {
        part.__name__: part for part in (steps, sampling, layers, compiling)
    }
    flags = parser(__doc__)
    flags.add_argument("--only", default=",".join(parts))
    options = flags.parse_args()
    print(machine())
    for name in options.only.split(","):
        parts[name](options.torch_python)
