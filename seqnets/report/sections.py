"""What a report is made of. Text stays text: the page escapes all of it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from seqnets.report.charts import Chart


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the header first
    text_columns: int = 1  # the others are numbers


class Tile(NamedTuple):
    source: str  # a data URL
    caption: str = ""


class Gallery(NamedTuple):
    tiles: Sequence[Tile]
    title: str = ""
    small: bool = False


class Confusion(NamedTuple):
    labels: Sequence[str]
    counts: Sequence[Sequence[int]]


class Passage(NamedTuple):
    text: str


class Heatmap(NamedTuple):
    title: str
    source: str  # a data URL, with one column of pixels for each token
    tokens: Sequence[str]


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    note: str
    figures: Sequence[Chart | Table | Gallery | Confusion | Passage | Heatmap]
