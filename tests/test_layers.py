import flax.linen as nn
import jax
import numpy as np
import pytest

from seqnets import models, ops
from seqnets.layers import BatchNorm, Conv, Dropout, Mode, Pool, summarize

DIGIT = np.zeros((1, 28, 28, 1), np.float32)


def test_the_tutorial_networks_summary():
    summary = summarize(models.CNN(10), DIGIT)
    assert summary.parameters == 28_938
    assert [layer[1:] for layer in summary.layers] == [
        ("conv 5×5", (28, 28, 16), 416, (5, 5)),
        ("max pool 2×2", (14, 14, 16), 0, (6, 6)),
        ("conv 5×5", (14, 14, 32), 12_832, (14, 14)),
        ("max pool 2×2", (7, 7, 32), 0, (16, 16)),
        ("Dense", (10,), 15_690, (28, 28)),
    ]


def test_what_weight_sharing_saves():
    assert summarize(models.LeNet5(10), DIGIT).parameters == 61_706
    photo = jax.ShapeDtypeStruct((1, 100, 100, 3), np.float32)
    assert summarize(models.MLP(10), photo).layers[0].parameters == 30_000_000 + 1000


def test_the_receptive_field_is_where_the_gradient_reaches():
    model = nn.Sequential([Conv(2, (3, 5), (2, 1), 0), Pool("mean", 3, 2), Conv(1, 2, 1, 0)])
    image = np.ones((1, 30, 30, 1), np.float32)
    variables = model.init(jax.random.key(0), image)
    reach = np.asarray(jax.grad(lambda x: model.apply(variables, x)[0, 0, 0, 0])(image))[0, ..., 0]
    rows, columns = np.nonzero(reach)
    last = summarize(model, image).layers[-1]
    assert last.receptive_field == (rows.max() + 1, columns.max() + 1)
    assert last.shape == model.apply(variables, image).shape[1:]


def train_norm(variables, values, weights=None):
    return BatchNorm().apply(variables, values, Mode(True, weights=weights), mutable="stats")


def test_batch_norm_follows_its_equation_and_evaluates_alike_at_once():
    values = np.random.default_rng(0).normal(2, 3, (6, 4, 4, 3)).astype(np.float32)
    variables = BatchNorm().init(jax.random.key(0), values, Mode())
    output, changed = train_norm(variables, values)
    expected = (values - values.mean((0, 1, 2))) / np.sqrt(values.var((0, 1, 2)) + 1e-5)
    np.testing.assert_allclose(output, expected, atol=1e-3)
    evaluated = BatchNorm().apply({**variables, **changed}, values, Mode())
    np.testing.assert_allclose(evaluated, expected, atol=1e-3)


@pytest.mark.parametrize("filler", [np.nan, np.inf, 1e30])
def test_filler_rows_stay_out_of_batch_norm(filler):
    values = np.random.default_rng(0).normal(size=(5, 2, 2, 3)).astype(np.float32)
    variables = BatchNorm().init(jax.random.key(0), values, Mode())
    filled = np.concatenate([values, np.full_like(values[:3], filler)])

    def loss(values, weights):
        output, changed = train_norm(variables, values, weights)
        return (output[:5] ** 3).sum(), changed

    plain, plain_stats = jax.grad(loss, has_aux=True)(values, None)
    gradient, stats = jax.grad(loss, has_aux=True)(filled, np.float32([1] * 5 + [0] * 3))
    np.testing.assert_allclose(gradient[:5], plain, atol=1e-4)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), stats, plain_stats)


def test_dropout_keeps_the_mean_and_draws_for_each_example():
    ones, keys = np.ones((3, 5000), np.float32), jax.random.split(jax.random.key(0), 3)
    dropped = Dropout(0.25).apply({}, ones, Mode(True, keys))
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert (dropped[0] != dropped[1]).any()
    np.testing.assert_array_equal(
        Dropout(0.25).apply({}, ones[2:], Mode(True, keys[2:])), dropped[2:]
    )
    np.testing.assert_array_equal(Dropout(0.25).apply({}, ones, Mode()), ones)


def test_distortion_stays_within_its_limits():
    image = np.zeros((21, 31, 2), np.float32)
    image[10, 23] = 1
    keys = jax.random.split(jax.random.key(0), 200)

    def centres(**limits):
        moved = jax.vmap(lambda key: ops.distort(key, image, ops.Distortion(**limits)))(keys)
        ink = np.asarray(moved)[..., 1]
        return np.einsum("nyx,ayx->na", ink, np.indices((21, 31))) / ink.sum((1, 2))[:, None] - (
            10,
            15,
        )

    np.testing.assert_allclose(centres(), np.tile([0, 8], (200, 1)), atol=1e-5)
    assert 1.9 < np.abs(centres(shift=2) - (0, 8)).max() <= 2.001
    y, x = centres(rotation=30).T
    np.testing.assert_allclose(np.hypot(y, x), 8, atol=0.1)
    assert 28 < np.degrees(np.abs(np.arctan2(y, x))).max() < 31
