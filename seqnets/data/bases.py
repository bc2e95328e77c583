"""Bases as bytes: A, C, G and T are 0 to 3, and any ambiguous base or gap is 4."""

import re

import numpy as np

from seqnets.messages import UserError

LETTERS = "ACGTN"
UNKNOWN = 4
CODES = dict(A=0, C=1, G=2, T=3, U=3) | dict.fromkeys("RYSWKMBDHVN-.", UNKNOWN)
CODES |= {letter.lower(): code for letter, code in CODES.items()}
MAX_TOTAL = 500_000_000

_FOREIGN = re.compile(rf"[^{re.escape(''.join(CODES))}\s]")
_TO_CODES = bytes.maketrans("".join(CODES).encode(), bytes(CODES.values()))
_TO_LETTERS = bytes.maketrans(bytes(range(len(LETTERS))), LETTERS.encode())
_COMPLEMENTS = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)


def is_sequence(text: str) -> bool:
    return bool(text.strip()) and not _FOREIGN.search(text)


def parse(text: str, where: str) -> np.ndarray:
    """White space is skipped. `where` names the sequence in an error.

    >>> parse("ACGT acgu N-", "").tolist()
    [0, 1, 2, 3, 0, 1, 2, 3, 4, 4]
    """
    if not (text := "".join(text.split())):
        raise UserError(f"{where} has no bases.")
    if foreign := _FOREIGN.search(text):
        raise UserError(
            f"{where}: {foreign[0]!r} at position {foreign.end():,} is not a base. "
            "DNA and RNA are read, but not protein."
        )
    return np.frombuffer(text.encode().translate(_TO_CODES), np.uint8)


def spell(bases: np.ndarray) -> str:
    return bases.tobytes().translate(_TO_LETTERS).decode()


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    return _COMPLEMENTS[bases[::-1]]


def check_total(total: int, where: object) -> None:
    if total > MAX_TOTAL:
        raise UserError(f"{where} takes the data past the limit of {MAX_TOTAL:,} bases.")
