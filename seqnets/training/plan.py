"""How long a run is."""

import math
from typing import NamedTuple

from seqnets.training.config import TrainConfig

MIN_VALIDATIONS, MAX_VALIDATIONS = 8, 100


class Plan(NamedTuple):
    steps: int  # where this run stops
    horizon: int  # where the learning-rate schedule ends
    steps_per_epoch: int
    eval_every: int


def make_plan(config: TrainConfig, steps_per_epoch: int) -> Plan:
    # Counted in steps, so that a small set is trained as long as a large one.
    afforded = round(config.budget / config.batch_size / steps_per_epoch)
    epochs = config.epochs or min(max(afforded, 1), config.most_epochs)
    steps = epochs * steps_per_epoch
    if config.steps:
        steps = min(config.steps, steps) if config.epochs else config.steps
    horizon = (config.schedule_epochs or epochs) * steps_per_epoch
    least, most = (math.ceil(horizon / looks) for looks in (MAX_VALIDATIONS, MIN_VALIDATIONS))
    eval_every = config.eval_every or min(max(steps_per_epoch, least), most)
    return Plan(steps, horizon, steps_per_epoch, eval_every)
