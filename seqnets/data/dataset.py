"""What the trainer knows about data."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

Examples = dict[str, np.ndarray]  # arrays whose first axis is the example


class Encoder(Protocol):
    """Turns users' inputs into arrays, alike in training and prediction.

    It is a dataclass of JSON values, which the run folder keeps.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def blank(self) -> Examples:
        """One empty example, which gives a model its shapes."""

    def encode(self, inputs: Sequence[Any]) -> Examples:
        """Single inputs, such as the lines typed at a prompt. Their targets are blank."""

    def read_inputs(self, path: Path, encoding: str) -> tuple[list[str], Examples]:
        """Every input in a file or folder, with a name for each."""

    def read_labelled(self, path: Path, encoding: str) -> Examples:
        """Every example in a file or folder, with its target."""

    def describe(self, examples: Examples) -> str:
        """What was understood of the training data, for the user to check."""


@dataclasses.dataclass(frozen=True)
class Dataset:
    name: str  # what `--data` takes to load it again
    encoder: Encoder
    train: Examples
    valid: Examples | None = None
    test: Examples | None = None

    @property
    def parts(self) -> dict[str, Examples]:
        parts = {"train": self.train, "valid": self.valid, "test": self.test}
        return {name: examples for name, examples in parts.items() if examples is not None}

    def sha256(self) -> str:
        """A hash of the contents, so files may move but not change."""
        digest = hashlib.sha256(json.dumps(dataclasses.asdict(self.encoder)).encode())
        for part, examples in self.parts.items():
            for name, values in sorted(examples.items()):
                digest.update(f"{part} {name} {values.dtype} {values.shape}".encode())
                digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()


def count(examples: Mapping[str, Any]) -> int:
    return len(next(iter(examples.values())))


def take(examples: Examples, rows: np.ndarray | slice) -> Examples:
    return {name: values[rows] for name, values in examples.items()}


def concatenate(parts: Sequence[Examples]) -> Examples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
