"""Generated chord progressions in four parts, in C major and C minor."""

import numpy as np

from seqnets.data.midi import KEYS, LOWEST
from seqnets.data.splits import SPLIT_SEED

PIECES = 300
SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 11)}
# The degrees that may follow each chord, with 0 for the tonic.
FOLLOWERS = {0: (3, 4, 5, 1), 1: (4,), 3: (4, 1, 0), 4: (0, 0, 5), 5: (3, 1)}
BASS = 43  # the bottom of the bass's octave
UPPER = (55, 65)  # the bottom of the other voices' octave wanders between these


def pieces() -> list[tuple[np.ndarray, str]]:
    """Rolls of two to four phrases, each with its mode."""
    random = np.random.RandomState(SPLIT_SEED)
    modes = list(SCALES) * (PIECES // len(SCALES))
    return [(_piece(SCALES[mode], random), mode) for mode in modes]


def _piece(scale: tuple[int, ...], random: np.random.RandomState) -> np.ndarray:
    degrees = [degree for _ in range(random.randint(2, 5)) for degree in _phrase(random)]
    roll = np.zeros((len(degrees), KEYS), np.uint8)
    bottom = random.randint(*UPPER)
    for step, degree in enumerate(degrees):
        if step and degree != degrees[step - 1]:
            bottom = min(max(bottom + random.randint(-2, 3), UPPER[0]), UPPER[1])
        triad = [scale[(degree + third) % 7] for third in (0, 2, 4)]
        pitches = [BASS + (triad[0] - BASS) % 12, *(bottom + (x - bottom) % 12 for x in triad)]
        roll[step, np.array(pitches) - LOWEST] = 1
    return roll


def _phrase(random: np.random.RandomState) -> list[int]:
    """Eight beats that leave the tonic and return to it from the dominant."""
    degrees = [0]
    while len(degrees) < 5:
        choices = FOLLOWERS[degrees[-1]]
        degrees.append(choices[random.randint(len(choices))])
    return [*degrees, 4, 0, 0]
