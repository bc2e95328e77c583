"""Short reviews from a small grammar. No word tells the label alone, as negation turns it over."""

import hashlib
import itertools

EXAMPLE = "There is nothing to like in this movie."
SIZE = 1000

Choices = tuple[list[str], list[str]]

THINGS = ["movie", "book", "play", "story", "show", "album"]
ADJECTIVES = ["good", "funny", "clever", "moving"], ["bad", "dull", "silly", "boring"]
VERBS = ["like", "love", "enjoy", "admire"], ["dislike", "hate", "regret", "resent"]
CHINESE_THINGS = ["这部电影", "这本书", "这个故事", "这首歌"]
CHINESE_ADJECTIVES = ["好看", "有趣", "精彩", "感人"], ["难看", "无聊", "糟糕", "乏味"]

# A sentence, its things, the words that keep or turn its sense, and those that praise or blame.
GRAMMAR: list[tuple[str, list[str], Choices, Choices]] = [
    (
        "There is {1} to {2} in this {0}.",
        THINGS,
        (["much", "plenty"], ["nothing", "little"]),
        VERBS,
    ),
    ("I {1} {2} this {0}.", THINGS, (["really", "do"], ["do not", "never"]), VERBS),
    ("This {0} is {1} {2}.", THINGS, (["very", "always"], ["not", "never"]), ADJECTIVES),
    ("I {1} that the {0} is {2}.", THINGS, (["think"], ["do not think"]), ADJECTIVES),
    ("{1} finds this {0} {2}.", THINGS, (["Everybody"], ["Nobody"]), ADJECTIVES),
    ("{0}{1}{2}。", CHINESE_THINGS, (["很", "非常"], ["不", "一点也不"]), CHINESE_ADJECTIVES),
    ("我{1}{0}{2}。", CHINESE_THINGS, (["觉得", "认为"], ["不觉得", "不认为"]), CHINESE_ADJECTIVES),
]


def reviews() -> list[tuple[str, str]]:
    """Texts and their labels, with `EXAMPLE` first."""
    found = [
        (sentence.format(*words), "positive" if negates == blames else "negative")
        for sentence, things, turns, opinions in GRAMMAR
        for negates, blames in itertools.product((0, 1), repeat=2)
        for words in itertools.product(things, turns[negates], opinions[blames])
    ]
    # A hash chooses alike in every version of Python.
    found.sort(
        key=lambda review: (review[0] != EXAMPLE, hashlib.sha256(review[0].encode()).digest())
    )
    return found[:SIZE]
