import random

import pytest
from seqeval import metrics
from seqeval.metrics.sequence_labeling import get_entities

from seqnets.data.spans import (
    Counts,
    Span,
    count_spans,
    detect_scheme,
    find_spans,
    total,
    write_tags,
)

SCHEMES = ["IOB1", "BIO", "BIOES", "BILOU", "BMES"]
KINDS = ["PER", "WORK-OF-ART"]


def any_tags(seed, letters):
    """Most of these sequences are ill-formed."""
    tags = ["O", "O", *(f"{letter}-{kind}" for letter in letters for kind in KINDS)]
    draw = random.Random(seed)
    return [draw.choices(tags, k=index % 9) for index in range(400)]


@pytest.mark.parametrize("letters", ["BI", "BIES"])
def test_spans_and_scores_are_seqevals(letters):
    gold, predicted = any_tags(0, letters), any_tags(1, letters)
    for tags in gold:
        assert [(kind, a, b - 1) for a, b, kind in find_spans(tags)] == get_entities(tags)
    counts = count_spans(gold, predicted)
    for name in ["precision", "recall", "f1"]:
        score = getattr(metrics, f"{name}_score")
        assert getattr(total(counts), name) == pytest.approx(score(gold, predicted))
        by_kind = [getattr(each, name) for each in counts.values()]
        assert by_kind == pytest.approx(score(gold, predicted, average=None))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_same_spans_score_the_same_in_every_scheme(scheme):
    given = any_tags(0, "BI"), any_tags(1, "BI")
    gold, predicted = ([write_tags(find_spans(t), len(t), scheme) for t in side] for side in given)
    assert list(map(find_spans, gold)) == list(map(find_spans, given[0]))
    assert count_spans(gold, predicted) == count_spans(*given)
    assert detect_scheme(iter(gold)) == scheme


@pytest.mark.parametrize(
    ("scheme", "letters"),
    list(zip(SCHEMES, ["IIIBO", "BIIBO", "BIESO", "BILUO", "BMESO"], strict=True)),
)
def test_each_scheme_has_its_letters(scheme, letters):
    assert write_tags([Span(3, 4, ""), Span(0, 3, "")], 5, scheme) == list(letters)


def test_tags_are_read_as_people_type_them():
    tags = ["B_PER", "i-PER", "o", "b_from_city", "I-from_city", "IN"]
    assert find_spans(tags) == [(0, 2, "PER"), (3, 5, "from_city")]


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("NOUN IN B -LRB-", "plain"),
        ("PER PER O", "plain"),
        ("S M L", "plain"),
        ("B", "plain"),
        ("O O", "BIO"),
        ("B I O", "BIO"),
        ("B E S", "BMES"),
        ("B-X I-X O B-X O I-X O B-Y E-Y B-Y", "BIO"),
    ],
)
def test_the_scheme_is_the_one_that_fits_best(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme


def test_no_spans_score_zero_and_unequal_lengths_are_refused():
    assert total(count_spans([["O"]], [["O"]])) == Counts(0, 0, 0)
    assert Counts(0, 0, 0).f1 == Counts(0, 0, 0).precision == Counts(0, 0, 0).recall == 0
    with pytest.raises(ValueError, match="1 tags predicted for 2"):
        count_spans([["O", "O"]], [["O"]])
