"""Finds the names of people, places and organisations, or any other tags in CoNLL files.

python -m experiments.ner                                   # tweets: the Broad Twitter Corpus
python -m experiments.ner --data=my_conll_folder
python -m experiments.ner --data=sample --nobidirectional   # why both directions matter
python -m experiments.ner --workdir=RUN --prompt='He said, "Teddy bears are on sale"'
"""

import dataclasses

from experiments._tagger import TaggerConfig, tagger


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(TaggerConfig):
    sample = "names"

    hidden: int = 96
    budget: int = 64_000
    learning_rate: float = 0.008
    rarity: float = 2.0


EXPERIMENT = tagger("ner", Config, "btc")
run, load = EXPERIMENT.run, EXPERIMENT.load

if __name__ == "__main__":
    from seqnets.cli import main

    main(EXPERIMENT, __doc__)
