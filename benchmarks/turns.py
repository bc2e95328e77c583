"""Contenders in processes of their own that take turns.

All meet the same machine noise, and none shares a thread pool with another.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from statistics import median
from typing import Any, NamedTuple

ENVIRONMENT = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false", "JAX_PLATFORMS": "cpu"}
TURN_SECONDS = 0.1
REST_SECONDS = 0.1  # the last contender's idle threads stop spinning

Work = Callable[[], object]  # does one unit of work and waits for it


class Timing(NamedTuple):
    seconds: float  # the median for one unit of work
    set_up_seconds: float  # building, compiling and the first call


def parser(about: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=about)
    flags.add_argument("--torch_python", default=sys.executable, help="a Python with PyTorch")
    return flags


def machine() -> str:
    return f"Python {sys.version.split()[0]}, JAX {version('jax')}, {os.cpu_count()} cores"


@contextlib.contextmanager
def contest(
    module: str, names: Sequence[str], torch_python: str, turns: int
) -> Iterator[Callable[..., dict[str, Timing]]]:
    """Starts `python -m module NAME` for each name, and gives a function that times one case."""
    with contextlib.ExitStack() as stack:
        workers = {}
        for name in names:
            command = [torch_python if "Torch" in name else sys.executable, "-m", module, name]
            workers[name] = stack.enter_context(
                subprocess.Popen(
                    command, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
            )

        def time_case(*case: Any) -> dict[str, Timing]:
            rounds = [[_ask(x, case) for x in workers.values()] for _ in range(turns + 1)]
            return {
                name: Timing(median(warm), first)
                for name, (first, *warm) in zip(names, zip(*rounds, strict=True), strict=True)
            }

        yield time_case


def serve(build: Callable[..., Work]) -> None:
    """A worker's side: the first turn of a case builds it, and the others time it."""
    current = None
    for line in sys.stdin:
        started, calls = time.perf_counter(), 1
        if line != current:
            work, current = build(*json.loads(line)), line
            work()
        else:
            work()
            while time.perf_counter() < started + TURN_SECONDS:
                work()
                calls += 1
        print((time.perf_counter() - started) / calls, flush=True)


def _ask(worker: subprocess.Popen[bytes], case: Sequence[Any]) -> float:
    assert worker.stdin and worker.stdout
    time.sleep(REST_SECONDS)
    worker.stdin.write(json.dumps(case).encode() + b"\n")
    worker.stdin.flush()
    return float(worker.stdout.readline())
