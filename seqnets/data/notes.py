"""Piano rolls as text, such as "C4 E4 - C4+E4+G4"."""

import re

import numpy as np

from seqnets.data.lines import fields
from seqnets.data.midi import KEYS, LOWEST, MAX_STEPS
from seqnets.messages import UserError

NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "b": -1, "♭": -1}
NOTE = re.compile(r"([a-g])([#♯b♭]?)([0-9])")
RESTS = {"-", "\u2013", "\u2014", "\u2212"}


def parse(text: str) -> np.ndarray:
    """Each word is a step: notes joined by "+", or "-" for a rest."""
    joined = "+".join(side.strip() for side in " ".join(fields(text)).split("+"))
    steps = joined.split()
    if len(steps) > MAX_STEPS:
        raise UserError(f"The notes are longer than the limit of {MAX_STEPS:,} steps.")
    roll = np.zeros((len(steps), KEYS), np.uint8)
    for row, step in zip(roll, steps, strict=True):
        if step not in RESTS:
            row[[_key(name) for name in step.split("+")]] = 1
    return roll


def spell(roll: np.ndarray) -> str:
    """The text that `parse` reads as this roll."""
    steps = ((np.flatnonzero(row) + LOWEST).tolist() for row in roll)
    return " ".join("+".join(map(name, pitches)) or "-" for pitches in steps)


def name(pitch: int) -> str:
    return f"{NAMES[pitch % 12]}{pitch // 12 - 1}"


def _key(note: str) -> int:
    if not (match := NOTE.fullmatch(note.lower())):
        raise UserError(f"{note[:40]!r} is not a note with its octave.")
    letter, accidental, octave = match.groups()
    key = NAMES.index(letter.upper()) + ACCIDENTALS[accidental] + 12 * (int(octave) + 1) - LOWEST
    if not 0 <= key < KEYS:
        raise UserError(f"{note} is not on the piano, which goes from A0 to C8.")
    return key
