"""Clips of a digit that visits eight places on a circle. The class is the order of the visits.

Every class shows the same frames, so a model that ignores their order cannot beat chance.
"""

import numpy as np

from seqnets.data import digits
from seqnets.data.dataset import Examples
from seqnets.data.splits import SPLIT_SEED

FRAMES, SIDE, DIGIT = 8, 32, 14
RADII, JITTER = (6, 8), 1  # pixels
ORDERS = {
    "clockwise": (0, 1, 2, 3, 4, 5, 6, 7),
    "anticlockwise": (0, -1, -2, -3, -4, -5, -6, -7),
    # Played backwards, a swing is a swing from the opposite place, so that can be no class.
    "swing": (0, 1, -1, 2, -2, 3, -3, 4),
    "star": (0, 3, 6, 1, 4, 7, 2, 5),
}
EITHER_WAY = ("swing", "star")  # these come with their mirror images
SIZES = {
    "moving_digits": {"train": 8000, "valid": 500, "test": 2000},
    "sample": {"train": 600, "valid": 100, "test": 200},
}
SHARES = {"train": slice(0, 3500), "valid": slice(3500, 4000), "test": slice(4000, 5000)}


def generate(name: str) -> dict[str, Examples]:
    """No digit appears in two parts."""
    random = np.random.RandomState(SPLIT_SEED)
    large = random.permutation(digits.sample_arrays()[0])
    small = (large.reshape(-1, DIGIT, 2, DIGIT, 2).sum((2, 4)) // 4).astype(np.uint8)
    found = {}
    for part, size in SIZES[name].items():
        labels = random.permutation(size).astype(np.int32) % len(ORDERS)
        chosen = np.resize(small[SHARES[part]], (size, DIGIT, DIGIT))
        found[part] = {"inputs": draw(chosen, labels, random), "labels": labels}
    return found


def draw(sprites: np.ndarray, labels: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Clips [n, 8, 32, 32, 1]. What is drawn from `random` does not depend on the labels."""
    n = len(labels)
    either_way = np.isin(list(ORDERS), EITHER_WAY)[labels, None]
    mirror = np.where(either_way, random.choice([-1, 1], (n, 1)), 1)
    places = np.array(list(ORDERS.values()))[labels] * mirror % FRAMES
    angles = 2 * np.pi * (random.uniform(size=(n, 1)) + places / FRAMES)
    offsets = random.uniform(*RADII, (n, 1)) * np.stack([np.sin(angles), np.cos(angles)])
    centres = SIDE / 2 + random.uniform(-JITTER, JITTER, (2, n, 1))
    tops, lefts = np.rint(centres + offsets - DIGIT / 2).astype(int)
    clips = np.zeros((n, FRAMES, SIDE, SIDE), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(clips, (DIGIT,) * 2, (2, 3), writeable=True)
    windows[np.arange(n)[:, None], np.arange(FRAMES), tops, lefts] = sprites[:, None]
    return clips[..., None]
