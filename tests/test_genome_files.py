import re
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import Seq

from seqnets.data import bases, dna_sample, genomes, gff
from seqnets.data.dataset import take
from seqnets.data.genomes import GenomeEncoder
from seqnets.messages import UserError
from tests.dna_texts import (
    CHROMOSOME,
    EXPECTED,
    FASTA,
    GENBANK,
    GFF,
    fasta,
    feature,
    genbank,
    labelling,
    load,
    random_dna,
    save,
)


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


def test_ecoli(real_data):
    data = load("genome_ecoli", 0.1)
    found = [genomes.stitch(x, x["labels"])[0] for x in data.parts.values()]
    labels = np.concatenate([values for _, _, values in found])
    assert len(labels) == 4_641_652 and found[2][:2] == ("NC_000913.3", 3_713_322)
    assert gff.regions(labels)[:2] == [(190, 255, "+"), (337, 2799, "+")]  # thrL and thrA
    assert np.count_nonzero(labels) == 3_942_000  # 85%; with pseudogenes it would be 88%
