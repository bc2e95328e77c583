"""Pretrained word vectors in the text formats of GloVe, word2vec and fastText."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from seqnets.data import files
from seqnets.messages import UserError, notify

HEADER = re.compile(r"\s*([0-9]{1,12})\s+([0-9]{1,12})\s*")
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
LARGEST = float(np.finfo(np.float32).max)


def read_vectors(path: str | Path, words: Sequence[str]) -> np.ndarray:
    """A row for each word: its own entry, else the first in another case, else NaN."""
    path = files.existing(path)
    _require_text(path)
    wanted, lowered = set(words), {word.lower() for word in words}
    exact: dict[str, np.ndarray] = {}
    any_case: dict[str, np.ndarray] = {}
    for number, word, values in _entries(path):
        word = unicodedata.normalize("NFC", word)
        lower = word.lower()
        if (word in wanted and word not in exact) or (lower in lowered and lower not in any_case):
            vector = _parse(path, number, values)
            exact.setdefault(word, vector)
            any_case.setdefault(lower, vector)
    if not any_case:
        raise UserError(
            f"{path} has a vector for none of the data's words, such as "
            f"{', '.join(words[-3:])}. Is it for another language?"
        )
    lacking = np.full_like(next(iter(any_case.values())), np.nan)
    return np.stack([exact.get(word, any_case.get(word.lower(), lacking)) for word in words])


def _require_text(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the file of vectors in it.")
    with files.opened(path) as stream:
        opening = stream.read(1024)
    if re.search(b"[\0-\x08]", opening):
        raise UserError(
            f"{path} is binary, packed, or not UTF-8 text. Give vectors as UTF-8 text (.txt, .vec "
            "or .gz), with a word and its numbers on each line."
        )


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Published vectors are UTF-8, whatever the encoding of the data."""
    with files.opened(path) as stream:
        for number, raw in enumerate(stream, 1):
            try:
                line = raw.decode().removeprefix("\ufeff").rstrip("\r\n")
            except UnicodeError:
                raise UserError(
                    f"{path}, line {number} is not UTF-8, as vectors must be. Save it as UTF-8."
                ) from None
            if line.strip():
                yield number, line


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and values. Values are counted, but left as text for speed."""
    lines = _lines(path)
    first = next(lines, None)
    if first is None:
        raise UserError(f"{path} holds no vectors.")
    if header := HEADER.fullmatch(first[1]):
        size = int(header[2])
    else:
        size, lines = len(_fields(first[1])) - 1, itertools.chain([first], lines)
    if not size:
        raise UserError(f"{path}, line {first[0]} is not a word and numbers, separated by spaces.")
    count = 0
    for number, line in lines:
        count += 1
        line = line.replace("\t", " ").rstrip(" ")
        word, _, values = line.partition(" ")
        if line.count(" ") != size:
            fields = _fields(line)
            name, values = fields[:-size], " ".join(fields[-size:])
            # GloVe 840B has words that hold spaces, such as ". . ."
            if not name or (name[1:] and NUMBER.fullmatch(name[-1])):
                raise UserError(
                    f"{path}, line {number} has {len(fields) - 1} numbers, not {size} as line "
                    f"{first[0]} has it."
                )
            word = " ".join(name).strip(" ")
        yield number, word, values
    if header and count < int(header[1]):
        notify(f"{path} holds {count:,} of the {int(header[1]):,} vectors that its header counts.")


def _fields(line: str) -> list[str]:
    """Only spaces and tabs separate: U+00A0 and U+3000 occur within words."""
    return re.split(r"[ \t]+", line.rstrip(" \t"))


def _parse(path: Path, number: int, values: str) -> np.ndarray:
    try:
        vector = np.array([float(value) for value in values.split(" ")])
    except ValueError as error:
        raise UserError(
            f"{path}, line {number} is not a word and numbers: {error!s:.80}."
        ) from None
    if not (np.abs(vector) <= LARGEST).all():
        raise UserError(f"{path}, line {number} holds a number that is not finite.")
    return vector.astype(np.float32)
