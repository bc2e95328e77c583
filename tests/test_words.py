import json
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments import ner, sentiment
from seqnets.data import spans
from seqnets.data.sentence_encoder import as_sentences
from seqnets.data.subwords import UNKNOWN, Subwords
from seqnets.data.tagged import Sentence
from seqnets.data.tokens import Splitter, split_words
from seqnets.data.words import BUCKETS, hashed_trigrams, learn_words
from seqnets.messages import UserError

FEATURES = ("id", "trigrams", "characters", "subwords")
TEXTS = ["Frodo likes apples, and Sam likes Frodo.", "山姆喜欢apple pie。", "Sam's apples"] * 2
WORDS = learn_words(map(split_words, TEXTS), FEATURES, 4, {})


def test_the_vocabulary_is_capped_and_other_words_share_an_entry():
    assert list(WORDS.counts) == ["<other>", "frodo", "likes", "apples"]
    words = ("FRODO", "\uff26rodo", "Gandalf", "Sam")
    assert [WORDS.id(word) for word in words] == [1, 1, 0, 0]


def test_an_unseen_word_has_features_and_shares_some_with_words_like_it():
    found = WORDS.word_features([["apples", "applet", "Gandalf"]])
    apples, applet, gandalf = ({*row} - {0} for row in found["trigrams"].flat())
    assert (len(apples & applet), len(apples & gandalf), len(gandalf)) == (4, 0, 7)
    for name in ("characters", "subwords"):
        assert len(np.unique(found[name].flat(), axis=0)) == 3


def test_capitals_change_nothing_for_a_model_that_never_saw_any():
    for training, alike in (("to rome", True), ("To Rome", False)):
        words = learn_words([training.split()] * 2, ["characters"], 9, {})
        assert (
            np.array_equal(*words.word_features([["Rome", "rome"]])["characters"].flat()) == alike
        )


def test_hashes_and_subwords_are_the_same_in_another_process():
    assert hashed_trigrams("apple")[1] == 1 + zlib.crc32(b"app") % (BUCKETS - 1)
    code = (
        "import json, sys; from seqnets.data import subwords, words; "
        "print(json.dumps([words.hashed_trigrams('apple'), "
        "subwords.Subwords.learn(json.load(sys.stdin), 20).model]))"
    )
    there = subprocess.check_output([sys.executable, "-c", code], input=json.dumps(TEXTS).encode())
    assert json.loads(there) == [hashed_trigrams("apple"), Subwords.learn(TEXTS, 20).model]


@settings(max_examples=50)
@given(st.lists(st.lists(st.text(max_size=30), max_size=4), min_size=1, max_size=3))
def test_any_tokens_are_encoded_within_their_tables(sentences):
    found = WORDS.word_features(sentences)
    assert [row.tolist() for row in found["tokens"]] == sentences
    for name, rows in WORDS.names.items():
        assert (
            0 <= found[name].flat().min(initial=0) <= found[name].flat().max(initial=0) < len(rows)
        )


def test_subwords_give_the_text_back_and_keep_chinese_characters_apart():
    subwords = Subwords.learn(TEXTS, 100)
    assert [subwords.text(ids) for ids in subwords.ids(TEXTS)] == TEXTS
    assert [subwords.pieces[i] for i in subwords.ids(["山姆喜欢"])[0]] == [*"山姆喜欢"]
    assert subwords.ids(["", "</s>"])[0] == [] and UNKNOWN in subwords.ids(["鱼"])[0]
    assert Subwords.learn(["Sam likes pie"], 100, known=subwords) == subwords
    assert "鱼" in Subwords.learn(["鱼"], 100, known=subwords).pieces


def test_raw_and_tokenised_text_split_alike():
    assert split_words("It's not bad, isn\u2019t it")[:5] == split_words("It 's not bad ,")[:5]
    assert split_words("很好吃very good的") == ["很", "好", "吃", "very", "good", "的"]


@pytest.mark.parametrize(
    ("known", "tokens"),
    [
        ({"i'd", "fly"}, ["I'd", "#", "go", "去", "北", "京", "12"]),
        ({"'d", "#fly", "北京"}, ["I", "'d", "#go", "去", "北京", "12"]),
        ({"北", "1"}, [*"I'd#go去北京12"]),
    ],
)
def test_a_tagger_splits_raw_text_as_its_training_data_was(known, tokens):
    assert Splitter({"...": 1} | dict.fromkeys(known, 100))("I'd #go 去北京12") == tokens


def test_only_training_data_makes_the_vocabulary_tags_and_labels(capsys):
    train = [Sentence(["to", "Rome"], ["O", "B-city"], x) for x in ("go", "stay")]
    test = [Sentence(["to", "Mars"], ["O", "B-planet"], x) for x in ("GO ", "fly")]
    data = ner.Config().encode("x", {"train": train, "test": test})
    assert (data.encoder.id("Mars"), data.encoder.tags) == (0, ["B-city", "O"])
    assert (data.test["tags"].flat().tolist(), data.test["labels"].tolist()) == (
        [1, -1] * 2,
        [0, -1],
    )
    assert "2 tags in the test part are not in training" in capsys.readouterr().err


def test_every_tag_scheme_gives_the_same_examples_and_gets_its_own_tags_back():
    found = [
        spans.Span(0, 3, "WORK-OF-ART"),
        spans.Span(3, 4, "WORK-OF-ART"),
        spans.Span(5, 6, "X"),
    ]
    inside = set()
    for scheme in ("IOB1", "BIO", "BIOES", "BILOU", "BMES"):
        tags = spans.write_tags(found, 7, scheme)
        data = ner.Config().encode("x", {"train": [Sentence([*"abcdefg"], tags)]})
        inside.add(tuple(data.train["gold"].flat()))
        assert data.encoder.written(data.train["tags"].flat()) == tags
    assert len(inside) == 1


def test_pretrained_vectors_follow_the_vocabulary_and_count_as_data():
    parts = {"train": as_sentences([("good good film", "1"), ("bad", "0")])}
    hashes = set()
    for good in ("3 4", "4 3"):
        Path("glove.txt").write_text(f"unseen 9 9\nbad 0 5\ngood {good}\n")
        hashes.add((data := sentiment.Config(vectors="glove.txt").encode("x", parts)).sha256())
    (table,) = data.pretrained.values()
    np.testing.assert_allclose(table, [[np.nan] * 2, [0.8, 0.6], [np.nan] * 2, [0, 1]])
    assert len(hashes) == 2 and data.encoder.id("unseen") == 0


def test_limits_are_named():
    texts = [("word " * 5000, "a"), ("word", "b")]
    with pytest.raises(UserError, match="5,000 tokens, past the limit of 4,096"):
        sentiment.Config(encoder="attention").encode("x", {"train": as_sentences(texts)})
    with pytest.raises(UserError, match=r"needs 2 to 10,000 labels, but has 1: b"):
        sentiment.Config().encode("x", {"train": as_sentences(texts[1:])})
