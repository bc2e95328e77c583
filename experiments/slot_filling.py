"""Finds the slots and the intent of a request, such as a flight's destination and date.

python -m experiments.slot_filling                          # ATIS
python -m experiments.slot_filling --data=snips
python -m experiments.slot_filling --cell=jordan --nobidirectional --nocrf
python -m experiments.slot_filling --data=sample --encoder=feedforward   # why memory matters
python -m experiments.slot_filling --workdir=RUN --prompt="arrive Taipei on November 2nd"
"""

import dataclasses

from experiments._tagger import TaggerConfig, tagger


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(TaggerConfig):
    sample = "tickets"

    budget: int = 90_000


EXPERIMENT = tagger("slot_filling", Config, "atis")
run, load = EXPERIMENT.run, EXPERIMENT.load

if __name__ == "__main__":
    from seqnets.cli import main

    main(EXPERIMENT, __doc__)
