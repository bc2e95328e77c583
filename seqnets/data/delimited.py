"""Text whose columns are set apart by commas, tabs or the like, as rows of cells."""

import collections
import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from seqnets.data import files
from seqnets.messages import UserError

SEPARATORS = "\t;|,"  # the comma comes last, as text beside another separator may hold it
ONE_COLUMN = "\0"  # a separator that no text holds
SAMPLE_LINES = 200
HEADER_LINES = 20  # how far down a header may lie

Row = tuple[int, list[str]]  # the number of its first line, and its cells


def rows(path: Path, encoding: str, is_name: Callable[[str], bool], separators: str) -> list[Row]:
    text = list(files.lines(path, encoding))
    if text and re.fullmatch(r"sep=.\n", text[0]):  # a hint for Excel
        text[0] = "\n"
    limit = csv.field_size_limit(2**31 - 1)
    try:
        separator = _separator(text, is_name, separators)
        if separator not in ("\t", ONE_COLUMN):
            return list(_quoted(path, text, separator))
        # Spreadsheets quote tab-separated text, but most programs write it as it is.
        try:
            found = list(_quoted(path, text, separator))
            if separator == ONE_COLUMN or not _swallowed(found, text):
                return found
        except UserError:
            pass
        return [(number, line.split(separator)) for number, line in enumerate(text, 1)]
    finally:
        csv.field_size_limit(limit)


def _separator(text: Sequence[str], is_name: Callable[[str], bool], separators: str) -> str:
    """The one that reveals a header, or else cuts most rows into equally many cells."""
    sample = [line for line in text[: 10 * SAMPLE_LINES] if line.strip()][:SAMPLE_LINES]

    def merit(separator: str) -> tuple[int, float]:
        # Read line by line, a stray quote hides no rows; read together, a cell may span lines.
        apart = [line.split(separator) for line in sample]
        together = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
        names = [
            sum(map(is_name, cells))
            for cells in together[:HEADER_LINES]
            if len(cells) > 1 or (separator == ONE_COLUMN and cells is together[0])
        ]
        if separator == ONE_COLUMN:
            return max(names, default=0), 0.49
        return max(names, default=0), max(
            _evenness(together), _evenness(apart) * (separator == "\t")
        )

    return max(separators + ONE_COLUMN, key=merit)


def _evenness(table: Sequence[list[str]]) -> float:
    widths = collections.Counter(len(cells) for cells in table if len(cells) > 1)
    return max(widths.values(), default=0) / max(len(table), 1)


def _quoted(path: Path, text: Sequence[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}: a quote opens here and does not close at the end of its "
            'cell. Put the whole cell in quotes, and write a quote inside it as "".'
        ) from error


def _swallowed(found: Sequence[Row], text: Sequence[str]) -> bool:
    """Whether two stray quotes have joined cells, or lines that are whole rows in themselves."""
    tabs = usual(line.count("\t") for line in text if "\t" in line)
    for number, cells in found:
        joined = "".join(cells)
        ends = text[number - 1], text[number - 1 + joined.count("\n")]
        suspect = "\n" in joined or ("\t" in joined and len(cells) <= tabs)
        if suspect and all(line.count("\t") >= max(len(cells) - 1, 1) for line in ends):
            return True
    return False


def usual(counts: Iterable[int]) -> int:
    tally = collections.Counter(counts)
    return max(tally, key=tally.__getitem__, default=0)
