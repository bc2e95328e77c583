"""DNA of two kinds: genomes with a label for each base, and whole sequences with a class."""

from typing import Any

from seqnets.data import catalogue, dna_sample, dna_sequences, genome_files, genomes, parts
from seqnets.data.dataset import Dataset
from seqnets.data.dna_sequences import SequenceEncoder
from seqnets.data.genomes import GenomeEncoder

NAMES = ("genome_ecoli", "splice")


def encoder(**saved: Any) -> GenomeEncoder | SequenceEncoder:
    return GenomeEncoder(**saved) if "window" in saved else SequenceEncoder(**saved)


def load(
    source: str,
    valid_fraction: float,
    encoding: str,
    *,
    sequence_column: str | None = None,
    label_column: str | None = None,
) -> Dataset:
    """The data is a genome if there is a GenBank or GFF3 file, or nothing but one FASTA file."""
    columns = dict(sequence_column=sequence_column, label_column=label_column)
    if source in ("sample", *NAMES):
        parts.refuse_columns(source, **columns)
    if source == "sample":
        return genomes.dataset(source, {"train": [dna_sample.genome()]}, valid_fraction)
    if source in NAMES:
        (path,), name, encoding = catalogue.fetch(source), source, "utf-8"
    else:
        path = parts.source_path(source, NAMES)
        name = str(path)

    found = genome_files.with_partner(path, encoding)
    if {"genbank", "gff"} & set(found.values()) or list(found.values()) == ["fasta"]:
        parts.refuse_columns(name, **columns)
        records = genome_files.read(found, encoding)
        located = parts.by_name(path, list(records)) if path.is_dir() else {"train": list(records)}
        joined = {part: [x for file in own for x in records[file]] for part, own in located.items()}
        return genomes.dataset(name, joined, valid_fraction)
    rows = dna_sequences.read(path, found, encoding, sequence_column, label_column)
    if source == "splice":
        rows["train"] = dna_sequences.distinct(rows["train"])
    return dna_sequences.dataset(name, rows, valid_fraction)
