"""Text with a tag for each token: a public set, a sample or a user's files."""

import re
from pathlib import Path
from typing import Literal

from seqnets.data import catalogue, conll, files, parts, slot_files, tagged_json, tagged_samples
from seqnets.data.sentences import Placed, Sentence, text_lines
from seqnets.data.spans import parse_tag
from seqnets.messages import UserError, notify

# How the paths of train, valid and test begin. BTC has no official split.
PUBLISHED: dict[str, tuple[str | tuple[str, ...], ...]] = {
    "atis": ("train", "valid", "test"),
    "snips": ("train", "valid", "test"),
    "btc": (("a", "b", "e", "g"), "h", "f"),
    "wnut17": ("wnut17train", "emerging.dev", "emerging.test"),
}
NOT_TEXT = {".doc", ".docx", ".ods", ".pdf", ".xls", ".xlsx", ".zip", ".parquet", ".arrow", ".pkl"}
LONG_SENTENCE, MANY_SENTENCES = 200, 10


def load(
    source: str,
    sample: Literal["tickets", "names"],
    valid_fraction: float,
    encoding: str,
    tag_column: int | None = None,
) -> tuple[str, dict[str, list[Sentence]]]:
    """The data's name, and the sentences of its parts."""
    if source == "sample":
        return source, tagged_samples.generate(sample)
    if source in PUBLISHED:
        return source, _published(source)
    path = parts.source_path(source, PUBLISHED)
    located = parts.locate(path)
    found = {part: _read_files(paths, encoding, tag_column) for part, paths in located.items()}
    return str(path), parts.split(
        found,
        valid_fraction,
        key=lambda sentence: " ".join(sentence.tokens),
        label=(lambda sentence: sentence.intent or "") if found["train"][0].intent else None,
    )


def read(path: str | Path, encoding: str, tag_column: int | None = None) -> list[Sentence]:
    """All of a labelled file or folder. `tag_column` counts from 1."""
    return _read_files(parts.data_files(files.existing(path)), encoding, tag_column)


def _published(name: str) -> dict[str, list[Sentence]]:
    paths = dict(zip(catalogue.CATALOGUE[name].files, catalogue.fetch(name), strict=True))
    return {
        part: _read_files([paths[file] for file in paths if file.startswith(start)], "utf-8", None)
        for part, start in zip(("train", "valid", "test"), PUBLISHED[name], strict=True)
    }


def _read_files(paths: list[Path], encoding: str, tag_column: int | None) -> list[Sentence]:
    slotted = [path for path in paths if slot_files.role(path) in {"seq.in", "seq.out"}]
    if slotted:
        folders = dict.fromkeys(path.parent for path in slotted)
        parts.pass_over(
            [path for path in paths if not slot_files.role(path)], "lying beside seq.in"
        )
        placed = [each for folder in folders for each in slot_files.read(folder, encoding)]
    else:
        placed = [each for path in paths for each in _read_file(path, encoding, tag_column)]
    if not any(any(sentence.tokens) for _, sentence in placed):
        raise UserError(f"{paths[0]} holds no tokens with tags.")
    _check_tags(placed)
    if len({sentence.intent is None for _, sentence in placed}) > 1:
        place = next(place for place, sentence in placed if sentence.intent is None)
        raise UserError(f"{place} has no intent, but other sentences have. Give one to each.")
    return [sentence for _, sentence in placed]


def _read_file(path: Path, encoding: str, tag_column: int | None) -> list[Placed]:
    if files.suffix(path) in NOT_TEXT:
        raise UserError(f"{path} is not plain text. Save it as CSV, JSON Lines or CoNLL.")
    lines = text_lines(path, encoding)
    if tagged_json.is_json(path, lines):
        return list(tagged_json.read(path, lines))
    placed = list(conll.read(path, lines, tag_column))
    lengths = [len(sentence.tokens) for _, sentence in placed]
    if len(lengths) >= MANY_SENTENCES and max(lengths) == 1:
        raise UserError(
            f"{path} has a blank line after every token. Leave one after each sentence."
        )
    if len(lengths) == 1 and lengths[0] > LONG_SENTENCE:
        notify(f"{path} is one sentence of {lengths[0]:,} tokens. A blank line ends a sentence.")
    return placed


def _check_tags(placed: list[Placed]) -> None:
    """One stray tag would turn scoring by spans into scoring by tokens."""
    tags = {tag for _, sentence in placed for tag in sentence.tags}
    plain = {tag for tag in tags if not parse_tag(tag)}
    typed = {tag for tag in tags - plain if tag[2:]}
    if wrong := {tag for tag in tags if not tag or _is_several(tag)}:
        _refuse(placed, wrong, "Each token needs one tag; in a table, write one token a row")
    if plain and len(typed) >= len(plain):
        _refuse(placed, plain, f"It must be the letter O or have a prefix, as {min(typed)} has")
    if all(map(str.isdecimal, tags)):
        notify("The tags are numbers, so they mark no spans. For spans, write O, B-PER and so on.")


def _is_several(tag: str) -> bool:
    pieces = re.findall(r"[\w.-]+", tag)
    return len(pieces) > 1 and all(map(parse_tag, pieces))


def _refuse(placed: list[Placed], wrong: set[str], advice: str) -> None:
    for place, sentence in placed:
        for token, tag in zip(sentence.tokens, sentence.tags, strict=True):
            if tag in wrong:
                raise UserError(
                    f"In the sentence at {place}, {token[:40]!r} has the tag {tag[:40]!r}. "
                    f"{advice}."
                )
