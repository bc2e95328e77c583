"""Finds the slots and the intent of a request, such as a flight's destination and date.

python -m experiments.slot_filling                          # ATIS
python -m experiments.slot_filling --data=snips
python -m experiments.slot_filling --cell=jordan --nobidirectional --nocrf
python -m experiments.slot_filling --data=sample --encoder=feedforward   # why memory matters
python -m experiments.slot_filling --workdir=RUN --prompt="arrive Taipei on November 2nd"
"""

import dataclasses

from experiments._tagger import TaggerConfig, tagger
from seqnets.models import CellName


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(TaggerConfig):
    sample = "tickets"

    cell: CellName = "gru"
    embedding: int = 96
    piece_embedding: int = 32
    budget: int = 135_000
    learning_rate: float = 0.006
    weight_decay: float = 0.1
    embedding_dropout: float = 0.25
    word_dropout: float = 0.02
    adversarial: float = 0.015


EXPERIMENT = tagger("slot_filling", Config, "atis")
run, load = EXPERIMENT.run, EXPERIMENT.load

if __name__ == "__main__":
    from seqnets.cli import main

    main(EXPERIMENT, __doc__)
