"""Renders sections as one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence

import jinja2

from seqnets.report.sections import Section


def render(title: str, sections: Sequence[Section]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seqnets.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(title=title, sections=sections)
    return page.encode(errors="replace")
