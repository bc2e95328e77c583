"""Generated series, which need no network."""

import numpy as np

from seqnets.data.series_values import Series
from seqnets.data.time_steps import Times

HOURS, START = 2000, 1_704_067_200  # from 2024-01-01
WAVES = 600
SHAPES = {
    "sine": lambda phase: np.sin(2 * np.pi * phase),
    "square": lambda phase: np.where(phase % 1 < 0.5, 1.0, -1.0),
    "sawtooth": lambda phase: 2 * (phase % 1) - 1,
}


def seasons() -> Series:
    """Hourly readings with daily and weekly rhythms, slow weather and noise."""
    random, hours = np.random.RandomState(0), np.arange(HOURS)
    day, week = 2 * np.pi * hours / 24, 2 * np.pi * hours / (7 * 24)
    weather = np.convolve(random.randn(HOURS), np.hanning(96), "same") / 6
    temperature = 15 - 5 * np.cos(day - 0.8) + weather
    load = 300 - 40 * np.cos(day) - 25 * np.cos(2 * day) + 20 * np.sin(week) - 6 * weather
    visitors = 120 - 60 * np.cos(day - 0.5) * (1 + 0.3 * np.sin(week))
    values = np.stack([temperature, load, visitors], 1) + random.randn(HOURS, 3) * [0.5, 6, 8]
    times = Times(START + 3600.0 * hours, np.full(HOURS, np.nan), dated=True)
    return Series("sample", values, ["temperature", "load", "visitors"], times)


def waves(task: str) -> list[Series]:
    """Noisy waves of 40 to 80 steps, labelled by their shape or else by their period."""
    random, found = np.random.RandomState(0), []
    for index in range(WAVES):
        shape, period = list(SHAPES)[index % len(SHAPES)], random.uniform(8, 24)
        phase = np.arange(random.randint(40, 81)) / period + random.rand()
        values = random.uniform(0.7, 1.3) * SHAPES[shape](phase) + 0.1 * random.randn(len(phase))
        label = shape if task == "classify" else str(period)
        found.append(Series(f"wave {index}", values[:, None], ["value"], label=(label,)))
    return found
