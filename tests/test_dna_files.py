import dataclasses
import gzip
import itertools
import json
import random
import re
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from Bio.Seq import Seq
from hypothesis import strategies as st

from seqnets.data import bases, catalogue, dna, dna_sample, genomes, gff
from seqnets.data.dataset import take
from seqnets.data.dna_sequences import SequenceEncoder
from seqnets.data.genomes import GenomeEncoder
from seqnets.messages import UserError


def random_dna(length, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def save(name, text, encoding="utf-8"):
    path, content = Path(name), text.encode(encoding)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def fasta(**records):
    return "".join(f">{name} a note\n{x[:70]}\n{x[70:]}\n" for name, x in records.items())


def genbank(name, sequence, *locations):
    rows = [f"{i + 1:>9} {sequence[i : i + 60].lower()}\n" for i in range(0, len(sequence), 60)]
    features = [
        f"     CDS             {x}\n".replace("/", "\n" + " " * 21 + "/") for x in locations
    ]
    return (
        f"LOCUS       {name:<16} {len(sequence):>11} bp    DNA     circular BCT 01-JAN-2020\n"
        f"FEATURES             Location/Qualifiers\n{''.join(features)}ORIGIN\n{''.join(rows)}//\n"
    )


def feature(start, end, strand, attributes=".", kind="CDS", name="chr"):
    return f"{name}\t.\t{kind}\t{start}\t{end}\t.\t{strand}\t0\t{attributes}\n"


def load(path, valid_fraction=0, encoding="utf-8", **columns):
    return dna.load(str(path), valid_fraction, encoding, **columns)


def labelling(examples):
    found = genomes.stitch(examples, examples["labels"])
    return {name: "".join(map(str, values)) for name, _, values in found}


def pairs(data):
    return {
        part: [
            (bases.spell(row), data.encoder.labels[label])
            for row, label in zip(examples["bases"], examples["labels"], strict=True)
        ]
        for part, examples in data.parts.items()
    }


CHROMOSOME = random_dna(100)
GENBANK = genbank(
    "chr",
    CHROMOSOME,
    "join(96..100,1..4)",
    "complement(join(11..20,31..40))",
    "36..50",  # shorter than the gene before, though longer than each of its pieces
    "61..69/pseudo",
    "<71..>76",
)
GFF = "##gff-version 3\n" + "".join(
    [
        feature(1, 100, "+", "Is_circular=true", "region"),
        feature(96, 104, "+"),
        feature(11, 20, "-", "ID=a1;Parent=mrna"),
        feature(31, 40, "-", "ID=a2;Parent=mrna"),
        feature(36, 50, "+", "ID=b"),
        feature(61, 69, "+", "ID=dead", "pseudogene"),
        feature(61, 69, "+", "Parent=dead"),
        feature(71, 76, "+"),
    ]
)
FASTA = fasta(chr=CHROMOSOME)
RUNS = [(1, 4), (0, 6), (2, 10), (0, 10), (2, 10), (1, 10), (0, 20), (1, 6), (0, 19), (1, 5)]
EXPECTED = "".join(str(label) * length for label, length in RUNS)
ROWS = [(random_dna(20 + n % 3, n), "AB"[n % 2]) for n in range(20)]


def table(form="{0},{1}\n"):
    return "".join(form.format(*row, n) for n, row in enumerate(ROWS))


def of_class(label, rows=ROWS):
    return fasta(**{f"s{n}": x for n, (x, own) in enumerate(rows) if own == label})


def test_bases():
    assert bases.parse("ACGTU acgtu\nRYSWKMBDHVNn-.", "").tolist() == [0, 1, 2, 3, 3] * 2 + [4] * 14
    other = bases.reverse_complement(bases.parse(CHROMOSOME + "N", ""))
    assert bases.spell(other) == Seq(CHROMOSOME + "N").reverse_complement()


@pytest.mark.parametrize(
    "saved",
    [
        {"a.gbk": GENBANK},
        {"a.GB.gz": GENBANK},
        {"基因组.txt": "\ufeff" + GENBANK.replace("\n", "\r\n\r\n")},
        {"a.fa": FASTA, "a.gff": GFF},
        {"a.gff3.gz": GFF, "a.fna.gz": FASTA.lower(), "a.faa": ">p\nMEEP", "a.fna.fai": "chr\t1"},
        {"genome.fasta": "\ufeff;old comment\n\n" + FASTA, "genes.GFF": GFF.replace("CDS", "cds")},
        {"a.gff": "\ufeff" + GFF.replace("\n", "\r\n\t\t\r\n"), "a.fa": FASTA, ".DS_Store": "\0"},
        {"a.gff": GFF + "##FASTA\n" + FASTA},
        {"a.gff": GFF + "##FASTA\n" + FASTA, "a.fna": FASTA, "a.gbk": GENBANK, "a.log": "Done"},
        {"a.fa": FASTA, "a.gff": GFF, "a.gtf": feature(1, 99, "-")},
    ],
)
def test_every_form_of_a_genome_gives_the_same_labels(saved):
    paths = [save(f"set/{name}", text) for name, text in saved.items()]
    for path in (Path("set"), *paths[:2]):
        examples = GenomeEncoder().read_labelled(path, "utf-8")
        assert labelling(examples) == {"chr": EXPECTED}
        assert bases.spell(genomes.stitch(examples, examples["bases"])[0][2]) == CHROMOSOME
        assert labelling(load(path).train) == {"chr": EXPECTED[:80]}


def test_gtf_counts_the_stop_codon_and_joins_a_transcript():
    own = 'gene_id "g"; transcript_id "t";'
    pieces = feature(1, 6, "-", own), feature(11, 16, "-", own), feature(14, 22, "+")
    save("a.gtf", "".join(pieces) + feature(23, 25, "+", kind="stop_codon"))
    found = labelling(load(save("a.fa", FASTA)).train)["chr"]
    assert found[:26] == "222222" + "0000" + "222222" + "1" * 9 + "0"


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


def test_limits(monkeypatch):
    path = save("a.gb", GENBANK + genbank("plasmid", random_dna(50, 1), "1..9"))
    monkeypatch.setattr(genomes, "MAX_WINDOWS", 1)
    with pytest.raises(UserError, match="2 windows"):
        load(path)
    monkeypatch.setattr(bases, "MAX_TOTAL", 149)
    with pytest.raises(UserError, match="limit of 149 bases"):
        load(path)


def test_other_encodings_need_the_flag():
    path = save("a.gb", GENBANK, "utf-16")
    with pytest.raises(UserError, match="--encoding"):
        load(path)
    assert labelling(load(path, encoding="utf-16").train) == {"chr": EXPECTED[:80]}


@pytest.mark.parametrize("length", [1, 5, 6, 7, 12, 13, 40])
def test_windows_are_slices_of_the_padded_record(length):
    sequences = [random_dna(length), "ACGTACGT"]
    examples = GenomeEncoder(window=10, margin=2).encode(sequences)
    expected = [f"NN{x}{'N' * 10}"[i : i + 10] for x in sequences for i in range(0, len(x), 6)]
    assert list(map(bases.spell, examples["bases"])) == expected
    assert (examples["labels"] == -1).all()
    backwards = take(examples, slice(None, None, -1))
    found = genomes.stitch(backwards, np.eye(5)[backwards["bases"]], margin=2)
    assert [bases.spell(x.argmax(1).astype(np.uint8)) for _, _, x in found] == sequences


def test_parts_are_contiguous_and_no_window_crosses_a_cut():
    whole = {"a": random_dna(6000), "b": random_dna(4000, 1)}
    data = load(save("a.gb", "".join(genbank(*x, "1..3000") for x in whole.items())), 0.5)
    expected = {
        "train": [("a", 0, 4000)],
        "valid": [("a", 4000, 6000), ("b", 0, 2000)],
        "test": [("b", 2000, 4000)],
    }
    for part, examples in data.parts.items():
        found = genomes.stitch(examples, examples["bases"])
        assert [(name, start, start + len(x)) for name, start, x in found] == expected[part]
        assert np.count_nonzero(examples["labels"] >= 0) == sum(len(x) for _, _, x in found)
        for record, (name, start, end) in enumerate(expected[part]):
            padded = "N" * genomes.MARGIN + whole[name][start:end] + "N" * genomes.WINDOW
            for row in np.flatnonzero(examples["record"] == record):
                first = examples["start"][row] - start
                assert bases.spell(examples["bases"][row]) == padded[first : first + genomes.WINDOW]
    kinds = {name: values.dtype.name for name, values in data.train.items()}
    assert kinds == dict(bases="uint8", labels="int8", name="object") | dict.fromkeys(
        ["record", "start", "length"], "int32"
    )


def test_given_parts_may_share_one_annotation():
    save("set/train.fa", FASTA)
    save("set/test.fa", fasta(other=random_dna(9, 1)))
    save("set/genes.gff", GFF + feature(2, 4, "-", name="other"))
    data = load("set")
    assert labelling(data.train) == {"chr": EXPECTED}
    assert labelling(data.test) == {"other": "022200000"}


def test_written_regions_are_read_back():
    labels = np.array(list(map(int, EXPECTED)))
    assert gff.regions(labels, 1000, shortest=7) == [
        (1011, 1020, "-"),
        (1031, 1040, "-"),
        (1041, 1050, "+"),
    ]
    assert gff.regions(labels[:0]) == gff.regions(np.array([0, -1])) == []
    names = ["#染色体;1%", "b|c.1"]
    text = gff.text((name, gff.regions(labels)) for name in names)
    rows = [line.split("\t") for line in text.splitlines()[1:]]
    assert text.startswith("##gff-version 3\n")
    assert all(re.fullmatch(r"([a-zA-Z0-9.:^*$@!+_?|-]|%[0-9A-F]{2})+", row[0]) for row in rows)
    assert len({row[8] for row in rows}) == len(rows) == 12
    save("a.fa", fasta(**{name: random_dna(100, name) for name in names}))
    found = GenomeEncoder().read_labelled(save("a.gff3", text), "utf-8")
    assert labelling(found) == dict.fromkeys(names, EXPECTED)


def test_the_sample_has_real_reading_frames():
    genome = dna_sample.genome()
    letters, found = bases.spell(genome.bases), gff.regions(genome.labels)
    assert len(letters) >= 300_000 and {strand for _, _, strand in found} == {"+", "-"}
    for start, end, strand in found:
        gene = Seq(letters[start - 1 : end])
        assert (gene if strand == "+" else gene.reverse_complement()).translate(cds=True)
    assert load("sample", 0.1).sha256() == load("sample", 0.1).sha256()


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


def test_only_a_single_letter_keeps_its_case():
    names = ["A", "a", "Pos", "pos"]
    text = "".join(f"{x},{names[n % 4]}\n" for n, (x, _) in enumerate(ROWS))
    assert load(save("a.csv", text)).encoder.labels == ["A", "a", "pos"]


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


def test_ecoli(real_data):
    data = load("genome_ecoli", 0.1)
    found = [genomes.stitch(x, x["labels"])[0] for x in data.parts.values()]
    labels = np.concatenate([values for _, _, values in found])
    assert len(labels) == 4_641_652 and found[2][:2] == ("NC_000913.3", 3_713_322)
    assert gff.regions(labels)[:2] == [(190, 255, "+"), (337, 2799, "+")]  # thrL and thrA
    assert np.count_nonzero(labels) == 3_942_000  # 85%; with pseudogenes it would be 88%
