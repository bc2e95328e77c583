"""Slot F1 on ATIS for each cell, in one direction and both, over several seeds.

python -m benchmarks.atis_cells [--seeds=3] [--workdir=runs/atis_cells]

The taggers have word ids and a softmax only, since a CRF would remember for a cell that cannot.
None has dropout on its outputs, since Jordan's outputs are the logits.
"""

import argparse
import contextlib
import sys
import typing
from statistics import mean, stdev
from typing import Any

from experiments import slot_filling
from seqnets.models import CellName

PLAIN: dict[str, Any] = dict(
    data="atis", crf=False, word_features=("id",), adversarial=0, dropout=0, epochs=15
)


def scores(workdir: str, cell: CellName, both: bool, seeds: int) -> str:
    results = []
    for seed in range(seeds):
        folder = f"{workdir}/{cell}-{'both' if both else 'forward'}-{seed}"
        config = slot_filling.Config(
            cell=cell, bidirectional=both, seed=seed, workdir=folder, **PLAIN
        )
        with contextlib.redirect_stdout(sys.stderr):
            results.append(100 * slot_filling.run(config).result["test"]["f1"])
    return f"{mean(results):.1f} ± {stdev(results):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workdir", default="runs/atis_cells")
    options = parser.parse_args()
    print("| Test F1, mean ± standard deviation | One direction | Both |\n|---|---|---|")
    for cell in typing.get_args(CellName):
        shown = [scores(options.workdir, cell, both, options.seeds) for both in (False, True)]
        print(f"| {cell} | {' | '.join(shown)} |", flush=True)
