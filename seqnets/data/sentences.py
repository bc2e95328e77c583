"""What every reader of tagged text shares."""

import re
from typing import NamedTuple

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


def split_tokens(text: str, count: int) -> list[str]:
    """Words, or characters if only those come to `count`, as in Chinese with no spaces."""
    words = re.findall(r"[^ \t]+", text)
    ways = (words, text.split(), list(text), list("".join(text.split())))
    return next((tokens for tokens in ways if len(tokens) == count), words)
