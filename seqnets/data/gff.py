"""Coding regions: in GFF3 and GTF files, and as a label for each base."""

import collections
import itertools
import re
import urllib.parse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqnets.data import files
from seqnets.data.listing import listed
from seqnets.messages import UserError

STRANDS = {"+": 1, "-": 2}  # with their labels; 0 is non-coding
# SO:0000851, "a region of a CDS". A CDS itself would have to be whole and to state its phase.
PREDICTED = "CDS_region"
CODING_TYPES = {"cds", "so:0000316", PREDICTED.lower()}
ATTRIBUTE = re.compile(r'(?:^|;)[ "]*(\w+)[= ]+"*([^;"]*)')  # ID=a in GFF3, gene_id "a" in GTF

Region = tuple[int, int, str]  # start and end, from 1 and inclusive, and the strand
Gene = list[Region]


class Feature(NamedTuple):
    line: int
    record: str
    region: Region
    attributes: dict[str, str]


def label(length: int, genes: Iterable[Gene]) -> np.ndarray:
    """Where genes overlap the longer one wins, and of two equals the forward one."""

    def rank(gene: Gene) -> tuple[int, bool]:
        return sum(end - start + 1 for start, end, _ in gene), gene[0][2] == "+"

    labels = np.zeros(length, np.int8)
    for gene in sorted(filter(None, genes), key=rank):
        for start, end, strand in gene:
            labels[start - 1 : end] = STRANDS[strand]
            labels[: max(end - length, 0)] = STRANDS[strand]  # around the origin
    return labels


def regions(labels: np.ndarray, start: int = 0, shortest: int = 1) -> list[Region]:
    """The runs of one coding label. `start` is the number of bases before the first label.

    >>> regions(np.array([0, 1, 1, 2, 0]), start=100)
    [(102, 103, '+'), (104, 104, '-')]
    """
    edges = np.flatnonzero(np.diff(labels, prepend=np.int8(0), append=np.int8(0))).tolist()
    strands = {code: strand for strand, code in STRANDS.items()}
    return [
        (int(start) + first + 1, int(start) + end, strands[labels[first]])
        for first, end in itertools.pairwise(edges)
        if labels[first] in strands and end - first >= shortest
    ]


def text(records: Iterable[tuple[str, Iterable[Region]]]) -> str:
    """A GFF3 file of each named record's regions."""
    lines = ["##gff-version 3\n"]
    for name, found in records:
        seqid = urllib.parse.quote(name, ":^*$@!+?|", errors="replace").replace("~", "%7E")
        for start, end, strand in found:
            cells = seqid, "seqnets", PREDICTED, start, end, ".", strand, "."
            lines.append("\t".join([*map(str, cells), f"ID=region{len(lines)}\n"]))
    return "".join(lines)


def begins_sequences(line: str) -> bool:
    return line.startswith(("##FASTA", ">"))


def read(path: Path, encoding: str, lengths: Mapping[str, int]) -> dict[str, list[Gene]]:
    """The genes of each record, without pseudogenes. `lengths` are those of the records."""
    coding, circular, gene_ids, pseudo = [], set(), set(), set()
    for number, line in files.numbered_lines(path, encoding):
        if begins_sequences(line):
            break
        if line.lstrip(' "').startswith(("#", "track ", "browser ")):
            continue
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) < 8:
            raise UserError(f"{path}, line {number}: GFF3 has 9 columns with tabs between them.")
        record, kind = urllib.parse.unquote(cells[0]), cells[2].lower()
        attributes = {k.lower(): v for k, v in ATTRIBUTE.findall("".join(cells[8:9]))}
        if attributes.get("is_circular", "").lower() == "true":
            circular.add(record)
        if kind == "gene" and "id" in attributes:
            gene_ids.add((record, attributes["id"]))
        is_pseudo = attributes.get("pseudo", "").lower() == "true" or "pseudogene" in attributes
        if is_pseudo or kind.startswith("pseudogen") or _parent(record, attributes) in pseudo:
            pseudo |= {(record, attributes["id"])} if "id" in attributes else set()
        # GTF leaves the stop codon out of the CDS.
        elif kind in CODING_TYPES or (kind == "stop_codon" and files.suffix(path) == ".gtf"):
            region = _region(cells, f"{path}, line {number}")
            coding.append(Feature(number, record, region, attributes))

    genes: dict[str, dict[object, Gene]] = collections.defaultdict(dict)
    for feature in coding:
        _check_place(feature, lengths, feature.record in circular, path)
        line_number, record, region, attributes = feature
        if (parent := _parent(record, attributes)) not in pseudo:
            # The pieces of a CDS share a transcript, but one gene may have several whole ones.
            transcript = None if parent in gene_ids and "id" in attributes else parent[1]
            key = transcript or attributes.get("id") or line_number
            genes[record].setdefault(key, []).append(region)
    return {record: list(found.values()) for record, found in genes.items()}


def _parent(record: str, attributes: Mapping[str, str]) -> tuple[str, str | None]:
    return record, attributes.get("parent") or attributes.get("transcript_id")


def _region(cells: list[str], where: str) -> Region:
    start, end, _, strand = cells[3:7]
    numbers = [int(cell) for cell in (start, end) if re.fullmatch("[0-9]{1,18}", cell)]
    if len(numbers) < 2 or not 1 <= numbers[0] <= numbers[1]:
        raise UserError(
            f"{where}: {start[:20]!r} to {end[:20]!r} is no range. Give whole numbers from 1, "
            "the smaller first."
        )
    if strand not in STRANDS:
        raise UserError(f"{where}: a CDS needs the strand + or -, not {strand[:20]!r}.")
    return numbers[0], numbers[1], strand


def _check_place(feature: Feature, lengths: Mapping[str, int], circular: bool, path: Path) -> None:
    where, (start, end, _) = f"{path}, line {feature.line}", feature.region
    if feature.record not in lengths:
        known = listed((repr(name[:40]) for name in lengths), 3)
        raise UserError(
            f"{where}: no sequence has the id {feature.record[:40]!r}. The FASTA's ids, each the "
            f"first word after >, are {known}."
        )
    length = lengths[feature.record]
    if end > length and not (circular and start <= length and end - start < length):
        raise UserError(
            f"{where}: {start:,} to {end:,} is past the end of {feature.record}, which has "
            f"{length:,} bases. Are both files of one assembly? A circle needs Is_circular=true."
        )
