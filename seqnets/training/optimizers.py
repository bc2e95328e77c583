"""Update rules and learning-rate schedules."""

from typing import Any

import jax
import optax

from seqnets.training.config import TrainConfig

FINAL_RATE = 0.01  # of the peak; not zero, so that a continued run still learns


def make_schedule(config: TrainConfig, horizon: int) -> optax.Schedule:
    """The rate at each step. It is never zero, and past the horizon the last rate holds."""
    peak, rising = config.learning_rate, int(config.warmup * horizon)
    falling = max(horizon - rising - 1, 1)
    after = {
        "constant": optax.constant_schedule(peak),
        "linear": optax.linear_schedule(peak, peak * FINAL_RATE, falling),
        "cosine": optax.cosine_decay_schedule(peak, falling, FINAL_RATE),
    }[config.schedule]
    if rising == 0:
        return after
    warmup = optax.linear_schedule(peak / (rising + 1), peak, rising)
    return optax.join_schedules([warmup, after], [rising])


def make_direction(config: TrainConfig) -> optax.GradientTransformation:
    """Turns gradients into the direction that a step descends, before the rate is applied."""
    rule = {
        "adam": optax.scale_by_adam(),
        "sgd": optax.identity(),
        "momentum": optax.trace(0.9, nesterov=True),
        "rmsprop": optax.scale_by_rms(),
    }[config.optimizer]
    clip = optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()
    decay = optax.identity()
    if config.weight_decay:
        decay = optax.add_decayed_weights(config.weight_decay, mask=_matrices)
    return optax.chain(clip, rule, decay)


def _matrices(params: Any) -> Any:
    return jax.tree.map(lambda values: values.ndim > 1, params)
