"""A made-up bacterial genome, for when there is no real one."""

import itertools

import numpy as np

from seqnets.data import bases, gff
from seqnets.data.dna_files import Record

LENGTH = 300_000
START, STOPS = "ATG", ("TAA", "TAG", "TGA")


def genome() -> Record:
    """Genes on both strands, which favour some codons, with random bases between them."""
    random = np.random.RandomState(0)
    codons = [x for x in map("".join, itertools.product("ACGT", repeat=3)) if x not in STOPS]
    usage = random.dirichlet(np.full(len(codons), 1.5))
    pieces, genes, length = [], [], 0
    while length < LENGTH:
        gap = random.randint(4, size=20 + random.geometric(1 / 200), dtype=np.uint8)
        body = random.choice(codons, 50 + int(random.gamma(2, 110)), p=usage)
        gene = bases.parse(START + "".join(body) + random.choice(STOPS), "The sample")
        strand = "+-"[random.randint(2)]
        pieces += [gap, gene if strand == "+" else bases.reverse_complement(gene)]
        length += len(gap) + len(gene)
        genes.append([(length - len(gene) + 1, length, strand)])
    return Record("sample", np.concatenate(pieces), gff.label(length, genes))
