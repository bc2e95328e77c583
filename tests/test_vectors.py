import contextlib
import gzip

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from seqnets.data.vectors import read_vectors
from seqnets.messages import UserError
from tests.text_files import saved

GLOVE = "The 9 9\nthe 1 2\nthe 8 8\n. . . 3 4\nPARIS 5 6\nParis 7 7\n鱼 -1e-1 .5\n1\xa02 0 1\n"
WORDS = ["the", "lacking", ". . .", "paris", "鱼", "1\xa02", "."]
ROWS = [[1, 2], [np.nan] * 2, [3, 4], [5, 6], [-0.1, 0.5], [0, 1], [np.nan] * 2]


def read(content, name="vectors.txt"):
    return read_vectors(saved(name, content), WORDS)


@pytest.mark.parametrize(
    "file",
    [
        [GLOVE],
        ["\ufeff8 2\n" + GLOVE.replace("\n", " \r\n")],
        [GLOVE.replace(" ", "\t")],
        [GLOVE.replace(" ", "  ")],
        [GLOVE + "  1 1\n 1 1\nunwanted x y"],
        [gzip.compress(GLOVE.encode()), "vectors.vec.gz"],
    ],
    ids=["glove", "word2vec", "tabs", "aligned", "other words", "gzip"],
)
def test_each_word_gets_its_own_entry_or_the_first_in_another_case(file):
    np.testing.assert_array_equal(read(*file), np.float32(ROWS), strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 2\nthe " + np.float32([1, 2]).tobytes(), "is binary"),
        ("the 1 2\ncat 1", "line 2 has 1 numbers, not 2"),
        ("the 1 2\ncat 1 2 3", "line 2 has 3 numbers, not 2"),
        ("1 3\nthe 1 2", "line 2 has 2 numbers, not 3"),
        ("the 1 nan", "line 1 .* not finite"),
        ("the 1 1e39", "line 1 .* not finite"),
        ("the 1,5 2", "line 1 .*'1,5'"),
        ("the,1,2", "line 1 .* separated by spaces"),
        ("cat 1 2", "none of the data's words"),
        ("", "no vectors"),
        (GLOVE.encode("utf-16"), "not UTF-8"),
        ("the 1 2\n鱼 3 4".encode("gbk"), "line 2 is not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(content, message):
    with pytest.raises(UserError, match=rf"vectors\.txt.*{message}") as error:
        read(content)
    assert "--encoding" not in str(error.value)


@hypothesis.given(
    st.binary() | st.lists(st.sampled_from(["the", "1", ".", "e9", *"  \t\n"])).map("".join)
)
def test_any_bytes_give_vectors_or_a_message(content):
    with contextlib.suppress(UserError):
        assert len(read(content)) == len(WORDS)
