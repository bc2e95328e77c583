import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from seqnets.data.batches import make_batches
from seqnets.data.ragged import PerToken, Ragged


def numbered(lengths):
    """Every token has a number of its own, from 1."""
    tokens = Ragged.of(np.arange(1, sum(lengths) + 1, dtype=np.int32), lengths)
    return {"ids": tokens, "example": np.arange(len(lengths))}


def epoch(batches, number=0):
    for step in range(number * batches.steps_per_epoch, (number + 1) * batches.steps_per_epoch):
        steps = range(step, step + 1)
        yield steps, batches.stack(steps, 1, batches.shape(step).rows + 1)[0]


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 12) | st.integers(0, 700), min_size=1, max_size=60),
    st.integers(1, 70),
    st.none() | st.integers(0, 5),
)
def test_an_epoch_holds_each_sequence_once_and_outputs_find_their_way_back(lengths, size, seed):
    examples, outputs, seen = numbered(lengths), {}, []
    batches, rows = make_batches(examples, size, seed), list(examples["ids"])
    for steps, batch in epoch(batches, 1):
        assert np.array_equal(batch["segments"] > 0, batch["ids"] > 0)
        for _, row, slot in zip(*np.nonzero(batch["present"]), strict=True):
            seen.append(example := batch["example"][0, row, slot])
            own = batch["ids"][0, row, batch["segments"][0, row] == slot + 1]
            assert own.tolist() == rows[example].tolist()
        batches.unstack(
            steps, {"ids": PerToken(batch["ids"]), "example": batch["example"]}, outputs
        )
    assert sorted(seen) == outputs["example"].tolist() == list(range(len(lengths)))
    assert [row.tolist() for row in outputs["ids"]] == [row.tolist() for row in rows]


def test_batches_are_full_average_their_size_and_ignore_one_very_long_sequence():
    lengths = [*np.random.default_rng(0).integers(2, 30, 5000), 9000]
    batches = make_batches(numbered(lengths), 32, seed=0)
    usual, long = batches.shapes
    assert usual.width < 80 and long[:2] == (1, 9000)
    filled = [(x["segments"][0, :-1] > 0).mean() for _, x in epoch(batches)]
    assert np.mean(filled) > 0.97
    assert 30 < len(lengths) / batches.steps_per_epoch < 38


def test_a_batch_follows_from_seed_and_step_and_rows_are_dealt_anew():
    examples = numbered(np.random.default_rng(0).integers(2, 9, 300).tolist())

    def rows(seed, number):
        batches = epoch(make_batches(examples, 32, seed), number)
        return [tuple(row) for _, batch in batches for row in batch["ids"][0].tolist() if row[0]]

    assert rows(0, 3) == rows(0, 3)
    assert len({*rows(0, 3)} & {*rows(0, 4), *rows(1, 3)}) < 5


def test_a_pair_takes_the_room_of_its_longer_side():
    pairs = {"a": Ragged.of_ids([[1, 2, 3], [4]]), "b": Ragged.of_ids([[5], [6, 7]])}
    ((_, batch),) = epoch(make_batches(pairs, 64))
    found = [batch[name][0, 0, :6].tolist() for name in ("a", "b", "segments")]
    assert found == [[1, 2, 3, 4, 0, 0], [5, 0, 0, 6, 7, 0], [1, 1, 1, 2, 2, 0]]
