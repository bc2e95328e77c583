"""The next steps of a series."""

import dataclasses
import json
from typing import Any, Literal

import flax.linen as nn
import jax.numpy as jnp

from seqnets.data.forecasts import ForecastEncoder
from seqnets.layers import Mode
from seqnets.tasks.task import Batch, Outcome, Task, Variables, masked_means, short

Loss = Literal["mae", "mse"]


@dataclasses.dataclass(frozen=True)
class Forecasting(Task):
    """Errors in units of each column's spread in training, beside those of repeating the last
    value. Missing targets count for nothing.
    """

    model: nn.Module
    encoder: ForecastEncoder
    loss: Loss = "mse"

    def apply(self, variables: Variables, carry: None, batch: Batch, mode: Mode) -> Outcome:
        past, known = self.inputs(batch), ~jnp.isnan(batch["targets"])
        truth = jnp.where(known, batch["targets"], 0)
        forecast: Any = self.model.apply(variables, past, mode)
        errors = {
            "mse": jnp.square(forecast - truth),
            "mae": jnp.abs(forecast - truth),
            "last_value_mse": jnp.square(past[:, -1:, self.encoder.target_places] - truth),
        }
        metrics = masked_means(errors, mode, known)
        return Outcome({"loss": metrics[self.loss], **metrics}, {"forecast": forecast}, {}, None)

    def headline(self) -> str:
        return "mse"

    def decode(self, outputs: Batch) -> list[dict[str, Any]]:
        """In the columns' own units, with the times of the steps where they are known."""
        records = []
        for forecast, times in zip(outputs["forecast"], outputs["times"], strict=True):
            columns = map(short, self.encoder.restore(forecast).T)
            record = {"prediction": dict(zip(self.encoder.targets, columns, strict=True))}
            records.append(record | ({"times": known} if (known := json.loads(times)) else {}))
        return records
