import contextlib
import gzip
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqnets.data import pairs
from seqnets.messages import UserError
from tests.text_files import lines, saved, table

PAIRS = [
    ("Hi, Tom.", "你好汤姆。"),
    ('"Run', "跑。"),
    ("I see\u2028you.", "我看见你。"),
    ('He said no."', "他说不。"),
]
REVERSED = [pair[::-1] for pair in PAIRS]
ENGLISH, CHINESE = lines("{0}", PAIRS), lines("{1}", PAIRS)
SOURCES = [pair[0] for pair in PAIRS]
TABBED = lines("{0}\t{1}", PAIRS)


def read(path, *languages):
    return pairs.read(Path(path), "utf-8", languages)


def sources(path, *languages):
    return pairs.read_sources(Path(path), "utf-8", languages)


def load(source, *languages):
    return pairs.load(source, 0.1, "utf-8", languages)[1]


FORMS = {
    "plain.txt": TABBED,
    "windows.txt": "\ufeff" + TABBED.replace("\n", "\r\n\r\n"),
    "tatoeba.txt": lines("{0}\t{1}\tCC-BY 2.0, tatoeba.org", PAIRS),
    "remark.txt": TABBED.replace("\n", "\tchecked\n", 1),
    "ids.tsv": lines("17\t{0}\t18\t{1}", PAIRS),
    "roles.tsv": "Target\tSource\n" + lines("{1}\t{0}", PAIRS),
    "codes.tsv": "My sentences\nen\tzh-CN\n" + TABBED,
    "excel.tsv": table(PAIRS, delimiter="\t"),
    "headerless.csv": table(PAIRS),
    "named.csv": table([("id", "英文", "中文"), *((f"s{n}", *p) for n, p in enumerate(PAIRS))]),
    "nested.jsonl": "\n".join(json.dumps({"translation": dict(en=a, zh=b)}) for a, b in PAIRS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(name):
    assert read(saved(name, FORMS[name])) == PAIRS
    assert sources(name) == sources(name, "en", "zh") == SOURCES


@pytest.mark.parametrize("languages", [(), ("en", "zh"), ("2", "1")])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", ENGLISH),
        ("a.csv", table([text] for text in SOURCES)),
        ("a.csv", table([text] for text in ["text", *SOURCES])),
        ("a.csv", table(enumerate(["English", *SOURCES]))),
        ("a.json", json.dumps(SOURCES)),
    ],
)
def test_sources_need_no_translations(name, content, languages):
    saved(f"in/{name}", content)
    assert sources("in", *languages) == SOURCES


def test_a_runs_languages_serve_files_that_do_not_name_them(capsys):
    saved("set/a.src", ENGLISH), saved("set/a.tgt", CHINESE)
    for path in "set", saved("a.tsv", FORMS["roles.tsv"]), saved("b.tsv", TABBED):
        assert read(path, "de", "en") == PAIRS
        assert sources(path, "de", "en") == SOURCES
    assert "column 1 is taken as de" in capsys.readouterr().err
    for reader in read, sources:
        with pytest.raises(UserError, match="no column de for --languages"):
            reader(saved("c.tsv", FORMS["codes.tsv"]), "de", "en")


def test_merging_is_told_but_two_languages_are_one_set(capsys):
    for count, name in enumerate("ab"):
        saved(f"set/{name}.src", ENGLISH), saved(f"set/{name}.tgt", CHINESE)
        load("set")
        assert capsys.readouterr().err.count("Merged 2") == count


def test_quotes_in_two_cells_do_not_join_them():
    rows = [("Go.", "走。"), ('"Run', '跑"')]
    assert read(saved("a.txt", lines("{0}\t{1}\tCC-BY", rows))) == rows


def test_languages_choose_columns():
    assert read(saved("a.tsv", "English\tChinese\n" + TABBED), "zh", "en") == REVERSED
    assert read(saved("b.tsv", "old\tnew\n" + TABBED), "new", "old") == REVERSED
    assert read(saved("c.tsv", TABBED), "2", "1") == REVERSED
    with pytest.raises(UserError, match=r"no header.*--languages=2,1"):
        load("c.tsv", "zh", "en")
    with pytest.raises(UserError, match="a source and a different target"):
        read("c.tsv", "en")


@pytest.mark.parametrize(
    ("source", "target", "languages"),
    [
        ("train.en", "train.zh", ("en", "zh")),
        ("news.zh-en.en", "news.zh-en.zh", ("en", "zh")),
        ("english.txt", "中文.txt", ("en", "zh")),
        ("en/a.txt", "xh/a.txt", ("en", "xh")),
        ("source.txt", "target.txt", ()),
        ("a.src", "a.tgt.gz", ()),
    ],
)
def test_parallel_files(source, target, languages):
    chinese = CHINESE.replace("\n", "\n\n", 1).encode()
    saved(f"set/{source}", ENGLISH.replace("\n", "\r\n \r\n", 1) + "\n")
    saved(f"set/{target}", gzip.compress(chinese) if target.endswith(".gz") else chinese)
    saved("set/README", "About")
    assert read("set", *languages) == PAIRS
    assert sources("set", *languages) == SOURCES
    assert read("set", *(languages[::-1] or ("2", "1"))) == REVERSED


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\nb\nc\n", "a\nb\n", "3 lines but .* has 2"),
        ("a\nb\nc\n", "a\n\nc\n", "line 2: the target is missing"),
        ("a\n\n" + "b\n" * 300, "a\n" * 300 + "\nb\n", "line 2: .* out of step"),
        ("\n", "a\n", "is empty"),
    ],
)
def test_misaligned_files_are_refused(source, target, message):
    saved("set/a.src", source), saved("set/a.tgt", target)
    with pytest.raises(UserError, match=rf"a\.src.*{message}"):
        read("set")


def test_a_folder_of_parts_needs_its_direction():
    for part in "train", "test":
        saved(f"set/{part}.en", ENGLISH), saved(f"set/{part}.zh", CHINESE)
    with pytest.raises(UserError, match="--languages=en,zh or --languages=zh,en"):
        load("set")
    with pytest.raises(UserError, match="give their folder"):
        load("set/train.en")
    assert sorted(load("set", "zh", "en")["test"]) == sorted(REVERSED)
    saved("set/train2.en", ENGLISH)
    with pytest.raises(UserError, match=r"train2\.en has no file"):
        load("set", "en", "zh")


def test_translations_of_one_sentence_stay_together():
    saved("a.tsv", "".join(f"Line {n}\t甲\nline  {n}\t乙\n" for n in range(50)))
    numbers = [{pair.source.split()[1] for pair in part} for part in load("a.tsv").values()]
    assert [len(part) for part in numbers] == [36, 4, 10]


CONTENT = st.binary() | st.lists(st.sampled_from([*'\t\n\r," a1[]', "en", "zh"])).map("".join)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(CONTENT, CONTENT, st.sampled_from([(), ("2", "1"), ("en", "zh")]))
def test_any_bytes_give_pairs_or_a_message(first, second, languages):
    saved("set/a.src", first), saved("set/a.tgt", second)
    for path in "set", "set/a.src", saved("a.csv", first), saved("a.json", second):
        with contextlib.suppress(UserError):
            found = read(path, *languages)
            assert found and all(map(all, found))
        with contextlib.suppress(UserError):
            assert sources(path, *languages)


def test_the_sample():
    found = load("sample")
    assert (pairs.EXAMPLE, "汤姆追逐杰瑞") in found["train"]
    assert len({pair for part in found.values() for pair in part}) == 800
    assert found["test"][0] == ("the dog waits for the teacher today", "狗今天等待老师")
    assert ("汤姆追逐杰瑞", pairs.EXAMPLE) in load("sample", "zh", "en")["train"]


def test_real_data(real_data):
    multi30k, tatoeba = load("multi30k"), load("tatoeba_cmn", "zh", "en")
    assert [len(part) for part in multi30k.values()] == [29000, 1014, 1000]
    assert multi30k["train"][0].source.startswith("Zwei junge")
    assert sum(map(len, tatoeba.values())) == 24818
    assert any(("嗨。", "Hi.") in part for part in tatoeba.values())
