"""One token a line and a blank line between sentences: CoNLL, CoNLL-U and spreadsheets."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seqnets.data import columns, files, tables
from seqnets.data.columns import Layout
from seqnets.data.sentences import Placed, Sentence
from seqnets.data.spans import parse_tag
from seqnets.messages import UserError, notify

SAMPLED_LINES = 1000
METADATA = re.compile(r"# +(\w[\w.-]*( \w+)? *=|intent *:|new(doc|par)\s*$)", re.IGNORECASE)
REMARK = re.compile(r"#+ |#\w+ *=")
INTENT = re.compile(r"# *intent *[=:](.*)", re.IGNORECASE)
QUOTED = re.compile(r'"((?:[^"]|"")+)"')


class Row(NamedTuple):
    number: int
    line: str
    cells: list[str]


def read_tokens(path: Path, lines: dict[int, str]) -> list[list[str]] | None:
    """Each sentence's tokens, if the file plainly has one a line. It need have no tags."""
    kept = [(n, x) for n, x in lines.items() if not (_is_document_mark(x) or METADATA.match(x))]
    runs = itertools.groupby(enumerate(kept), lambda each: each[1][0] - each[0])
    blocks = [[line.strip() for _, (_, line) in run] for _, run in runs]
    in_blocks, sample = 1 < len(blocks) < len(kept), [line for _, line in kept[:SAMPLED_LINES]]
    is_named = files.suffix(path).startswith(".conll")
    if not columns.has_token_rows([x for x in sample if x[0] != "#"], in_blocks or is_named):
        bare = files.suffix(path) not in tables.SUFFIXES and columns.are_tokens(sample)
        if bare and (in_blocks or is_named):
            return blocks
        if not is_named:
            return None
    return [sentence.tokens for _, sentence in read(path, lines, None, needs_tags=False)]


def read(
    path: Path, lines: dict[int, str], tag_column: int | None, needs_tags: bool = True
) -> Iterator[Placed]:
    lines = {number: line for number, line in lines.items() if not _is_document_mark(line)}
    # A line that opens with # is a comment or a token, and only the others can tell which.
    certain = [line for line in lines.values() if not line.startswith("#")]
    separator = columns.choose_separator((certain or list(lines.values()))[:SAMPLED_LINES])
    rows = [Row(number, line, columns.cells(line, separator)) for number, line in lines.items()]
    header, rows = _behead(path, [row for row in rows if row.cells], separator)
    typical = [row.cells for row in rows if not row.line.startswith("#")]
    typical = typical or [row.cells for row in rows if not METADATA.match(row.line)]
    if not typical:
        return
    layout = columns.find_layout(header, typical)
    if needs_tags:
        layout = columns.choose_tags(path, layout, tag_column)
    if header and layout.intent is None:  # a note or a number beside an empty row leaves it empty
        rows = [row for row in rows if not _is_aside(row, layout)]
    intent = None
    for block in _blocks(rows, layout):
        body: list[Row] = []
        for row in block:
            if _is_comment(row, layout, opening=not body):
                stated = INTENT.match(row.cells[0] if len(row.cells) == 1 else row.line)
                intent = _one_intent(path, row, intent, stated[1] if stated else "")
                continue
            body.append(row := _complete(path, row, layout, separator, bool(header)))
            if needs_tags and not row.cells[layout.tag].strip():
                raise UserError(f"{path}, line {row.number} has no tag: {row.line[:60]!r}.")
            if layout.intent is not None:
                intent = _one_intent(path, row, intent, row.cells[layout.intent])
        if body:
            yield f"{path}, line {body[0].number}", _sentence(body, layout, intent)
            intent = None


def _is_document_mark(line: str) -> bool:
    return line.lstrip(' "').startswith("-DOCSTART-")


def _behead(path: Path, rows: list[Row], separator: str) -> tuple[list[str], list[Row]]:
    index = columns.find_header([row.cells if row.line[:2] != "# " else [] for row in rows[:10]])
    if index is None:
        return [], rows
    header = rows[index]
    if index:
        notify(f"Passed over what lies above the header of {path}, line {header.number}.")
    rows = [row for row in rows[index:] if row.cells != header.cells]
    if separator == "tabs":  # a header marks a spreadsheet's file, in which quotes are escaped
        rows = [row._replace(cells=list(map(_unquoted, row.cells))) for row in rows]
    return header.cells, rows


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := QUOTED.fullmatch(cell)) else cell


def _is_aside(row: Row, layout: Layout) -> bool:
    used = [cell for at, cell in enumerate(row.cells) if at in (layout.token, layout.tag)]
    return len(row.cells) > 1 and not any(used)


def _blocks(rows: list[Row], layout: Layout) -> Iterator[list[Row]]:
    """A sentence ends where its number changes or, with no such column, where lines are missing."""
    block, name = rows[:1], _sentence_name(rows[0], layout) if rows else ""
    for previous, row in itertools.pairwise(rows):
        name, before = _sentence_name(row, layout) or name, name
        if name != before if name else row.number > previous.number + 1:
            yield block
            block = []
        block.append(row)
    yield block


def _sentence_name(row: Row, layout: Layout) -> str:
    if layout.sentence is None or len(row.cells) <= max(layout.sentence, layout.token):
        return ""
    return row.cells[layout.sentence].strip()


def _is_comment(row: Row, layout: Layout, opening: bool) -> bool:
    if not row.line.startswith("#"):
        return False
    if layout.indexed or METADATA.match(row.line):
        return True
    fits = len(row.cells) == layout.width
    if fits and (layout.tag not in layout.spanned or parse_tag(row.cells[layout.tag].strip())):
        return False
    return opening and bool(REMARK.match(row.line)) and not parse_tag(row.cells[-1].strip())


def _complete(path: Path, row: Row, layout: Layout, separator: str, has_header: bool) -> Row:
    lacking = layout.width - len(row.cells)
    if lacking == 1 and "space" in separator and row.line[0].isspace():
        row = row._replace(cells=[row.line[0], *row.cells])  # the token is itself a space
    elif lacking > 0 and has_header:
        row = row._replace(cells=row.cells + [""] * lacking)
    if len(row.cells) != layout.width:
        raise UserError(
            f"{path}, line {row.number} should have {layout.width} columns but has "
            f"{len(row.cells)}: {row.line[:60]!r}. Write a token and its tag on each line, "
            f"separated by {separator}, and a blank line after each sentence."
        )
    return row


def _one_intent(path: Path, row: Row, known: str | None, stated: str) -> str | None:
    stated = stated.strip()
    if known and stated and known != stated:
        raise UserError(
            f"{path}, line {row.number} gives the intent {stated!r} to a sentence that has "
            f"{known!r}. Is a blank line missing?"
        )
    return stated or known


def _sentence(rows: list[Row], layout: Layout, intent: str | None) -> Sentence:
    if layout.indexed and any(row.cells[0].isdigit() for row in rows):
        # In CoNLL-U, 2-3 repeats words that follow, and 2.1 is a word that nobody wrote.
        ids = [columns.INDEX.fullmatch(row.cells[0]) for row in rows]
        rows = [row for row, found in zip(rows, ids, strict=True) if not (found and found[1])]
    tokens = [row.cells[layout.token] for row in rows]
    tags = [row.cells[layout.tag].strip() for row in rows]
    return Sentence([token.strip(" ") or token for token in tokens], tags, intent)
