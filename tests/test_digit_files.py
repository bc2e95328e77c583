import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqnets.data import digits
from seqnets.data.batches import Batches
from seqnets.data.splits import hold_out
from seqnets.messages import UserError
from tests.support import save_class_folders, save_idx, save_npz

HEADER = ["label", *(f"pixel{number}" for number in range(784))]


@pytest.fixture(scope="module")
def twenty(sample):
    return sample.test["inputs"][:20], sample.test["labels"][:20]


@pytest.fixture(scope="module")
def rows(twenty):
    return [[str(label), *map(str, image.ravel())] for image, label in zip(*twenty, strict=True)]


def table(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def read(path, encoding="utf-8"):
    encoder = digits.DigitEncoder(list("0123456789"))
    examples = encoder.read_labelled(Path(path), encoding)
    return examples["inputs"], examples["labels"]


def fractions(rows):
    return [[row[0], *(f"{int(value) / 255:.4f}" for value in row[1:])] for row in rows]


def sorted_by_name(header, rows):
    return table(zip(*sorted(zip(header, *rows, strict=True)), strict=True))


GRID = [(row, column) for row in range(1, 29) for column in range(1, 29)]
TABLES = {
    "sorted columns": lambda rows: sorted_by_name(HEADER, rows),
    "sorted numbers": lambda rows: sorted_by_name(["label", *map(str, range(784))], rows),
    "sorted grid": lambda rows: sorted_by_name(["label", *(f"{r}x{c}" for r, c in GRID)], rows),
    "x before y": lambda rows: table([["label", *(f"x{c}y{r}" for r, c in GRID)], *rows]),
    "remarks": lambda rows: table([["writer", *HEADER, "note"], *(["Li", *r, ""] for r in rows)]),
    "comments": lambda rows: table([HEADER, ["# checked"], ["#7", *rows[0][1:]], *rows]),
    "exponent labels": lambda rows: table([[f"{row[0]}E+00", *row[1:]] for row in rows]),
    "header": lambda rows: table([HEADER, *rows]),
    "no header": table,
    "label last": lambda rows: table([[*row[1:], row[0]] for row in rows]),
    "named last": lambda rows: table([[*row[1:], row[0]] for row in [HEADER, *rows]]),
    "BOM and CRLF": lambda rows: "\ufeff" + table([HEADER, *rows]).replace("\n", "\r\n"),
    "semicolons": lambda rows: "sep=;\n" + table([HEADER, *rows], ";"),
    "tabs": lambda rows: table(rows, "\t"),
    "spaces": lambda rows: table(rows, " "),
    "comma and space": lambda rows: table([HEADER, *rows], ", "),
    "quoted": lambda rows: table([[f'"{x}"' for x in row] for row in [HEADER, *rows]]),
    "title": lambda rows: "My digits, 2026\n\nMore" + "," * 784 + "\n" + table([HEADER, *rows]),
    "empty rows": lambda rows: table([HEADER, [], *rows[:5], [""] * 785, *rows[5:], []]),
    "header case": lambda rows: table([[f" {name.upper()} " for name in HEADER], *rows]),
    "other name": lambda rows: table([["Ziffer", *HEADER[1:]], *rows]),
    "numbered header": lambda rows: table([["label", *map(str, range(784))], *rows]),
    "all numbered": lambda rows: table([[*map(str, range(785))], *rows]),
    "index": lambda rows: table([["", *HEADER], *([str(i), *r] for i, r in enumerate(rows))]),
    "trailing comma": lambda rows: table([[*row, ""] for row in [HEADER, *rows]]),
    "joined": lambda rows: table([HEADER, *rows[:5], HEADER, *rows[5:]]),
    "zero to one": lambda rows: table(fractions(rows)),
    "decimal commas": lambda rows: table(fractions(rows), ";").replace(".", ","),
    "savetxt": lambda rows: table([[f"{float(x):.18e}" for x in row] for row in rows]),
    "dark on light": lambda rows: table(
        [[r[0], *(str(255 - int(x)) for x in r[1:])] for r in rows]
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_people_save_it_reads_as_the_clean_one(form, rows, twenty):
    Path("digits.CSV").write_bytes(TABLES[form](rows).encode())
    np.testing.assert_equal(read("digits.CSV"), twenty)


@pytest.mark.parametrize(("encoding", "title"), [("gbk", "数字"), ("latin-1", "é"), ("utf-16", "")])
def test_another_encoding_is_named_and_then_read(encoding, title, rows, twenty):
    Path("a.csv").write_text(f"{title}\n{table(rows)}", encoding)
    with pytest.raises(UserError, match=r"a\.csv .*--encoding"):
        read("a.csv")
    np.testing.assert_equal(read("a.csv", encoding), twenty)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row[:-3], "line 4: 782 columns"),
        (lambda row: [*row[:9], "x", *row[10:]], "line 4: 'x' is not a pixel"),
        (lambda row: [*row[:9], "", *row[10:]], "line 4: '' is not a pixel"),
        (lambda row: [*row[:9], "256", *row[10:]], "line 4: '256' is not a pixel"),
        (lambda row: [*row[:9], "nan", *row[10:]], "line 4: 'nan' is not a pixel"),
        (lambda row: ["", *row[1:]], "line 4: the label is empty"),
        (lambda row: ["#N/A", *row[1:]], "line 4: the label is #N/A"),
        (lambda row: ["#", *row[1:]], "a.csv:4 has the label '#'"),
        (lambda row: ['"7', *row[1:]], "line 4: 1 columns"),
        (lambda row: ["cat", *row[1:]], "a.csv:4 has the label 'cat'"),
    ],
)
def test_a_bad_row_is_named_by_line(change, message, rows):
    Path("a.csv").write_text(table([HEADER, *rows[:2], change(rows[2]), *rows[3:]]))
    with pytest.raises(UserError, match=message):
        read("a.csv")


def test_a_table_without_labels_serves_prediction_only(rows, twenty):
    Path("test.csv").write_text(table([row[1:] for row in [HEADER, *rows]]))
    names, examples = digits.DigitEncoder([]).read_inputs(Path("test.csv"), "utf-8")
    assert names[:2] == ["test.csv:2", "test.csv:3"]
    np.testing.assert_array_equal(examples["inputs"], twenty[0])
    with pytest.raises(UserError, match="no labels"):
        read("test.csv")


def test_every_format_gives_the_same_data_set(twenty, rows):
    images, labels = twenty
    for folder in ("idx/raw", "csv"):
        Path(folder).mkdir(parents=True)
    for part, chosen in [("train", slice(15)), ("t10k", slice(15, None))]:
        for ending in ("", ".gz"):
            save_idx(f"idx/raw/{part}-images-idx3-ubyte{ending}", images[chosen, ..., 0])
            save_idx(f"idx/raw/{part}-labels-idx1-ubyte{ending}", labels[chosen])
    Path("csv/mnist_Train.csv.gz").write_bytes(gzip.compress(table(rows[:15]).encode()))
    Path("csv/TEST.tsv").write_text(table(rows[15:], "\t"))
    np.savez(
        "a.npz",
        x_train=images[:15] / 255,
        y_train=labels[:15],
        X_test=images[15:],
        y_test=labels[15:],
    )
    loaded = [digits.load(source, 0, "utf-8") for source in ("idx", "csv", "a.npz")]
    assert len({data.sha256() for data in loaded}) == 1
    np.testing.assert_array_equal(loaded[0].test["inputs"], images[15:])
    _, examples = digits.DigitEncoder([]).read_inputs(Path("idx"), "utf-8")
    assert sorted(map(bytes, examples["inputs"])) == sorted(map(bytes, images))


def test_a_test_part_sorted_by_label_is_mixed_for_watching(twenty):
    images, labels = twenty[0], np.repeat([1, 2], 10)
    np.savez("a.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    test = digits.load("a.npz", 0, "utf-8").test
    assert set(test["labels"][:8]) == {0, 1}
    assert set(map(bytes, test["inputs"][test["labels"] == 0])) == set(map(bytes, images[:10]))


def test_an_archive_may_be_unnamed_in_camel_case_or_one_hot(twenty):
    images, labels = twenty
    np.savez("unnamed.npz", images, labels)
    np.savez("camel.npz", testX=images, testY=np.eye(10)[labels])
    for name in ("unnamed.npz", "camel.npz"):
        np.testing.assert_equal(read(name), twenty)


def test_class_folders_match_labels_by_name_and_ignore_system_files(twenty):
    images = twenty[0]
    save_class_folders("set/Train", images[:6], ["10", "2", "猫"] * 2)
    save_class_folders("set/val", images[6:8], ["猫", "2"])
    save_class_folders("set/test", images[8:9], ["猫"])
    for junk in ("set/__MACOSX", "set/Train/.ipynb_checkpoints"):
        shutil.copytree("set/test", junk)
    for junk in ("set/.DS_Store", "set/Train/2/._0.png", "set/Train/2/Thumbs.db"):
        Path(junk).write_text("junk")
    data = digits.load("set", 0.5, "utf-8")
    assert data.encoder.labels == ["2", "10", "猫"]
    found = {part: examples["labels"].tolist() for part, examples in data.parts.items()}
    assert found == {"train": [0, 0, 1, 1, 2, 2], "valid": [0, 2], "test": [2]}


def test_mistaken_sets_are_explained(twenty):
    images, labels = twenty
    save_idx("a-images-idx3-ubyte", images[..., 0])
    save_idx("a-labels-idx1-ubyte", labels[:5])
    save_idx("b-images-idx3-ubyte.gz", images[..., 0])
    Path("b-images-idx3-ubyte.gz").write_bytes(Path("b-images-idx3-ubyte.gz").read_bytes()[:200])
    save_class_folders("loose", images[:3], ["1", "2", "."])
    save_class_folders("only/test", images[:2], "12")
    save_class_folders("only/valid", images[:2], "12")
    save_class_folders("renamed/lernen", images[:2], "12")
    save_class_folders("renamed/messen", images[2:4], "12")
    Path("empty").mkdir()
    np.savez("pickled.npz", x=np.array([{}]), y=[1])
    for source, message in [
        ("a-images-idx3-ubyte", "20 images, but labels"),
        ("b-images-idx3-ubyte.gz", "cut short"),
        (save_npz("small.npz", images[:, :8, :8], labels), "not images of 28×28"),
        (save_npz("centred.npz", images - 100.0, labels), "0 to 255"),
        (save_npz("one.npz", images, labels * 0), "from 2 to"),
        (save_npz("lone.npz", images[:3], [0, 1, 2]), "two different examples"),
        ("pickled.npz", "plain arrays"),
        ("loose", r"2\.png has no label"),
        ("only", "no train part"),
        ("renamed", "lernen and messen .* name them train"),
        ("empty", "holds no pictures"),
        ("minst", "is not mnist, tfds:NAME, sample"),
    ]:
        with pytest.raises(UserError, match=message):
            digits.load(source, 0, "utf-8")


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.npz", "a-images-idx3-ubyte", "a.png"])
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1), noise=st.binary(max_size=8), cut=st.booleans())
def test_a_damaged_file_gives_digits_or_a_clear_error(name, twenty, rows, place, noise, cut):
    Path("a.csv").write_text(table([HEADER, *rows[:2]]))
    Path("a.csv.gz").write_bytes(gzip.compress(Path("a.csv").read_bytes(), mtime=0))
    save_npz("a.npz", twenty[0][:1], [1])
    save_idx("a-images-idx3-ubyte", twenty[0][:1, ..., 0])
    save_class_folders(".", twenty[0][:1], ["."]).joinpath("0.png").replace("a.png")
    content = Path(name).read_bytes()
    at = int(place**3 * len(content))
    Path(name).write_bytes(content[:at] + noise + (b"" if cut else content[at + len(noise) :]))
    try:
        _, examples = digits.DigitEncoder([]).read_inputs(Path(name), "utf-8")
    except UserError as error:
        assert name in str(error)
    else:
        assert examples["inputs"].shape[1:] == (28, 28, 1)


def test_the_sample_is_split_evenly_and_without_overlap(sample):
    assert np.bincount(sample.train["labels"]).tolist() == [400] * 10
    assert np.bincount(sample.test["labels"]).tolist() == [100] * 10
    assert len(set(sample.test["labels"][:20])) > 5
    train, test = ({image.tobytes() for image in part["inputs"]} for part in sample.parts.values())
    assert not train & test


@given(st.lists(st.integers(0, 40), min_size=30, max_size=120), st.floats(0.01, 0.99), st.randoms())
def test_a_split_loses_nothing_and_keeps_duplicates_together(values, fraction, random):
    def split(values):
        inputs = np.array(values)
        return hold_out({"inputs": inputs, "labels": inputs % 3}, fraction)

    values = [*values, 0, 3]
    kept, held = split(values)
    assert sorted([*kept["inputs"], *held["inputs"]]) == sorted(values)
    assert len(held["inputs"]) and not set(kept["inputs"]) & set(held["inputs"])
    assert set(kept["labels"]) == {value % 3 for value in values}
    assert set(split(random.sample(values, len(values)))[1]["inputs"]) == set(held["inputs"])


def test_each_epoch_shows_every_example_once_in_a_new_order():
    batches = Batches({"ids": np.arange(10)}, size=4, seed=1)
    stacked, weights = batches.stack(range(6), length=8, rows=6)
    assert weights.sum(1).tolist() == [4, 4, 2, 4, 4, 2, 0, 0]
    first, second = stacked["ids"][weights > 0].reshape(2, 10).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
