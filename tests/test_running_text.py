import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments import language_model
from seqnets.data import running_text
from seqnets.data.batches import Batches
from seqnets.data.vocabulary import UNKNOWN, Vocabulary, commonest, tokenize
from seqnets.messages import UserError
from tests.text_files import saved

TEXT = "鱼离不开水，鸟离不开天。\nA fish can't leave water.\n\n" * 20  # noqa: RUF001


def load(path, unit="character", encoding="utf-8", window=8):
    return language_model.load_data(
        str(path), language_model.Config(unit=unit, encoding=encoding, window=window)
    )


def text_of(data, part):
    targets = data.parts[part]["tokens"][:, 1:].ravel()
    return data.encoder.text(targets[targets >= 0])


@pytest.mark.parametrize("unit", ["character", "word", "spaced"])
def test_the_end_is_held_out_and_no_token_is_lost_or_cut(unit):
    data = load(saved("a.txt", TEXT), unit)
    whole = [token for part in data.parts for token in tokenize(text_of(data, part), unit)]
    assert whole == list(tokenize(TEXT, unit))
    assert len(text_of(data, "valid")) == pytest.approx(len(TEXT) / 10, abs=13)
    rows = data.train["tokens"]
    assert np.array_equal(rows[:-1, -1], rows[1:, 0])


def test_the_vocabulary_comes_from_training_text_alone_and_keeps_the_commonest():
    data = load(saved("a.txt", "ab" * 45 + "z" * 10))
    assert data.encoder.tokens == ["<unk>", "\n", "a", "b"]
    assert set(data.valid["tokens"][0, 1:]) == {UNKNOWN}
    assert commonest("x <unk> y y z z z", "spaced", 4) == ["<unk>", "\n", "z", "y"]
    assert commonest("x y y new", "word", 9, known=["old", "x"])[2:] == ["y", "x", "old"]


def test_an_accent_is_one_token_however_it_is_stored():
    assert list(tokenize("cafe\u0301", "character")) == [*"caf\u00e9"]


def test_words_in_mixed_scripts():
    text = "Don't pay 3.50 for 鱼。हिन्दी (naïve), well-known!\nNext"
    tokens = ["Don't", "pay", "3.50", "for", "鱼", "。", "हिन्दी", "(", "naïve", ")", ","]
    assert list(tokenize(text, "word")) == [*tokens, "well-known", "!", "\n", "Next"]
    words = Vocabulary(
        "word", commonest(text, "word", 99, known=[*tokens, "well-known", "!", "Next"])
    )
    assert words.text(words.ids(text)) == text.replace("for 鱼", "for鱼")
    assert words.text(words.ids("pay"), after=words.ids("for")[0]) == " pay"


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("windows.TXT", "\ufeff" + TEXT.replace("\n", "\r\n"), "utf-8"),
        ("mac", TEXT.replace("\n", "\r"), "utf-8"),
        ("a.txt.gz", gzip.compress(TEXT.encode(), mtime=0), "utf-8"),
        ("gbk.txt", TEXT.encode("gbk"), "gbk"),
        ("wide.txt", TEXT.encode("utf-16"), "utf-16"),
    ],
    ids=lambda value: str(value)[:8].encode("ascii", "ignore").decode(),
)
def test_a_file_as_people_save_it_equals_the_clean_file(name, content, encoding):
    clean = load(saved("clean.txt", TEXT)).sha256()
    assert load(saved(name, content), encoding=encoding).sha256() == clean
    if encoding != "utf-8":
        with pytest.raises(UserError, match=f"{name}.*--encoding"):
            load(name)


def test_folders_of_chapters_and_of_parts():
    for number in (10, 2, 1):
        saved(f"book/The Night Train {number}.txt", f"chapter {number} " * 5)
    saved("book/.DS_Store", b"\0"), saved("book/cover.jpg", b"\xff\xd8")
    book = load("book")
    lines = (text_of(book, "train") + text_of(book, "valid")).splitlines()
    assert lines == [f"chapter {number} " * 5 for number in (1, 2, 10)]
    saved("set/训练集.txt", TEXT), saved("set/Dev.txt", "A fish"), saved("set/test/a.txt", "water")
    data = load("set")
    assert [text_of(data, part) for part in ("train", "valid", "test")] == [TEXT, "A fish", "water"]


@pytest.mark.parametrize(
    ("train", "test"),
    [("corpus", "test"), ("train1", "Test1"), ("训练数据", "测试数据"), ("x/train/a", "x/test/a")],
)
def test_test_text_is_never_trained_on(train, test):
    saved(f"set/{train}.txt", TEXT), saved(f"set/{test}.txt", "water")
    data = load("set")
    assert (text_of(data, "train") + text_of(data, "valid"), text_of(data, "test")) == (
        TEXT,
        "water",
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.txt", " \n", "no text"),
        ("short.txt", "abc", "too short"),
        ("essay.docx", "PK", "Save it as"),
        ("books.7z", "7z", "Unpack it"),
        ("wide.txt", "fish".encode("utf-16-le") * 9, "--encoding"),
    ],
)
def test_bad_files_are_named(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        load(saved(name, content))


def test_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(running_text, "MAX_CHARACTERS", 100)
    with pytest.raises(UserError, match="limit of 100"):
        load(saved("a.txt", TEXT))


@settings(max_examples=60)
@given(
    content=st.binary(max_size=99) | st.text(max_size=99),
    unit=st.sampled_from(["character", "word"]),
)
def test_any_bytes_give_data_or_a_clear_error(tmp_path_factory, content, unit):
    try:
        data = load(saved(tmp_path_factory.getbasetemp() / "any.txt", content), unit)
    except UserError as error:
        assert "any.txt" in str(error)
    else:
        assert all(np.any(part["tokens"][:, 1:] >= 0) for part in data.parts.values())


@given(st.integers(1, 300), st.integers(1, 40))
def test_consecutive_batches_cover_the_text_and_each_row_goes_on(total, size):
    examples = {"x": np.zeros((total, 200))}
    scoring, training = Batches(examples, size, None, True), Batches(examples, size, 7, True)
    for batches in (scoring, training):
        rows = [batches.rows(step) for step in range(batches.steps_per_epoch)]
        assert set(np.concatenate(rows)) == set(range(total))
        assert max(map(len, rows)) <= size
        for before, after in zip(rows, rows[1:], strict=False):  # noqa: RUF007
            assert np.array_equal((before[: len(after)] + 1) % total, after)
    assert sum(len(scoring.rows(step)) for step in range(scoring.steps_per_epoch)) == total
    last = training.steps_per_epoch
    assert np.array_equal((training.rows(last - 1) + 1) % total, training.rows(last))
