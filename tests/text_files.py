"""Writing small files of text for the readers' tests."""

import csv
import io
from pathlib import Path


def saved(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def lines(form, rows):
    return "".join(form.format(*row) + "\n" for row in rows)
