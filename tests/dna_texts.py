"""Files for the tests of DNA."""

import gzip
import random
from pathlib import Path

from seqnets.data import bases, dna, genomes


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
