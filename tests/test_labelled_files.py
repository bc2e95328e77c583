import collections
import contextlib
import gzip
import itertools
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqnets.data import files, labelled, parts
from seqnets.messages import UserError
from tests.text_files import lines, saved, table

ROWS = [
    ("A fine, warm film", "pos"),
    ("很快，好吃", "pos"),  # noqa: RUF001
    ('He said "no" twice', "neg"),
    ("#fail; not good", "neg"),
    ("I loved it", "pos"),
    ("太难吃了", "neg"),
    ("Great fun", "pos"),
]
NUMBERED = [(text, str(int(label == "pos"))) for text, label in ROWS]
HEADER = ("text", "label")


def read(name, content, encoding="utf-8", **columns):
    return labelled.read(saved(name, content), encoding, **columns)


def load(source, valid_fraction=0.1):
    return labelled.load(str(source), valid_fraction, "utf-8")[1]


CLEAN = table([HEADER, *ROWS])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";"),
    "hint.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "title.csv": "Reviews\nExported on Monday, by Li\n\n" + CLEAN,
    "total.csv": CLEAN + "合计,7\n",
    "gaps.csv": CLEAN.replace("\r\n", "\n\n,\n"),
    "case.CSV": table([(" Review Text", "SENTIMENT "), *ROWS]),
    "chinese.csv": table([("评论", "标签"), *ROWS]),
    "index.csv": table([("", *HEADER, "id"), *((n, *row, n) for n, row in enumerate(ROWS))]),
    "pandas.csv": table([(0, 1), *ROWS]),
    "unusual.csv": table([("opinion", "verdict"), *ROWS]),
    "headerless.csv": table(ROWS),
    "joined.csv": table([HEADER, *ROWS[:3]]) + "\ufeff" + table([HEADER, *ROWS[3:]]),
    "spellings.csv": CLEAN.replace(",pos", ",Pos", 1).replace(",neg", ",neg ", 1),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "raw.tsv": lines("{1}\t{0}", ROWS),
    "excel.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "tabs.txt": lines("{0}\t{1}", ROWS),
    "commas.txt": table(row[::-1] for row in ROWS),
    "spaced.train": lines("{1} {0}", ROWS),
    "fasttext.txt": lines("__label__{1} {0}", ROWS),
    "fasttext_last.txt": lines("{0}\t__label__{1}", ROWS),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"data": RECORDS}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(name):
    assert read(name, FORMS[name]) == ROWS


def test_excel(capsys):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in [["外卖评论"], [], ["评论", "标签"], *([t, float(n)] for t, n in NUMBERED)]:
        sheet.append([None, *row])
    book.save("a.xlsx")
    assert labelled.read(Path("a.xlsx"), "utf-8") == NUMBERED
    assert "passed over Sheet" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "好吃"), ("latin-1", "café"), ("utf-16", "好吃"), ("utf-16-le", "fine")],
)
def test_encodings(encoding, text):
    content = f"text,label\n{text},pos\n".encode(encoding)
    assert read("a.csv", content, encoding) == [(text, "pos")]
    with pytest.raises(UserError, match=r"a\.csv.*--encoding"):
        read("a.csv", content)


@pytest.mark.parametrize("separator", ",\t")
def test_awkward_cells_stay_whole(separator):
    rows = [("long " * 40_000 + "end", "NA"), ('two\n"lines"', "=1+1"), ("review", "None"), *ROWS]
    assert read("a.csv", table([HEADER, *rows], delimiter=separator)) == rows


@pytest.mark.parametrize("later", ["plain", 'ends with a quote"', '"Quoted" at first'])
@pytest.mark.parametrize("form", ["{0}\t{1}", "{1}\t{0}"])
def test_an_open_quote_swallows_no_row(form, later):
    rows = [('"Never closed', "pos"), ("between", "neg"), (later, "neg"), ("last", "pos")]
    assert read("a.tsv", lines(form, rows)) == rows


def test_a_first_row_of_data_is_no_header():
    for first in [("The only one of its kind.", "mixed"), ("Why?", "comment")]:
        rows = [first, *ROWS, ("How?", "comment")]
        assert read("a.csv", table(rows)) == rows


def test_columns_by_flag():
    content = table([("who", "said", "mood"), *(("Li", *row) for row in ROWS)])
    with pytest.raises(UserError, match=r"2 'said'.*--text_column and --label_column"):
        read("a.csv", content)
    assert read("a.csv", content, text_column="Said", label_column="mood") == ROWS
    assert read("a.csv", content, text_column="2", label_column="3") == ROWS
    with pytest.raises(UserError, match="no column 4 for --label_column"):
        read("a.csv", content, label_column="4")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", CLEAN + "lost,\n", "line 9: the label is missing"),
        ("a.csv", CLEAN + "lost,#N/A\n", "line 9: the label is missing"),
        ("a.csv", CLEAN + ",pos\n", "line 9: the text is missing"),
        ("a.csv", CLEAN + "good, really,pos\n", "line 9: more than"),
        ("a.csv", CLEAN + '"open,pos\nnext,neg\n', "line 9: a quote"),
        ("a.csv", "text,label,label\na,b,c\n", "2 columns named label"),
        ("a.txt", lines("{1} {0}", NUMBERED) + "lost its label\n", "line 8: the label is missing"),
        ("a.txt", lines("{0}", ROWS), "cannot tell"),
        ("a.txt", "__label__a __label__b text\n", "line 1: 2 labels"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b"}', "line 2: the label is missing"),
        ("a.jsonl", '{"text": "a", "label": 1}\n\n{"text": ', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "\\ud83d", "label": 1}', "half a character"),
        ("a.xls", "x", "Save it as .xlsx"),
        ("a.xlsx", "x", "not an Excel workbook"),
    ],
)
def test_faults_are_named(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(name, content)


def test_a_rare_gap_is_reported_and_left_out(capsys):
    assert len(read("a.csv", table([HEADER, ("", "pos"), *ROWS * 20]))) == 140
    assert "line 2: the text is missing" in capsys.readouterr().err


def test_labels_have_one_spelling_across_parts():
    saved("set/训练集.csv", "text,label\na,Pos\nb,Pos\nc,1.0\nd,1.0\n")
    saved("set/test.jsonl", '{"text": "e", "label": "pos "}\n{"text": "f", "label": 1}')
    saved("set/README.txt", "About"), saved("set/LICENSE", "MIT")
    assert [{row.label for row in rows} for rows in load("set", 0).values()] == [{"Pos", "1"}] * 2


def test_class_folders():
    for number, (text, label) in enumerate(ROWS):
        saved(f"set/imdb/train/{label}/test_{number}.txt", text + "\n")
    saved("set/imdb/test/Pos/train.txt", "Two\nlines")
    for junk in ".DS_Store", "__MACOSX/a", ".ipynb_checkpoints/a.txt", "unsup/a.txt", "urls.txt":
        saved(f"set/imdb/train/{junk}", b"\xff")
    for root in "set", "set/imdb":
        found = load(root, 0)
        assert (sorted(found["train"]), found["test"]) == (sorted(ROWS), [("Two\nlines", "pos")])
    assert labelled.read(Path("set/imdb/test"), "utf-8") == [("Two\nlines", "Pos")]
    assert list(load("set/imdb/train")) == ["train", "valid", "test"]


def test_a_file_for_each_class():
    for name in "pos", "neg":
        saved(f"set/data/{name}.txt", lines("{0}", [row for row in ROWS if row[1] == name]))
    assert sorted(labelled.read(Path("set"), "utf-8")) == sorted(ROWS)


def test_what_lies_in_the_test_folder_is_never_trained_on():
    train, test = saved("set/train/a.txt", "a"), saved("set/test/a train ride.txt", "b")
    assert parts.locate(Path("set")) == {"train": [train], "test": [test]}


@pytest.mark.parametrize(
    ("names", "left_out"),
    [
        (dict(train="trainset.csv", valid="devset2.csv", test="testdata.csv"), None),
        (dict(train="train.txt", valid="eval.txt"), None),
        (dict(train="SemEval-train.txt", test="SemEval-test.txt"), None),
        (dict(train="train_test/train.csv", valid="train_test/evaluation.csv"), None),
        (dict(train="train.tsv", valid="devel.tsv", test="test.tsv"), "train_dev.tsv"),
        (dict(train="all.tsv"), "train_test.tsv"),
    ],
)
def test_parts_by_name(names, left_out, capsys):
    paths = {part: saved(f"set/{name}", "a") for part, name in names.items()}
    if left_out:
        assert not files.find_parts([saved(f"set/{left_out}", "a")])
    assert parts.locate(Path("set")) == {part: [path] for part, path in paths.items()}
    assert ("named both" in capsys.readouterr().err) == bool(left_out)


def test_merging_files_is_told(capsys):
    saved("set/a.csv", CLEAN), saved("set/held_back.csv", CLEAN)
    load("set")
    assert "held_back.csv" in capsys.readouterr().err


@pytest.mark.parametrize("folders", [["."], ["train", "test"]])
@pytest.mark.parametrize("labels", [["dev", "sales", "training"], ["legal", "sales", "test"]])
def test_a_class_may_be_named_like_a_part(folders, labels):
    for folder, label, number in itertools.product(folders, labels, range(4)):
        saved(f"set/{folder}/{label}/{number}.txt", f"{folder} {label} {number}")
    found = load("set", 0)
    assert sum(map(len, found.values())) == 12 * len(folders)
    assert {row.label for row in found["train"]} == set(labels)
    assert {row.text.split()[0] for row in found["test"]} == {folders[-1]}


def test_parts_beside_a_stray_folder_are_no_classes():
    for folder in "train", "test", "raw":
        saved(f"set/{folder}/a.txt", lines("{1} {0}", ROWS))
    assert sorted(load("set", 0)["test"]) == sorted(ROWS)


@pytest.mark.parametrize("flag", ["text_column", "label_column"])
def test_columns_that_cannot_apply_stop_only_training(flag):
    for number, (text, label) in enumerate(ROWS):
        saved(f"folders/{label}/{number}.txt", text)
        saved(f"named/{label}.txt", lines("{0}", [row for row in ROWS if row[1] == label]))
    own = [Path("folders"), Path("named"), saved("a.txt", lines("{1} {0}", ROWS))]
    for source in "sample", "sst2", *own:
        with pytest.raises(UserError, match=f"Leave out --{flag}"):
            labelled.load(str(source), 0.1, "utf-8", **{flag: "2"})
    for path in own:
        assert sorted(labelled.read(path, "utf-8", **{flag: "2"})) == sorted(ROWS)
        assert len(labelled.read_texts(path, "utf-8", "2")) == len(ROWS)


def test_splits_are_stratified_and_keep_copies_together():
    rows = [(f"text {number}", "ab"[number >= 75]) for number in range(100)]
    found = load(saved("sorted.csv", table([HEADER, *rows])))
    assert [len(part) for part in found.values()] == [72, 8, 20]
    labels = [row.label for row in found["test"]]
    assert labels.count("b") == 5 and labels != sorted(labels)
    copies = [(text.upper().replace(" ", ""), label) for text, label in rows]
    doubled = load(saved("doubled.csv", table([HEADER, *copies, *rows[::-1]])))
    for part, own in found.items():
        assert len(doubled[part]) == 2 * len(own) and set(own) < set(doubled[part])


def test_small_sets_work_or_state_the_minimum():
    assert [len(part) for part in load(saved("a.csv", CLEAN)).values()] == [5, 1, 1]
    with pytest.raises(UserError, match="minimum is 4"):
        load(saved("a.csv", table([HEADER, *ROWS[:3]])))
    with pytest.raises(UserError, match="two labels"):
        load(saved("a.csv", table([HEADER, *ROWS[:2]])))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", lines("{0}\n", ROWS)),
        ("a.csv", CLEAN),
        ("a.csv", table(ROWS)),
        ("a.csv", lines("{0}", ROWS)),
        ("a.csv", table([("text",), *(row[:1] for row in ROWS)])),
        ("a.csv", table(enumerate(row[0] for row in ROWS))),
        ("a.txt", lines("{1}\t{0}", [HEADER, *ROWS])),
        ("a.json", json.dumps([text for text, _ in ROWS])),
    ],
)
def test_texts_to_predict(name, content):
    saved(f"in/{name}", content)
    assert labelled.read_texts(Path("in"), "utf-8") == [text for text, _ in ROWS]


PIECES = [*'\t\n\r,;" {}[]:01é\0', "text", "label", "pos", "__label__", '"text":', "\\ud800"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["a.csv", "a.tsv", "a.txt", "a.jsonl", "a.xlsx", "a.csv.gz"]),
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
)
def test_any_bytes_give_data_or_a_message(name, content):
    for reader in labelled.read, labelled.read_texts:
        with contextlib.suppress(UserError):
            assert reader(saved(name, content), "utf-8")


def test_the_sample():
    found = load("sample", 0.5)
    assert (labelled.EXAMPLE, "negative") in found["train"]
    assert len({row.text for rows in found.values() for row in rows}) == 1000
    negated = [row.label for row in found["test"] if " not " in row.text]
    assert set(negated) == {"negative", "positive"}


def test_real_data(real_data):
    assert [len(part) for part in load("sst2").values()] == [6920, 872, 1821]
    counts = collections.Counter(row.label for part in load("waimai_10k").values() for row in part)
    assert counts == {"0": 7987, "1": 4000}
