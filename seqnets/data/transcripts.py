"""What is said in a recording, in the one spelling that is learned and scored."""

import re
import unicodedata

from seqnets.data.vocabulary import UNSPACED

LETTER = rf"[^\W{UNSPACED}]"
STRAY_APOSTROPHE = re.compile(rf"(?<!{LETTER})'|'(?!{LETTER})")
NEEDLESS_SPACE = re.compile(rf" (?=[{UNSPACED}])|(?<=[{UNSPACED}]) ")
WORD = re.compile(rf"[^\s{UNSPACED}]+|\S")


def normalised(text: str) -> str:
    """Lower case and single spaces, with no punctuation but the apostrophes inside words.

    >>> normalised("'Don't  STOP', twenty-one: 打开 空调。")
    "don't stop twenty one打开空调"
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = STRAY_APOSTROPHE.sub(" ", "".join(map(_spoken, text)))
    return NEEDLESS_SPACE.sub("", " ".join(unicodedata.normalize("NFKC", text).split()))


def words(text: str) -> list[str]:
    """The units of the word error rate. Each Chinese character is one.

    >>> words("Don't 打开wifi!")
    ["don't", '打', '开', 'wifi']
    """
    return WORD.findall(normalised(text))


def _spoken(character: str) -> str:
    kind = unicodedata.category(character)
    if kind == "Cf":  # invisible, as a soft hyphen is
        return ""
    return " " if (kind[0] == "P" and character != "'") or kind == "Cc" else character
