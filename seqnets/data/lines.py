"""The shared part of encoders whose inputs are short lines of text."""

import abc
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from seqnets.data import files
from seqnets.data.dataset import Examples, concatenate
from seqnets.messages import UserError


class LineEncoder(abc.ABC):
    @abc.abstractmethod
    def parse(self, text: str, labelled: bool) -> Examples:
        """One line as one example, or a `UserError` that says what a line must be."""

    def encode(self, inputs: Sequence[Any]) -> Examples:
        return concatenate([self.parse(str(text), False) for text in inputs])

    def read_inputs(self, path: Path, encoding: str) -> tuple[list[str], Examples]:
        return self._read(path, encoding, lambda line: self.parse(line, False))

    def read_labelled(self, path: Path, encoding: str) -> Examples:
        return self._read(path, encoding, lambda line: self.parse(line, True))[1]

    def _read(
        self, path: Path, encoding: str, parse: Callable[[str], Examples]
    ) -> tuple[list[str], Examples]:
        lines, examples = [], []
        for file in files.descendants(path) if path.is_dir() else [path]:
            for number, line in files.numbered_lines(file, encoding):
                if not fields(line):
                    continue  # a spreadsheet's empty row
                with files.at_line(file, number):
                    examples.append(parse(line))
                lines.append(line.strip())
        if not lines:
            raise UserError(f"{path} holds no inputs. Write one on each line.")
        return lines, concatenate(examples)


def fields(line: str) -> list[str]:
    """What spaces, commas, semicolons, quotes and arrows separate; full-width forms count too."""
    plain = unicodedata.normalize("NFKC", line).replace("->", " ")
    return re.findall(r"""[^\s,;|"'=→、]+""", plain)
