"""An epoch of a bidirectional tagger on ATIS, beside PyTorch.

python -m benchmarks.tagger [--torch_python=PATH]
"""

from benchmarks.turns import contest, machine, parser

NAMES = ["seqnets", "PyTorch, packed", "PyTorch, equal lengths"]

if __name__ == "__main__":
    flags = parser(__doc__)
    print(machine())
    print("\n| Cell | Contender | Epoch, s | × seqnets | Set-up and first epoch, s |")
    print("|---|---|---|---|---|")
    with contest("benchmarks.tagger_cases", NAMES, flags.parse_args().torch_python, 5) as time_case:
        for cell in ("lstm", "gru"):
            timings = time_case(cell)
            for name, (seconds, set_up) in timings.items():
                ratio = seconds / timings["seqnets"].seconds
                print(f"| {cell} | {name} | {seconds:.2f} | {ratio:.2f} | {set_up:.1f} |")
