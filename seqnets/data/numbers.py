"""Columns of numbers as people write them: 1234.5, 1,234.50, 1 234,5, ¥12, NA."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from seqnets.messages import UserError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "缺失", "缺测", "无"}
MISSING |= {"-", "--", "---", "\u2013", "\u2014", "?", ".", "..", "/"}
LARGEST = 1e30
UNDECIDED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # thousands, or three decimals?
WRITTEN = {
    mark: re.compile(
        rf"[+-]?(([0-9]+|[1-9][0-9]{{0,2}}([{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}})"
        rf"([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}

Place = Callable[[int], str]  # names a row's file and line


def is_number(cell: str) -> bool:
    return bool(_marks(_bare(cell)))


def read(columns: Sequence[Sequence[str]], place: Place) -> list[np.ndarray | None]:
    """Each column's values, with NaN where one is missing, or None if it holds mostly words.

    A column that does not show its decimal mark takes that of the others.
    """
    found = [_plain(cells) for cells in columns]
    marks = [
        _mark(cells) if values is None else "." * any("." in cell for cell in cells)
        for cells, values in zip(columns, found, strict=True)
    ]
    shown = set(filter(None, marks))
    shared = shown.pop() if len(shown) == 1 else ""
    for index, (cells, mark) in enumerate(zip(columns, marks, strict=True)):
        if found[index] is None and mark is not None:
            found[index] = _written(cells, mark or shared, place)
    return found


def _plain(cells: Sequence[str]) -> np.ndarray | None:
    """The quick way, for a column that can mean only what Python takes it for."""
    try:
        values = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None
    if "_" in "".join(cells):  # Python would take the id 3_14 for 314
        return None
    dotted = [cell for cell in cells if "." in cell]
    doubtful = dotted and all(map(UNDECIDED.fullmatch, dotted))
    return None if doubtful or (np.abs(values) > LARGEST).any() else values


def _bare(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).lower().replace("\u2212", "-").replace("\u2019", "'")
    text = re.sub("[$€£¥%]", "", text).strip()
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _marks(text: str) -> str:
    """The decimal marks under which a text is a number."""
    return "".join(mark for mark, form in WRITTEN.items() if form.fullmatch(text))


def _mark(cells: Sequence[str]) -> str | None:
    """The decimal mark that a column shows, "" if it shows none, and None if it is of words."""
    bare = {cell: _bare(cell) for cell in set(cells)}
    fitting = {text: _marks(text) for text in bare.values() if text not in MISSING}
    votes = [fitting[bare[cell]] for cell in cells if bare[cell] in fitting]
    if 2 * votes.count("") > len(votes):
        return None
    if "." in votes or "," in votes:
        return max(".,", key=votes.count)
    # Beside 987, 1,234 is in thousands. So is 1.230, as whatever keeps zeros would write 987.000.
    if any(re.fullmatch("[+-]?[0-9]{3}", text) for text in fitting):
        for match in filter(None, map(UNDECIDED.fullmatch, fitting)):
            if match[1] == "," or match[0].endswith("0"):
                return "." if match[1] == "," else ","
    return ""


def _written(cells: Sequence[str], mark: str, place: Place) -> np.ndarray:
    decimal, values = mark or ".", {}
    for cell in dict.fromkeys(cells):
        text, problem = _bare(cell), ""
        if text in MISSING:
            values[cell] = np.nan
        elif not WRITTEN[decimal].fullmatch(text):
            problem = "is not a number like the others in its column. Correct it, or leave it empty"
        elif not mark and "," in text:
            problem = (
                f"may be {text.replace(',', '')} or {text.replace(',', '.')}. Save the numbers "
                "with a decimal point and no thousands separators"
            )
        else:
            values[cell] = float(re.sub(f"[^-+0-9e{decimal}]", "", text).replace(",", "."))
            problem = f"is past the limit of {LARGEST:g}" * (abs(values[cell]) > LARGEST)
        if problem:
            raise UserError(f"{place(cells.index(cell))}: {cell[:40]!r} {problem}.")
    return np.array([values[cell] for cell in cells])
