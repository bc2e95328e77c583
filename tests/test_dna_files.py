import dataclasses
import itertools
import json
import re
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from Bio.Seq import Seq
from hypothesis import strategies as st

from seqnets.data import bases, catalogue, dna
from seqnets.data.dna_sequences import SequenceEncoder
from seqnets.data.genomes import GenomeEncoder
from seqnets.messages import UserError
from tests.dna_texts import (
    CHROMOSOME,
    FASTA,
    GENBANK,
    GFF,
    ROWS,
    fasta,
    feature,
    genbank,
    load,
    of_class,
    pairs,
    save,
    table,
)


def test_bases():
    assert bases.parse("ACGTU acgtu\nRYSWKMBDHVNn-.", "").tolist() == [0, 1, 2, 3, 3] * 2 + [4] * 14
    other = bases.reverse_complement(bases.parse(CHROMOSOME + "N", ""))
    assert bases.spell(other) == Seq(CHROMOSOME + "N").reverse_complement()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"a.fa": FASTA}, "put a.gff3 beside"),
        ({"a.gff": GFF}, "Put a.fasta beside"),
        ({"b.fa": FASTA, "a.fa": FASTA, "a.gff": GFF}, "put b.gff3 beside"),
        ({"a.fa": fasta(Chr1=CHROMOSOME), "a.gff": GFF}, "line 3: no .* id 'chr'.* 'Chr1'"),
        ({"a.fa": FASTA, "a.gff": feature(90, 101, "+")}, "line 1: 90 to 101 is past the end"),
        ({"a.fa": FASTA, "a.gff": feature(0, 9, "+")}, "line 1: '0' to '9' is no range"),
        ({"a.fa": FASTA, "a.gff": feature(1, 9, ".")}, "line 1: a CDS needs the strand"),
        ({"a.fa": FASTA, "a.gff": GFF.replace("\t", " ")}, "line 2: GFF3 has 9 columns"),
        ({"a.fa": FASTA, "a.gff": feature(1, 9, "+", kind="gene")}, "no CDS features"),
        ({"a.fa": FASTA + ">chr\nAC", "a.gff": GFF}, "two different records have the id chr"),
        ({"a.fa": FASTA + ">p\nMKE", "a.gff": GFF}, r"record 2 \(p\): 'E' at position 3"),
        ({"a.fa": ">empty\n" + FASTA, "a.gff": GFF}, r"record 1 \(empty\) has no bases"),
        ({"a.fa": "ACGT\n" + FASTA, "a.gff": GFF}, "does not begin with"),
        ({"a.gb": GENBANK[:-30]}, "by line 11: Premature end"),
        ({"a.gb": GENBANK.replace("  100 bp", "  160 bp")}, "Expected sequence length 160"),
        ({"a.gb": genbank("chr", CHROMOSOME, "90..120")}, "CDS number 1 is not within"),
        ({"a.gb": genbank("chr", CHROMOSOME, "1..9", "1...x")}, "CDS number 2 cannot be read"),
        ({"a.gb": GENBANK.split("ORIGIN")[0] + "ORIGIN\n//\n"}, r"GenBank \(full\)"),
        ({"a.gb": genbank("chr", "AT", "1..2")}, "too short"),
        ({"a.csv": table() + "ACGTEA,A\n"}, "line 21: 'E' at position 5"),
        ({"a.csv": table() + "ACGTA,\n"}, "line 21: the label is missing"),
        ({"a.csv": table("{0},{0},{1}\n")}, "2 columns look like DNA"),
        ({"a.csv": table("MEEP{0},{1}\n")}, "no columns look like DNA"),
        ({"a.csv": table("{0},{1},{1}\n")}, "--label_column"),
        ({"a.csv": table("{0},A\n")}, "needs from 2"),
        ({"a.csv": table() + "A" * 100_001 + ",A\n"}, "line 21 has 100,001 bases"),
        ({"a.fastq": "@a\nACGT\n+\nIIII\n"}, "Save it as FASTA"),
    ],
)
def test_faults_are_named(saved, message):
    first, *_ = [save(name, text) for name, text in saved.items()]
    with pytest.raises(UserError, match=message):
        load(first)


@pytest.mark.parametrize("encoder", [GenomeEncoder(), SequenceEncoder(["A", "B"], 9)])
def test_inputs(encoder):
    assert dna.encoder(**json.loads(json.dumps(dataclasses.asdict(encoder)))) == encoder
    assert encoder.blank()["bases"].ndim == 2
    one = save("in/a.gb", genbank("chr", CHROMOSOME))
    two = save("in/b.fa", fasta(x="ACGT", y="A" * 5000))
    save("in/c.txt", "acgu\n\nGGCC\n")
    names, examples = encoder.read_inputs(Path("in"), "utf-8", sequence_column=None)
    assert names[:3] == ["chr", "x", "y"] and len(names) == 5
    typed = encoder.encode([one, "ACGT", "A" * 5000, "ACGT", "GG CC"])
    np.testing.assert_equal(list(examples["bases"]), list(typed["bases"]))
    for given, message in [(two, "2 records"), ("MEEP", "'E'"), ("a.fa", "exist"), (3, "int")]:
        with pytest.raises(UserError, match=message):
            encoder.encode([given])


@pytest.mark.parametrize(
    "saved",
    [
        {"a.csv": "Sequence,Label\n" + table()},
        {"a.csv": "\ufeff我的数据\r\n\r\n编号;类别;序列\r\n" + table("{2};{1} ;{0}\r\n;;\r\n")},
        {"a.csv": "fragment,kind\n" + table()},
        {"a.data": table("{1},   NAME-{2},     {0}\n")},
        {"a.tsv.gz": table("{0}\t{1}\n")},
        {"a.txt": table("{0} {1}\n").replace(" A", " 0").replace(" B", " 1")},
        {"a.jsonl": table('{{"seq": "{0}", "class": "{1}"}}\n')},
        {"A.fa": of_class("A"), "B.fasta.gz": of_class("B").lower(), "README.txt": "Hello"},
        {"A/1.fa": of_class("A"), "B/1.fa": of_class("B"), "__MACOSX/._A": "\0"},
        {f"{label}/{n}.txt": sequence for n, (sequence, label) in enumerate(ROWS)},
    ],
)
def test_every_form_of_classes_gives_the_same_split(saved):
    for name, text in saved.items():
        save(f"set/{name}", text)
    data, clean = load("set", 0.25), load(save("clean.csv", table()), 0.25)
    assert data.encoder.labels in (["A", "B"], ["0", "1"]) and data.encoder.aligned == 0
    found = pairs(dataclasses.replace(data, encoder=clean.encoder))
    assert sorted(itertools.chain(*found.values())) == sorted(ROWS)
    assert {k: set(x) for k, x in found.items()} == {k: set(x) for k, x in pairs(clean).items()}


@pytest.mark.parametrize("form", ["{0}/{1}.fa", "{1}_{0}.fa", "{0}/{1}/x.fa", "{1}/{0}.fa"])
def test_classes_with_given_parts(form):
    given = {"train": ROWS[:16], "test": ROWS[16:]}
    for (part, rows), label in itertools.product(given.items(), "AB"):
        save("set/" + form.format(part, label), of_class(label, rows))
    found = pairs(load("set"))
    assert {k: set(x) for k, x in found.items()} == {k: set(x) for k, x in given.items()}


def test_columns_by_flag_and_labels_by_name():
    path = save("a.csv", "ref,alt,x,y\n" + table("ACGTACGT,{0},A,{1}\n"))
    columns = dict(sequence_column="ALT", label_column="4")
    encoder = load(path, **columns).encoder
    assert encoder.read_labelled(path, "utf-8", **columns)["labels"].tolist() == [0, 1] * 10
    assert encoder.read_inputs(path, "utf-8", **columns)[0] == [x for x, _ in ROWS]
    save("only/B/x.fa", FASTA)
    assert encoder.read_labelled(Path("only"), "utf-8")["labels"].tolist() == [1]
    with pytest.raises(UserError, match="'C', which this model never learned"):
        encoder.read_labelled(save("C.fa", FASTA), "utf-8")
    with pytest.raises(UserError, match="Leave out --label_column"):
        load(save("a.gb", GENBANK), label_column="y")


def test_letter_case_makes_no_other_label():
    names = ["Y", "y", "Pos", "pos"]
    text = "".join(f"{x},{names[n % 4]}\n" for n, (x, _) in enumerate(ROWS))
    assert load(save("a.csv", text)).encoder.labels == ["pos", "y"]


def test_a_column_may_give_the_parts(capsys):
    given = {"train": ROWS[:10], "test": ROWS[9:]}
    body = "".join(f"{x},{y},{part}\n" for part, rows in given.items() for x, y in rows)
    found = pairs(load(save("a.csv", "sequence,kind,Split\n" + body)))
    assert {k: set(x) for k, x in found.items()} == {k: set(x) for k, x in given.items()}
    assert "1 test examples have a copy in train" in capsys.readouterr().err
    with pytest.raises(UserError, match="example 22 in the part 'later'"):
        load(save("a.csv", f"sequence,label,split\n{body}ACGT,A,later"))


def test_a_slip_in_a_first_line_loses_no_class():
    for label, text in dict(a="ACGT", b="GGCC", c="AC?T").items():
        save(f"set/{label}.txt", text)
    with pytest.raises(UserError, match=r"c.txt, line 1: '\?'"):
        load("set")


def test_copies_and_reverse_complements_stay_on_one_side():
    flipped = "".join(f"{Seq(x).reverse_complement()},{label}\n" for x, label in ROWS)
    for rows in pairs(load(save("a.csv", table() + flipped + table()), 0.2)).values():
        found = [sequence for sequence, _ in rows]
        assert len(found) == 3 * len(set(found) & dict(ROWS).keys())
        assert {str(Seq(x).reverse_complement()) for x in found} == set(found)


@hypothesis.settings(max_examples=100, suppress_health_check=list(hypothesis.HealthCheck))
@hypothesis.given(
    st.sampled_from([("gb", GENBANK), ("gff", GFF + FASTA), ("csv", table()), ("txt", "")]),
    st.integers(0, 500),
    st.integers(0, 20),
    st.binary(max_size=20) | st.text("ACGT019.,()<>/\t\n -", max_size=9).map(str.encode),
)
def test_any_bytes_give_data_or_a_user_error(original, place, dropped, added):
    path, content = Path(f"any.{original[0]}"), original[1].encode()
    path.write_bytes(content[:place] + added + content[place + dropped :])
    try:
        data = load(path)
        assert data.encoder.describe(data.train)
    except UserError as error:
        assert path.name in str(error) or "Too few" in str(error)


def test_splice(real_data):
    rows = [x.split(",") for x in catalogue.fetch("splice")[0].read_text().splitlines()]
    given = {(re.sub("[DRS]", "N", x.strip()), label) for label, _, x in rows}
    found = pairs(load("splice"))
    kept = found["train"] + found["test"]
    assert len(kept) == len(dict(kept)) == 3004 and len(found["test"]) == 601
    assert set(kept) < given and len(dict(given - set(kept))) == 1
