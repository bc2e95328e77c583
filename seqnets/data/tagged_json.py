"""Tagged sentences as JSON Lines, or as one JSON list of the same records."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqnets.data import files, table_formats, tables
from seqnets.data.labelled_file import TEXT_NAMES
from seqnets.data.sentences import (
    INTENT_NAMES,
    TAG_NAMES,
    TOKEN_NAMES,
    Placed,
    Sentence,
    split_tokens,
)
from seqnets.messages import UserError

EXAMPLE = '{"tokens": ["to", "Taipei"], "tags": ["O", "B-city"]}'
OPENING = re.compile(r'\s*+(\[?\s*\{\s*"[^"]*"\s*:|\[+"[^"\t]*"[,\]])')


def is_json(path: Path, lines: dict[int, str]) -> bool:
    named = files.suffix(path) in tables.JSON
    return named or bool(OPENING.match("".join(itertools.islice(lines.values(), 3))))


def read(path: Path, lines: dict[int, str]) -> Iterator[Placed]:
    unit, records = table_formats.json_values(path, lines)
    for number, record in records:
        place = f"{path}, {unit} {number}"
        if (sentence := _sentence(place, record)).tokens:  # an empty record is as a blank line
            yield place, sentence


def read_inputs(path: Path, lines: dict[int, str]) -> Iterator[str | list[str]]:
    """Each record's tokens or text. It need have no tags."""
    unit, records = table_formats.json_values(path, lines)
    values = [record for _, record in records]
    if unit == "item" and len(lines) == 1 and files.suffix(path) != ".json" and _is_text(values):
        records = [(1, values)]  # one line of tokens, not an array of sentences
    for number, record in records:
        named = _named(record)
        key = _key(named, (*TOKEN_NAMES, *TEXT_NAMES.split()))
        if not _is_text(found := named[key] if key else record):
            raise UserError(
                f'{path}, {unit} {number} needs tokens or a text, as in {{"tokens": ["to", '
                '"Taipei"]} or {"text": "to Taipei"}.'
            )
        yield found


def _is_text(value: Any) -> bool:
    return isinstance(value, str | list) and all(isinstance(each, str) for each in value)


def _named(record: Any) -> dict[str, Any]:
    return {tables.name_key(key): record[key] for key in record} if isinstance(record, dict) else {}


def _sentence(place: str, record: Any) -> Sentence:
    named = _named(record)
    token_key, tag_key = _key(named, (*TOKEN_NAMES, "sentence")), _key(named, TAG_NAMES)
    if not token_key or not tag_key:
        raise UserError(f"{place} needs tokens and tags, as in {EXAMPLE}.")
    tokens, tags = named[token_key], named[tag_key]
    tags = tags.split() if isinstance(tags, str) else tags
    tokens = split_tokens(tokens, len(tags)) if isinstance(tokens, str) else tokens
    if tag_key != "label" and isinstance(named.get("label"), str):
        named.setdefault("intent", named["label"])
    intent = next((named[key] for key in INTENT_NAMES if named.get(key) is not None), "")
    for value in (*tokens, *tags, intent):
        if not isinstance(value, str):
            raise UserError(
                f"{place} holds {value!r:.60} where a token, tag or intent should be text, "
                f"as in {EXAMPLE}."
            )
    if len(tokens) != len(tags):
        raise UserError(f"{place} has {len(tokens)} tokens but {len(tags)} tags.")
    return Sentence(tokens, [tag.strip() for tag in tags], intent.strip() or None)


def _key(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    """A list is preferred, since "text" often lies beside "words"."""
    found = (name for kind in (list, str) for name in names if isinstance(record.get(name), kind))
    return next(found, None)
