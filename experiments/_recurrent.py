"""The settings that the recurrent experiments share."""

import dataclasses

from seqnets.models import CellName
from seqnets.training import TrainConfig, setting

MAX_HIDDEN = 16_384


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecurrentConfig(TrainConfig):
    cell: CellName = setting("lstm", "The recurrent cell.", scope="model")
    hidden: int = setting(128, "Units in each layer.", scope="model", least=1, below=MAX_HIDDEN)
    layers: int = setting(1, "Layers, one above another.", scope="model", least=1, below=100)
