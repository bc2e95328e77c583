"""Text into tokens, tokens into numbers, and back."""

import collections
import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from seqnets.messages import UserError

Unit = Literal["character", "word", "spaced"]

UNKNOWN, NEWLINE = 0, 1
SPECIAL = ["<unk>", "\n"]

# Scripts written without spaces (Han and kana) and their punctuation: each sign is a token.
UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U000323af"
PUNCTUATION = r"!-/:-@\[-`{-~\u00a1\u00ab\u00bb\u00bf\u2010-\u205e"
LETTERS = rf"[^\s{PUNCTUATION}{UNSPACED}]+"
PATTERNS = {
    "word": re.compile(rf"{LETTERS}(?:(?:['\u2019-]|(?<=\d)[.,:](?=\d)){LETTERS})*|\n|\S"),
    "spaced": re.compile(r"\S+|\n"),
}
UNDECODED = re.compile("[\ud800-\udfff]")  # as Python keeps bytes that it could not read
NO_SPACE = re.compile(
    rf" (?=[,.;:!?)\]\u201d])|(?<=[(\[\u201c]) | (?=[{UNSPACED}])|(?<=[{UNSPACED}]) "
)


def tokenize(text: str, unit: Unit) -> Iterable[str]:
    """Characters; words and punctuation; or whatever white space separates. Line ends are tokens.

    >>> list(tokenize("Don't panic, 鱼离不开water!", "word"))
    ["Don't", 'panic', ',', '鱼', '离', '不', '开', 'water', '!']
    """
    text = unicodedata.normalize("NFC", text)  # é is one token however it was typed
    return text if unit == "character" else map(re.Match.group, PATTERNS[unit].finditer(text))


def only_text(inputs: Sequence[Any]) -> Sequence[str]:
    if wrong := [text for text in inputs if not isinstance(text, str)]:
        raise UserError(f"An input must be text, not {wrong[0]!r}.")
    if any(map(UNDECODED.search, inputs)):
        raise UserError("The input is in another encoding. Name it, as in --encoding=gbk.")
    return inputs


def commonest(text: str, unit: Unit, size: int, known: Iterable[str] = ()) -> list[str]:
    """The unknown token, the line end, the text's commonest tokens, then any `known` before.

    A word seen once stays unknown, so that a model learns how often to expect a new word.
    """
    counts, known = collections.Counter(tokenize(text, unit)), dict.fromkeys(known)
    least = 2 if unit == "word" else 1
    common = [token for token, count in counts.most_common() if count >= least or token in known]
    return list(dict.fromkeys([*SPECIAL, *common, *known]))[:size]


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    unit: Unit
    tokens: list[str]

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def ids(self, text: str) -> np.ndarray:
        found = map(self._index.get, tokenize(text, self.unit), itertools.repeat(UNKNOWN))
        return np.fromiter(found, np.int32)

    def text(self, ids: Iterable[int], after: int = NEWLINE) -> str:
        """The tokens as they would be written following the token `after`."""
        tokens = [self.tokens[index] for index in (after, *ids)]
        text = ("" if self.unit == "character" else " ").join(tokens)
        if self.unit != "character":
            text = re.sub(" ?\n ?", "\n", text)
        return (NO_SPACE.sub("", text) if self.unit == "word" else text)[len(tokens[0]) :]
