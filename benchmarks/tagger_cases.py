"""The workers of `benchmarks.tagger`: word ids, one layer each way, a softmax, clipping, AdamW."""

import functools
import itertools
import random
import sys
from typing import Any

from benchmarks.turns import Work, serve
from seqnets.data import tagged

WIDTH, BATCH = 128, 32


def sentences() -> list[tagged.Sentence]:
    return [x._replace(intent=None) for x in tagged.load("atis", "tickets", 0, "utf-8")[1]["train"]]


def seqnets_epoch(cell: Any) -> Work:
    from benchmarks.trainer_steps import steps_of
    from experiments import slot_filling

    plain: dict[str, Any] = dict(crf=False, word_features=("id",), adversarial=0, rarity=0)
    plain |= dict(dropout=0, embedding_dropout=0, word_dropout=0, layers=1)
    config = slot_filling.Config(
        cell=cell, hidden=WIDTH, embedding=WIDTH, batch_size=BATCH, **plain
    )
    return steps_of(
        slot_filling.EXPERIMENT, config, data=config.encode("atis", {"train": sentences()})
    )


def torch_epoch(packed: bool, cell: str) -> Work:
    """Batches are sorted by length and built already. Those of one length need no packing, which
    lets PyTorch use its fused LSTM.
    """
    import torch
    from torch import nn
    from torch.nn.utils.rnn import pack_sequence

    data: list[Any] = sorted(sentences(), key=lambda sentence: -len(sentence.tokens))
    words, tags = (
        {x: i for i, x in enumerate({y for s in data for y in s[side]})} for side in (0, 1)
    )
    groups = (
        [data] if packed else [[*x] for _, x in itertools.groupby(data, lambda s: len(s.tokens))]
    )
    batches = [
        [
            pack_sequence(
                [torch.tensor([index[x] for x in s[side]]) for s in group[at : at + BATCH]]
            )
            for side, index in enumerate((words, tags))
        ]
        for group in groups
        for at in range(0, len(group), BATCH)
    ]
    embed, head = nn.Embedding(len(words), WIDTH), nn.Linear(2 * WIDTH, len(tags))
    rnn = getattr(nn, cell.upper())(WIDTH, WIDTH, bidirectional=True)
    parameters = list(nn.ModuleList([embed, rnn, head]).parameters())
    optimizer = torch.optim.AdamW(parameters, 0.005, weight_decay=0.05, fused=True)

    def work() -> None:
        for ids, targets in random.sample(batches, len(batches)):
            if packed:
                outputs = rnn(ids._replace(data=embed(ids.data)))[0].data
            else:
                outputs = rnn(embed(ids.data.view(len(ids.batch_sizes), -1)))[0].flatten(0, 1)
            optimizer.zero_grad()
            nn.functional.cross_entropy(head(outputs), targets.data).backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()

    return work


CONTENDERS: dict[str, Any] = {
    "seqnets": seqnets_epoch,
    "PyTorch, packed": functools.partial(torch_epoch, True),
    "PyTorch, equal lengths": functools.partial(torch_epoch, False),
}

if __name__ == "__main__":
    serve(CONTENDERS[sys.argv[1]])
