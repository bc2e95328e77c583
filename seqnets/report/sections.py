"""What a report is made of. Text stays text: the page escapes all of it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from seqnets.report.charts import Chart


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the header first
    text_columns: int = 1  # the others are numbers
    prose: bool = False  # its text is long, and wraps


class Tile(NamedTuple):
    source: str  # a data URL
    caption: str = ""


class Gallery(NamedTuple):
    tiles: Sequence[Tile]
    title: str = ""
    small: bool = False


class Strip(NamedTuple):
    """A picture whose horizontal axis is time or place, stretched to the page's width."""

    source: str  # a data URL
    title: str = ""
    height: int = 8  # in lines of text
    marks: Sequence[tuple[float, str]] = ()  # below it, at places from 0 to 1


class Sound(NamedTuple):
    source: str  # a data URL


class Confusion(NamedTuple):
    labels: Sequence[str]
    counts: Sequence[Sequence[int]]


class Passage(NamedTuple):
    text: str


class Heatmap(NamedTuple):
    title: str
    source: str  # a data URL, with one column of pixels for each token
    tokens: Sequence[str]


class Word(NamedTuple):
    text: str
    shade: float = 0.0  # from −1 (blue) to 1 (red)
    tag: str = ""
    wanted: str = ""  # the true tag, if it is another


class Marked(NamedTuple):
    words: Sequence[Word]
    caption: str = ""


class Grid(NamedTuple):
    """Weights from 0 to 1, as shaded cells between two sequences."""

    title: str
    down: Sequence[str]
    across: Sequence[str]
    weights: Sequence[Sequence[float]]


Figure = Chart | Table | Gallery | Strip | Sound | Confusion | Passage | Heatmap | Marked | Grid


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    note: str
    figures: Sequence[Figure]
