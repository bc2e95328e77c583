"""A training step of ResNet-20 on 128 images of 32×32, beside stock Flax and PyTorch.

python -m benchmarks.resnet [--torch_python=PATH]
"""

from benchmarks.resnet_cases import CONTENDERS, STEPS
from benchmarks.turns import contest, machine, parser

if __name__ == "__main__":
    python = parser(__doc__).parse_args().torch_python
    print(machine())
    print("\n| Contender | Step, ms | × seqnets | Set-up and first steps, s |")
    print("|---|---|---|---|")
    with contest("benchmarks.resnet_cases", list(CONTENDERS), python, 5) as time_case:
        timings = time_case()
    for name, (seconds, set_up) in timings.items():
        ratio = seconds / timings["seqnets"].seconds
        print(f"| {name} | {1000 * seconds / STEPS:.0f} | {ratio:.2f} | {set_up:.1f} |")
