"""What every reader of tagged text shares."""

import re
from pathlib import Path
from typing import NamedTuple

from seqnets.data import files
from seqnets.messages import UserError

# What columns and JSON keys are called, the likeliest first.
TOKEN_NAMES = (
    *("tokens", "token", "words", "word", "chars", "char", "characters", "character", "form"),
    *("text", "字", "词", "字符", "词语", "单词"),
)
TAG_NAMES = (
    *("tags", "tag", "ner_tags", "ner_tag", "ner", "slots", "slot", "slot_labels", "slot_tags"),
    *("bio", "labels", "label", "entity", "upos", "pos_tags", "pos", "标签", "标注", "词性"),
)
INTENT_NAMES = ("intent", "intent_label", "意图")


class Sentence(NamedTuple):
    tokens: list[str]
    tags: list[str]
    intent: str | None = None


Placed = tuple[str, Sentence]  # with its file and line, for messages


def plain_name(name: str) -> str:
    """One spelling for "NER tags" and "ner_tags"."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def text_lines(path: Path, encoding: str) -> dict[int, str]:
    """The lines that hold anything, by number."""
    lines = dict(files.numbered_lines(path, encoding))
    if any("\0" in line for line in lines.values()):
        raise UserError(f"{path} is not {encoding} text. If it is text, try --encoding=utf-16.")
    return lines


def split_tokens(text: str, count: int) -> list[str]:
    """Words, or characters if only those come to `count`, as in Chinese with no spaces."""
    words = re.findall(r"[^ \t]+", text)
    ways = (words, text.split(), list(text), list("".join(text.split())))
    return next((tokens for tokens in ways if len(tokens) == count), words)
