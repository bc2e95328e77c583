"""Sounds and files for the tests of speech data."""

from pathlib import Path

import numpy as np

from seqnets.data import sound, speech

PLAIN = speech.SpeechEncoder(["no", "yes"], "word", 8000, [0.0] * 40, [1.0] * 40)


def chord(rate=8000, seconds=0.3, pitch=110.0):
    """The same sound at any rate: harmonics up to 3.3 kHz that swell and fade."""
    time = np.arange(round(seconds * rate)) / rate
    tones = sum(np.sin(2 * np.pi * pitch * k * time + k * k) for k in range(1, int(3300 / pitch)))
    return 0.05 * tones * np.sin(np.pi * time / seconds) ** 2


def saved(name, content=None, rate=8000):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:  # a sound of its own for each file
        content = np.random.RandomState(list(name.encode())).uniform(-0.5, 0.5, 800)
    if isinstance(content, np.ndarray):
        content = sound.wav_bytes(content, rate)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def frames(*inputs):
    return PLAIN.encode(inputs)["frames"].flat().astype(float)
