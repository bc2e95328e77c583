"""For a file of one token a line: what separates the columns, and which column is which."""

import collections
import csv
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from seqnets.data.sentences import INTENT_NAMES, TAG_NAMES, TOKEN_NAMES, plain_name
from seqnets.data.spans import detect_scheme, parse_tag
from seqnets.messages import UserError

SENTENCE_NAMES = (
    *("sentence_id", "sent_id", "sentence_idx", "sentence_no", "sentence_number", "sentence"),
    *("sent", "句子编号", "句子"),
)
INDEX = re.compile(r"[0-9]+([-.][0-9]+)?")
CONLLU_WIDTH, CONLLU_UPOS = 10, 3


class Layout(NamedTuple):
    """Columns count from 0 here."""

    width: int
    token: int
    tag: int
    has_spans: bool
    indexed: bool
    sentence: int | None
    intent: int | None


def _delimited(delimiter: str, line: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        return [line]


# Tabs never go through `csv`: there a token may be a lone quote.
SEPARATORS: dict[str, Callable[[str], list[str]]] = {
    "tabs": lambda line: line.split("\t"),
    "commas": functools.partial(_delimited, ","),
    "semicolons": functools.partial(_delimited, ";"),
    "spaces": re.compile(r"[^ \t]+").findall,
    "white space": str.split,
}


def cells(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones that editors and spreadsheets leave at its end."""
    row = SEPARATORS[separator](line)
    while row and not row[-1].strip():
        row.pop()
    return row


def choose_separator(lines: Sequence[str]) -> str:
    """One that reveals a header, or else the one that gives the most lines the same width."""

    def merit(separator: str) -> tuple[bool, int]:
        rows = [cells(line, separator) for line in lines]
        widths = collections.Counter(len(row) for row in rows if len(row) > 1)
        agreeing = max(widths.values(), default=0) + rows.count([])
        return find_header(rows) is not None and 2 * widths.total() >= sum(
            map(bool, rows)
        ), agreeing

    return max(SEPARATORS, key=merit)


def find_header(rows: Sequence[list[str]]) -> int | None:
    """Which of the first rows names both tokens and tags. A title may lie above it."""
    for index, row in enumerate(rows[:10]):
        if _named(row, TOKEN_NAMES) is not None and _named(row, TAG_NAMES) is not None:
            return index
        if len(row) > 1 and _is_telling(row[-1]):
            break
    return None


def find_layout(
    path: Path, header: list[str], rows: Sequence[list[str]], tag_column: int | None
) -> Layout:
    widths = collections.Counter(len(row) for row in rows if len(row) > 1)
    width = len(header) or max(widths, key=widths.__getitem__, default=2)
    rows = [row + [""] * (width - len(row)) for row in rows if header or len(row) == width]
    columns = [[row[index].strip() for row in rows] for index in range(width)]
    indexed = width > 2 and _mostly(INDEX.fullmatch, columns[0], 0.9)
    spanned = [index for index, column in enumerate(columns) if _holds_spans(column)]
    token = _named(header, TOKEN_NAMES)
    if token is None:  # the MIT corpora put the tag first
        token = next((index for index in range(indexed, width) if index not in spanned), 0)
    spanned = [index for index in spanned if index != token]
    if tag_column is not None:
        tag = tag_column - 1
    elif spanned:
        tag = spanned[-1]
    elif (named := _named(header, TAG_NAMES)) is not None:
        tag = named
    else:
        tag = CONLLU_UPOS if indexed and width == CONLLU_WIDTH else width - 1
    if tag == token or (not indexed <= tag < width and tag not in spanned):
        raise UserError(
            f"{path} has {width} columns, counted from 1, with the tokens in column {token + 1}. "
            f"--tag_column={tag + 1} is not a column of tags."
        )
    others = _named(header, SENTENCE_NAMES), _named(header, INTENT_NAMES)
    return Layout(width, token, tag, tag in spanned, indexed, *others)


def _named(header: list[str], names: Sequence[str]) -> int | None:
    given = [plain_name(cell) for cell in header]
    return next((given.index(name) for name in names if name in given), None)


def _is_telling(tag: str) -> bool:
    """O or B-PER, but not a lone I, which is a word too."""
    parsed = parse_tag(tag.strip())
    return parsed is not None and (parsed[0] == "O" or bool(parsed[1]))


def _holds_spans(column: list[str]) -> bool:
    """Most is enough, or one mistyped tag would move the choice to another column."""
    return _mostly(_is_telling, column, 0.5) or detect_scheme([list(set(column))]) != "plain"


def _mostly(test: Callable[[str], object], column: list[str], share: float) -> bool:
    counts = collections.Counter(column)
    return sum(counts[cell] for cell in counts if test(cell)) > share * len(column)
