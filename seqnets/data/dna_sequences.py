"""Whole DNA sequences with a class each, from tables or from a file or folder for each class."""

import collections
import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seqnets.data import bases, class_folders, dna_files, dna_tables, files, labels, parts
from seqnets.data.dataset import Dataset, Examples
from seqnets.data.dna_files import Budget, Format
from seqnets.data.packing import single_row
from seqnets.data.ragged import Ragged
from seqnets.messages import UserError

MAX_LENGTH = 100_000


class Labelled(NamedTuple):
    place: str  # for errors
    bases: np.ndarray
    label: str
    part: str = ""  # if a table has a column for it


@dataclasses.dataclass(frozen=True)
class SequenceEncoder:
    """Examples have ragged "bases", and "labels" as their place in `labels`."""

    labels: list[str]
    aligned: int  # the length that all training sequences share, or 0; any length can be read

    def examples(self, rows: Sequence[Labelled]) -> Examples:
        places = [row.place for row in rows]
        return {
            "bases": _ragged([row.bases for row in rows], places),
            "labels": labels.numbered([row.label for row in rows], self.labels, places),
        }

    def blank(self) -> Examples:
        return single_row(self.encode(["N" * 32]))

    def encode(self, inputs: Sequence[Any]) -> Examples:
        """Strings of bases, or the paths of files with one record each."""
        records = [dna_files.single(given, number) for number, given in enumerate(inputs, 1)]
        return _unlabelled([(record.name, record.bases) for record in records])

    def read_inputs(
        self,
        path: Path,
        encoding: str,
        sequence_column: str | None = None,
        label_column: str | None = None,
    ) -> tuple[list[str], Examples]:
        """A record is named by its id, and a line or row by its sequence."""
        rows, budget = [], Budget()
        for file, kind in dna_files.find(path, encoding).items():
            if kind in ("lines", "other"):
                rows += dna_tables.read_inputs(file, encoding, sequence_column)
            else:
                records = budget.keep(dna_files.read(file, kind, encoding), file)
                rows += [(record.name, record.bases) for record in records]
        if not rows:
            raise UserError(f"{path} holds no sequences.")
        return [name for name, _ in rows], _unlabelled(rows)

    def read_labelled(
        self,
        path: Path,
        encoding: str,
        sequence_column: str | None = None,
        label_column: str | None = None,
    ) -> Examples:
        found = dna_files.find(path, encoding)
        rows = read(path, found, encoding, sequence_column, label_column, self.labels)
        return self.examples(parts.together(path, rows))

    def describe(self, examples: Examples) -> str:
        lengths, first = examples["bases"].lengths, next(iter(examples["bases"]))
        sizes = " to ".join(f"{size:,}" for size in sorted({lengths.min(), lengths.max()}))
        return (
            f"Sequences of {sizes} bases. {labels.describe(examples['labels'], self.labels)}\n"
            f"The first example: {bases.spell(first[:60])}{'...' * (len(first) > 60)} → "
            f"{self.labels[examples['labels'][0]]}"
        )


def read(
    root: Path,
    found: Mapping[Path, Format],
    encoding: str,
    sequence_column: str | None = None,
    label_column: str | None = None,
    known: Sequence[str] = (),
) -> dict[str, list[Labelled]]:
    """The rows of each part. `known` labels let a lone folder count as a class."""
    tabular = [path for path, kind in found.items() if kind == "other"]
    plain = [path for path, kind in found.items() if kind not in ("other", "gff")]
    if tabular and len(plain) < 2:
        parts.pass_over([path for path in found if found[path] != "other"], "no table")
        located = parts.by_name(root, tabular)
        for own in located.values():
            parts.note_merge(own)
        rows = {
            part: [
                Labelled(*row)
                for path in own
                for row in dna_tables.read(path, encoding, sequence_column, label_column)
            ]
            for part, own in located.items()
        }
        if len(rows) > 1:
            return rows
        return parts.by_column(root, rows["train"], [row.part for row in rows["train"]]) or rows
    if not plain:
        raise UserError(f"{root} holds no sequences with a class.")
    parts.refuse_columns(root, sequence_column=sequence_column, label_column=label_column)
    parts.pass_over([x for x, kind in found.items() if kind in ("other", "gff")], "no sequences")
    budget = Budget()
    return {
        part: [
            Labelled(f"{path} ({record.name[:40]})", record.bases, label)
            for path, label in own.items()
            for record in budget.keep(dna_files.read(path, found[path], encoding), path)
        ]
        for part, own in _classes(root, plain, known).items()
    }


def distinct(rows: Sequence[Labelled]) -> list[Labelled]:
    """Each sequence once, and not at all if its copies disagree on the label."""
    copies = collections.defaultdict(list)
    for row in rows:
        copies[row.bases.tobytes()].append(row)
    return [same[0] for same in copies.values() if len({row.label for row in same}) == 1]


def dataset(name: str, found: dict[str, list[Labelled]], valid_fraction: float) -> Dataset:
    labels.classes((row.label for row in found["train"]), name)
    names = labels.classes((row.label for rows in found.values() for row in rows), name)
    parts.note_overlap(found, _either_strand)
    found = parts.split(found, valid_fraction, _either_strand, lambda x: labels.label_key(x.label))
    first, *others = {len(row.bases) for row in found["train"]}
    encoder = SequenceEncoder(names, 0 if others else first)
    return Dataset(name, encoder, **{part: encoder.examples(x) for part, x in found.items()})


def _either_strand(row: Labelled) -> str:
    """A key that a sequence shares with its reverse complement."""
    return min(bases.spell(row.bases), bases.spell(bases.reverse_complement(row.bases)))


def _classes(root: Path, paths: Sequence[Path], known: Sequence[str]) -> dict[str, dict[Path, str]]:
    """For each part, the label of each file: the name of its folder, or else its own."""
    folders = class_folders.find(root, paths) if root.is_dir() else {}
    keys = set(map(labels.label_key, set(folders.values())))
    if len(keys) > 1 or keys & set(map(labels.label_key, known)):
        found = class_folders.read(root, paths)
        if len(found) > 1 or not all(files.named_parts(path.name) for path in found["train"]):
            return found
        located = parts.by_name(root, list(found["train"]))  # as pos/train.fa and pos/test.fa
        return {part: {x: found["train"][x] for x in own} for part, own in located.items()}
    return {
        part: {path: _file_label(path) for path in own}
        for part, own in parts.by_name(root, paths).items()
    }


def _file_label(path: Path) -> str:
    """The name without that of its part: "pos" for pos.fa and train_pos.fa."""
    pieces = re.findall(r"[\W_]*[^\W_]+|[\W_]+$", dna_files.stem(path))
    label = "".join(piece for piece in pieces if not files.named_parts(piece))
    if len(label) < len(dna_files.stem(path)):
        label = label.strip(" ._-")
    if not label.strip():
        raise UserError(
            f"{path} has no labels. Name each file after its class, as in {path.stem}_pos.fasta, "
            "or for a genome put its GFF3 file beside it."
        )
    return label.strip()


def _ragged(sequences: Sequence[np.ndarray], places: Sequence[str]) -> Ragged:
    for sequence, place in zip(sequences, places, strict=True):
        if len(sequence) > MAX_LENGTH:
            raise UserError(
                f"{place[:200]} has {len(sequence):,} bases, past the limit of {MAX_LENGTH:,} for "
                "a sequence with a class. To label each base of a genome, put its GFF3 beside it."
            )
    return Ragged.of(np.concatenate([np.empty(0, np.uint8), *sequences]), map(len, sequences))


def _unlabelled(rows: Sequence[tuple[str, np.ndarray]]) -> Examples:
    sequences = _ragged([sequence for _, sequence in rows], [name[:40] for name, _ in rows])
    return {"bases": sequences, "labels": np.zeros(len(rows), np.int32)}
