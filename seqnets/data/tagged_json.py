"""Tagged sentences as JSON Lines, or as one JSON list of the same records."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqnets.data import files
from seqnets.data.sentences import (
    INTENT_NAMES,
    TAG_NAMES,
    TOKEN_NAMES,
    Placed,
    Sentence,
    plain_name,
    split_tokens,
)
from seqnets.messages import UserError

EXAMPLE = '{"tokens": ["to", "Taipei"], "tags": ["O", "B-city"]}'
OPENING = re.compile(r'\s*+\[?\s*\{\s*"[^"]*"\s*:')
HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def is_json(path: Path, lines: dict[int, str]) -> bool:
    named = files.suffix(path) in {".json", ".jsonl", ".ndjson"}
    return named or bool(OPENING.match("".join(itertools.islice(lines.values(), 3))))


def read(path: Path, lines: dict[int, str]) -> Iterator[Placed]:
    for place, record in _records(path, lines):
        sentence = _sentence(place, record)
        if sentence.tokens:  # an empty record is as a blank line
            yield place, sentence


def _records(path: Path, lines: dict[int, str]) -> Iterator[tuple[str, Any]]:
    if re.match(r"\s*(\[|\{\s*$)", next(iter(lines.values()), "")):
        whole = _parse(path, 1, "\n".join(lines.get(n + 1, "") for n in range(max(lines))))
        for number, record in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"{path}, record {number}", record
    else:
        for number, line in lines.items():
            yield f"{path}, line {number}", _parse(path, number, line)


def _parse(path: Path, number: int, text: str) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {number + error.lineno - 1} is not JSON ({error.msg}). "
            f"Write one record a line, as in {EXAMPLE}."
        ) from error
    except RecursionError as error:
        raise UserError(f"{path}, line {number} is nested too deeply.") from error


def _sentence(place: str, record: Any) -> Sentence:
    named = {plain_name(key): record[key] for key in record} if isinstance(record, dict) else {}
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
        if not isinstance(value, str) or HALF_CHARACTER.search(value):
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
