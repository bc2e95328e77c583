"""Tags into spans, spans into tags, and how many spans a prediction got right."""

import collections
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

Scheme = Literal["IOB1", "BIO", "BIOES", "BILOU", "BMES", "plain"]

TAG = re.compile(r"O|([BIMELSU])(?:[-_](.*))?", re.IGNORECASE | re.ASCII)
# For a token that is alone, first, inside or last. If several schemes fit, the first is chosen.
LETTERS: dict[Scheme, str] = {
    "BIO": "BBII",
    "BIOES": "SBIE",
    "BILOU": "UBIL",
    "BMES": "SBME",
    "IOB1": "IIII",
}


class Span(NamedTuple):
    start: int
    end: int  # exclusive
    kind: str


class Counts(NamedTuple):
    """Numbers of spans. A share of nothing is 0, as in conlleval."""

    gold: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.gold + self.predicted, 1)


@functools.lru_cache(maxsize=4096)
def parse_tag(tag: str) -> tuple[str, str] | None:
    """A span tag's letter and kind; None for a plain tag such as NOUN."""
    match = TAG.fullmatch(tag)
    return ((match[1] or "O").upper(), match[2] or "") if match else None


def find_spans(tags: Sequence[str]) -> list[Span]:
    """Reads any scheme as conlleval does: a tag that cannot go on with a span opens a new one.

    >>> find_spans(["I-PER", "I-PER", "O", "S-LOC"])
    [Span(start=0, end=2, kind='PER'), Span(start=3, end=4, kind='LOC')]
    """
    spans = []
    start, open_kind, ended = 0, None, False
    for index, tag in enumerate((*tags, "O")):
        letter, kind = parse_tag(tag) or ("O", "")
        if ended or kind != open_kind or letter in "OBSU":
            if open_kind is not None:
                spans.append(Span(start, index, open_kind))
            start, open_kind = index, None if letter == "O" else kind
        ended = letter in "ELSU"
    return spans


def write_tags(spans: Iterable[Span], length: int, scheme: Scheme) -> list[str]:
    """The tags of spans that do not overlap. In "plain", a token's tag is its span's kind."""
    tags, previous = ["O"] * length, None
    for start, end, kind in sorted(spans):
        if scheme == "plain":
            tags[start:end] = [kind] * (end - start)
            continue
        alone, first, inside, last = list(LETTERS[scheme])
        if scheme == "IOB1" and previous == (start, kind):
            alone = first = "B"
        letters = alone if end - start == 1 else first + inside * (end - start - 2) + last
        tags[start:end] = [f"{letter}-{kind}" if kind else letter for letter in letters]
        previous = end, kind
    return tags


def detect_scheme(sentences: Iterable[Sequence[str]]) -> Scheme:
    """The scheme that would write the most tags as they stand, so a few slips do not sway it."""
    sentences = list(sentences)
    parsed = {tag: parse_tag(tag) for tags in sentences for tag in tags}
    letters = {tag: pair[0] for tag, pair in parsed.items() if pair}
    if len(letters) < len(parsed):
        return "plain"
    used, typed = set(letters.values()), any(pair[1] for pair in parsed.values() if pair)
    # Bare letters may be classes of their own, as S, M and L are.
    if not (typed or used > {"B"} or used in ({"O"}, {"I", "O"})):
        return "plain"
    agreed = dict.fromkeys(LETTERS, 0)
    for tags in sentences:
        spans = find_spans(tags)
        for scheme in agreed:
            written = zip(tags, write_tags(spans, len(tags), scheme), strict=True)
            agreed[scheme] += sum(letters[given] == tag[0] for given, tag in written)
    if not typed and "O" not in used and agreed["BMES"] == max(agreed.values()):
        return "BMES"  # word segmentation, though no word is long enough for an M
    return max(agreed, key=agreed.__getitem__)


def count_spans(
    gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]
) -> dict[str, Counts]:
    """By kind, in order of name. A span is correct if its two ends and its kind are."""
    tallies: dict[str, list[int]] = collections.defaultdict(lambda: [0, 0, 0])
    for gold_tags, predicted_tags in zip(gold, predicted, strict=True):
        if len(gold_tags) != len(predicted_tags):
            raise ValueError(f"{len(predicted_tags)} tags predicted for {len(gold_tags)} tokens")
        wanted, found = set(find_spans(gold_tags)), set(find_spans(predicted_tags))
        for column, spans in enumerate((wanted, found, wanted & found)):
            for span in spans:
                tallies[span.kind][column] += 1
    return {kind: Counts(*tallies[kind]) for kind in sorted(tallies)}


def total(counts: Mapping[str, Counts] | Iterable[Counts]) -> Counts:
    """All kinds together, which gives the micro-averaged scores that papers report."""
    rows = counts.values() if isinstance(counts, Mapping) else counts
    return Counts(*map(sum, zip(Counts(0, 0, 0), *rows, strict=True)))
