"""Packing changes nothing: each kind of model, on sentences alone and in one row."""

import dataclasses
import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from experiments import _tagger, sentiment, slot_filling, translation
from seqnets.data import translations
from seqnets.data.batches import make_batches
from seqnets.data.dataset import take
from seqnets.data.pairs import Pair
from seqnets.data.tagged import Sentence
from seqnets.layers import INFERENCE, Mode
from seqnets.ops import segments
from seqnets.training.inheritance import inherit_by_name
from tests.support import noise, noisy

SMALL = dict(hidden=8, embedding=6, layers=2)
TAGS = ["O", "B-a", "I-a", "B-b", "I-b"]
SENTENCES = [
    Sentence([f"w{(i * length) % 11}" for i in range(length)], (TAGS * 8)[:length], intent)
    for length, intent in [(3, "x"), (40, "y"), (1, "z")]
]


def rows(examples, *groups):
    """A batch with one row for each group of examples."""
    stacks = [make_batches(take(examples, np.array(x)), 64).stack(range(1), 1, 1) for x in groups]
    return {name: np.concatenate([x[name][0] for x, _ in stacks]) for name in stacks[0][0]}


def shapes_of(task, encoder):
    return jax.eval_shape(task.model.init, jax.random.key(0), encoder.blank())


def tagger(sentences=SENTENCES, **settings):
    config = slot_filling.Config(**SMALL, piece_embedding=4, **settings)
    data = config.encode("x", {"train": sentences})
    return _tagger.build(config, data.encoder), data


def assert_packing_changes_nothing(task, data):
    @jax.jit
    @jax.value_and_grad
    def loss(variables, batch):
        return task.apply(variables, None, batch, INFERENCE).metrics["loss"].total

    variables = noisy(shapes_of(task, data.encoder), 0.2)
    together = loss(variables, rows(data.train, [0, 1, 2]))
    alone = jax.device_get([loss(variables, rows(data.train, [row])) for row in range(3)])
    check = functools.partial(assert_allclose, rtol=1e-3, atol=2e-4)
    jax.tree.map(lambda whole, *parts: check(whole, sum(parts)), together, *alone)


@pytest.mark.parametrize(
    "settings",
    [
        dict(encoder="rnn", pooling="last"),
        dict(encoder="cnn", crf=False, pooling="max", word_features=("trigrams", "subwords")),
        dict(encoder="attention", crf=False, pooling="attention", word_features="id"),
    ],
    ids=lambda settings: settings["encoder"],
)
def test_a_tagger(settings):
    assert_packing_changes_nothing(*tagger(**settings))


def test_a_classifier_with_ngrams():
    config = sentiment.Config(**SMALL, encoder="feedforward", word_features="id", pooling="mean")
    data = config.encode("x", {"train": [x._replace(tags=[]) for x in SENTENCES]})
    assert_packing_changes_nothing(sentiment.build(config, data.encoder), data)


@pytest.mark.parametrize("encoder", ["rnn", "attention"])
def test_a_translator(encoder):
    pairs = [Pair("a b c", "甲"), Pair("c " * 30, "乙丙" * 9), Pair("b", "丙甲乙乙")]
    data = translations.encode_parts("x", {"train": pairs}, 10, {})
    config = translation.Config(**SMALL | dict(encoder=encoder, layers=1))
    assert_packing_changes_nothing(translation.build(config, data.encoder), data)


@pytest.mark.parametrize("crf", [False, True])
def test_uniform_logits_over_five_tags_lose_ln_5(crf):
    sentences = [Sentence(["w"] * length, (TAGS * 2)[:length]) for length in (2, 8)]
    task, data = tagger(sentences, encoder="feedforward", crf=crf, word_features="id")
    zeros = jax.device_put(noisy(shapes_of(task, data.encoder), 0))
    total, tokens = jax.jit(lambda x: task.apply(zeros, None, x, INFERENCE).metrics["loss"])(
        rows(data.train, [0], [1])
    )
    assert total / tokens == pytest.approx(np.log(5))


def test_pooling_and_convolution_equal_numpy_whatever_the_padding_holds():
    marks, values, scores = np.array([[1, 1, 1, 3, 3, 0]]), noise(1, 6, 2), noise(1, 6)
    values[0, 5] = scores[0, 5] = np.nan
    first, third = values[0, :3], values[0, 3:5]
    pool = jax.jit(segments.pool, static_argnums=(2, 3))
    for kind, reduce in dict(sum=np.sum, mean=np.mean, max=np.max).items():
        wanted = [reduce(first, 0), [0, 0], reduce(third, 0)]
        assert_allclose(pool(values, marks, 3, kind)[0], wanted, atol=1e-6)
    weighted = jax.jit(segments.attention_pool, static_argnums=3)(values, scores, marks, 3)
    assert_allclose(weighted[0, 0], np.average(first, 0, np.exp(scores[0, :3])), atol=1e-6)
    windows = jax.jit(segments.windows, static_argnums=(2, 3))
    for causal, mode in [(False, "same"), (True, "full")]:
        ours = np.asarray(windows(values[..., :1], marks, 3, causal))[0, :3] @ [3, 2, 1]
        assert_allclose(ours, np.convolve(first[:, 0], [1, 2, 3], mode)[:3], atol=1e-6)


def test_adversarial_training_raises_the_training_loss_and_no_other():
    config = sentiment.Config(**SMALL, encoder="feedforward", word_features="id")
    data = config.encode("x", {"train": [x._replace(tags=[]) for x in SENTENCES]})
    task = sentiment.build(config, data.encoder)
    variables, batch = noisy(shapes_of(task, data.encoder)), rows(data.train, [0, 1, 2])

    @jax.jit
    def losses(variables):
        modes = Mode(True, jax.random.split(jax.random.key(0), 1)), INFERENCE
        tasks = [dataclasses.replace(task, adversarial=share) for share in (0, 0.05)]
        return [
            x.apply(variables, None, batch, m).metrics["loss"].total for m in modes for x in tasks
        ]

    plain, hardened, *scoring = losses(variables)
    assert hardened > plain and scoring[0] == scoring[1]


def test_fine_tuning_matches_words_tags_and_transitions_by_name():
    old, before = tagger()
    new, after = tagger([Sentence(["new", "w3", "w3"], ["B-0", "B-b", "I-b"], x) for x in "ay"])
    trained, fresh = noisy(shapes_of(old, before.encoder)), noisy(shapes_of(new, after.encoder), 0)
    got = inherit_by_name(fresh, trained, new.named_axes(), old.named_axes())["params"]
    assert jax.tree.map(np.shape, got) == jax.tree.map(np.shape, fresh["params"])

    def picked(params, encoder):
        begin, inside = map(encoder.tags.index, ["B-b", "I-b"])
        return (
            params["chain"]["transitions"][begin, inside],
            params["words"]["id"]["table"][encoder.id("w3")],
            params["head"]["kernel"][:, encoder.labels.index("y")],
        )

    np.testing.assert_equal(picked(got, after.encoder), picked(trained["params"], before.encoder))
    assert not got["tagger"]["kernel"][:, after.encoder.tags.index("B-0")].any()
