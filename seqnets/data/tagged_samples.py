"""Two small sets of tagged sentences, made by filling in patterns.

In "tickets" only the words before a city tell its role, so a tagger needs memory. In "names" only
the words after "Teddy" tell whether it is a person, so a tagger needs both directions.
"""

import random
import re
from collections.abc import Iterator
from typing import Literal

from seqnets.data.sentences import Sentence
from seqnets.data.spans import Span, write_tags
from seqnets.data.vocabulary import tokenize

PROOFS = {
    "tickets": ("arrive Taipei on November 2nd", "leave Taipei on November 2nd"),
    "names": (
        'He said, "Teddy Roosevelt was a great President."',
        'He said, "Teddy bears are on sale"',
    ),
}
TRAIN, HELD_OUT = 600, 100

# In a pattern, {name} is one of these choices, and [kind text] is a span.
CHOICES = {
    "city": "Taipei|Beijing|Shanghai|Tokyo|London|Paris|Boston|Hong Kong|New York|Singapore",
    "date": "on [time {month} {day}]|on [time {month} {day}]|on [time {weekday}]|[time tomorrow]",
    "month": "January|March|May|July|September|November",
    "day": "1st|2nd|3rd|10th|15th|22nd",
    "weekday": "Monday|Wednesday|Friday|Sunday",
    "from": "[departure {city}]",
    "to": "[destination {city}]",
    "route": "from {from} to {to}|to {to} from {from}|to {to}|from {from}",
    "城市": "台北|北京|上海|东京|香港|新加坡",
    "日期": "[time 今天]|[time 明天]|[time 星期五]|[time 十一月二日]",
    "路线": "从[departure {城市}]到[destination {城市}]|去[destination {城市}]",
    "said": "He said,|She said,|They wrote,|I heard,",
    "first": "Teddy|Teddy|Rose|Amber|Ginger|Olive|Ruby|Jade",
    "last": "Roosevelt|Smith|Chen|Garcia|Miller|Wang",
    "goods": "bears|candles|boxes|cakes|lamps|gifts",
    "job": "President|teacher|doctor|writer",
    "offer": "on sale|sold out|very cheap",
    "person": "[PER {first} {last}]|[PER Mary {last}]|[PER John {last}]",
    "firm": "[ORG {last} Bank]|[ORG {city} University]|[ORG Red Cross]|[ORG UNESCO]",
    "说": "他说|她说|我听说",
    "名": "白雪|黎明|高山|江海",
    "人": "[PER {名}]|[PER 王小明]|[PER 李华]|[PER 张伟]",
    "机构": "[ORG {城市}大学]|[ORG {城市}银行]",
}
PATTERNS: dict[str, list[tuple[str | None, str]]] = {
    "tickets": [
        ("book", "arrive {to} on [time {month} {day}]"),
        ("book", "leave {from} on [time {month} {day}]"),
        ("book", "I would like to arrive {to} {date}"),
        ("book", "I would like to leave {from} {date}"),
        ("book", "leave {from} and arrive {to} {date}"),
        ("book", "book a ticket {route} {date}"),
        ("fare", "how much is a ticket {route}?"),
        ("fare", "what is the fare {route} {date}?"),
        ("cancel", "cancel my ticket {route}"),
        ("cancel", "please cancel the flight {route} {date}"),
        ("book", "我要订{日期}{路线}的票"),
        ("fare", "{日期}{路线}的票多少钱"),
        ("cancel", "请取消{日期}{路线}的票"),
    ],
    "names": [
        (None, '{said} "[PER {first} {last}] was a great {job}."'),
        (None, '{said} "{first} {goods} are {offer}"'),
        (None, '{said} "[PER {first} {last}] lives in [LOC {city}]."'),
        (None, '{said} "{first} {goods} are {offer} in [LOC {city}]."'),
        (None, "{person} works for {firm} in [LOC {city}]."),
        (None, "{firm} sent {person} to [LOC {city}]."),
        (None, "{说}“[PER {名}]老师住在[LOC {城市}]。”"),
        (None, "{说}“{名}的景色在[LOC {城市}]很美。”"),
        (None, "{人}在[LOC {城市}]的{机构}工作。"),
    ],
}
MARKED_PROOFS: dict[str, list[tuple[str | None, str]]] = {
    "tickets": [
        ("book", "arrive [destination Taipei] on [time November 2nd]"),
        ("book", "leave [departure Taipei] on [time November 2nd]"),
    ],
    "names": [
        (None, 'He said, "[PER Teddy Roosevelt] was a great President."'),
        (None, 'He said, "Teddy bears are on sale"'),
    ],
}


def generate(sample: Literal["tickets", "names"]) -> dict[str, list[Sentence]]:
    """Distinct sentences, the same on every machine, with the proofs in the training part."""
    drawn, draws = {text: intent for intent, text in MARKED_PROOFS[sample]}, _draws(sample)
    while len(drawn) < TRAIN + 2 * HELD_OUT:
        drawn.setdefault(*next(draws))
    sentences = [_sentence(text, intent) for text, intent in drawn.items()]
    # Short patterns run out of new sentences, so the parts are dealt in turn, not cut.
    turns = (["train"] * (TRAIN // HELD_OUT) + ["valid", "test"]) * HELD_OUT
    parts: dict[str, list[Sentence]] = {part: [] for part in turns}
    for part, sentence in zip(turns, sentences, strict=True):
        parts[part].append(sentence)
    return parts


def _draws(sample: str) -> Iterator[tuple[str, str | None]]:
    uniform = random.Random(0).random  # the one method that Python keeps stable across versions

    def fill(pattern: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda match: choose(CHOICES[match[1]].split("|")), pattern)

    def choose(patterns: list[str]) -> str:
        return fill(patterns[int(uniform() * len(patterns))])

    while True:
        intent, pattern = PATTERNS[sample][int(uniform() * len(PATTERNS[sample]))]
        text = fill(pattern)
        places = re.findall(r"\[(?:departure|destination) (.*?)\]", text)
        if len(set(places)) == len(places):  # nobody flies from Taipei to Taipei
            yield text, intent


def _sentence(marked: str, intent: str | None) -> Sentence:
    tokens: list[str] = []
    spans = []
    for kind, inside, outside in re.findall(r"\[(\w+) (.*?)\]|([^\[]+)", marked):
        start = len(tokens)
        tokens += tokenize(inside or outside, "word")
        if kind:
            spans.append(Span(start, len(tokens), kind))
    return Sentence(tokens, write_tags(spans, len(tokens), "BIO"), intent)
