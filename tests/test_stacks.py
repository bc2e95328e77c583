"""Padding, packing and chunking never change a number: every cell, two layers, both directions."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqnets import ops
from seqnets.layers import RNN, Mode, summarize
from tests.cells import CELLS, assert_close, random_params, randomized

every_cell = pytest.mark.parametrize("name", CELLS)
SENTENCE = randomized(np.empty((3, 4)), seed=5)
WIDTH = 40


@functools.cache
def scorer(name):
    """Outputs, summaries, states, and the loss at the `chosen` steps with its gradients."""
    stack = ops.Stack([CELLS[name]] * 2, bidirectional=True)

    def loss(params, inputs, mask, resets, chosen):
        encoded = stack(params, inputs, mask=mask, resets=resets)
        return jnp.where(chosen[..., None], jnp.sin(encoded.outputs), 0).sum(), encoded

    both = jax.jit(jax.value_and_grad(loss, (0, 1), has_aux=True))
    return functools.partial(both, random_params(stack, 4, scale=0.3))


@functools.cache
def alone(name):
    everywhere = np.ones((1, 3), bool)
    return scorer(name)(SENTENCE[None], None, None, everywhere)


@every_cell
@settings(max_examples=25)
@given(
    places=st.lists(st.integers(0, WIDTH - 1), min_size=3, max_size=3, unique=True).map(sorted),
    padding=st.sampled_from([0, np.nan, np.inf, 1e30]),
    packed=st.booleans(),
)
def test_a_sentence_among_others_equals_the_sentence_alone(name, places, padding, packed):
    """Row 0 holds it, with gaps and perhaps neighbours; row 1 is 40 long and row 2 is empty."""
    inputs = randomized(np.empty((3, WIDTH, 4)))
    chosen, resets = np.zeros((2, 3, WIDTH), bool)
    inputs[0, places], chosen[0, places] = SENTENCE, True
    mask = chosen | (np.arange(3) == 1)[:, None]
    if packed:
        mask[0, : places[0]] = mask[0, places[-1] + 1 :] = True
        resets[0, places[0]] = resets[0, places[-1] + 1 : places[-1] + 2] = True
    inputs[~mask] = padding

    (loss, encoded), (for_params, for_inputs) = jax.device_get(
        scorer(name)(inputs, mask, resets, chosen)
    )
    (expected_loss, expected), gradients = jax.device_get(alone(name))
    assert_close((loss, encoded.outputs[chosen]), (expected_loss, expected.outputs[0]))
    assert_close((for_params, for_inputs[chosen][None]), gradients)
    assert not encoded.outputs[~mask].any() and not for_inputs[~chosen].any()
    assert not any(x[2].any() for x in jax.tree.leaves(encoded)), "an empty row stays blank"
    if not packed:
        assert_close(jax.tree.map(lambda x: x[:1], encoded[1:]), expected[1:])


@every_cell
def test_the_summary_joins_the_forward_end_and_the_backward_start(name):
    (_, encoded), _ = jax.device_get(alone(name))
    forward, backward = np.split(encoded.outputs[0], 2, axis=1)
    assert_close(encoded.last[0], np.concatenate([forward[-1], backward[0]]))


@every_cell
def test_a_thousand_steps_whole_and_in_chunks_of_seven(name):
    stack = ops.Stack([CELLS[name]] * 2)
    params, inputs = random_params(stack, 4, scale=0.2), randomized(np.empty((1, 1001, 4)))
    whole = stack(params, inputs[:, :1000])
    state, pieces, call = stack.initial_state(1), [], jax.jit(stack)
    for start in range(0, 1000, 7):
        lengths = np.array([min(1000 - start, 7)])
        outputs, _, state = call(params, inputs[:, start : start + 7], state, lengths=lengths)
        pieces.append(np.asarray(outputs))
    assert_close((np.concatenate(pieces, 1)[:, :1000], state), (whole.outputs, whole.state))


@pytest.mark.parametrize("time", [0, 3])
def test_length_zero_keeps_the_initial_state(time):
    stack = ops.Stack([CELLS["lstm"]], bidirectional=True)
    params, start = random_params(stack, 4), randomized(stack.initial_state(2))
    call = functools.partial(stack, inputs=np.ones((2, time, 4)), state=start, lengths=[0, 0])
    outputs, last, state = call(params)
    assert_close((outputs, last, state), (np.zeros((2, time, 10)), np.zeros((2, 10)), start), 0)
    gradient = jax.grad(lambda params: call(params).last.sum())(params)
    assert not any(np.any(x) for x in jax.tree.leaves(gradient))


def test_the_layer_streams_and_traces_without_changing_its_predictions():
    layer = RNN(ops.Stack([CELLS["gru"], CELLS["lstm"]]))
    inputs = SENTENCE[None]
    variables = randomized(jax.eval_shape(layer.init, jax.random.key(0), inputs))
    assert variables.keys() == {"params"}
    plain = layer.apply(variables, inputs)
    traced, recorded = layer.apply(variables, inputs, mutable="traces")
    assert_close(traced, plain, 0)
    assert_close(recorded["traces"]["layer2"]["hidden"], plain.outputs)
    assert recorded["traces"]["layer1"]["reset_gate"].shape == (1, 3, 5)
    state = layer.stack.initial_state(1)
    for x in SENTENCE:
        state, output = layer.apply(variables, state, x[None], method="step")
    assert_close((output, state), plain[1:])
    with pytest.raises(ValueError, match="cannot stream"):
        ops.Stack([CELLS["gru"]], bidirectional=True).step({}, {}, inputs[0])


def passing_on(recurrent, **options):
    """Two layers that hand on their inputs, or with `recurrent`, one that repeats its state."""
    stack = ops.Stack([ops.Elman(200, lambda x: x)] * (2 - recurrent), **options)
    eye, zeros = np.eye(200, dtype="f"), np.zeros((200, 200), "f")
    layer = {"input": zeros if recurrent else eye, "recurrent": eye * recurrent, "bias": zeros[0]}
    variables = {"params": {part.name: layer for part in stack.parts()}}
    state = jax.tree.map(jnp.ones_like, stack.initial_state(2))
    modes = Mode(True, jax.random.split(jax.random.key(0), 2)), Mode()
    training, inference = (
        np.asarray(RNN(stack).apply(variables, np.ones((2, 3, 200)), mode, state).outputs)
        for mode in modes
    )
    assert np.all(inference == 1)
    assert not np.array_equal(training[0], training[1])
    assert np.mean(training == 0) == pytest.approx(0.25, abs=0.06)
    return training


@pytest.mark.parametrize("variational", [False, True])
def test_dropout_between_layers(variational):
    outputs = passing_on(False, dropout=0.25, variational=variational)
    assert_close(np.unique(outputs), np.float32([0, 4 / 3]))
    assert np.array_equal(outputs[:, 0], outputs[:, 2]) == variational


def test_recurrent_dropout_drops_the_same_units_at_every_step():
    outputs = passing_on(True, recurrent_dropout=0.25)
    assert_close(outputs[:, 2], (outputs[:, 0] > 0) * (4 / 3) ** 3)


def test_the_model_summary_lists_each_direction():
    summary = summarize(RNN(ops.Stack([ops.LSTM(8)], True)), np.zeros((1, 6, 3), np.float32))
    assert [layer[1:4] for layer in summary.layers] == [("LSTM", (6, 8), 4 * 8 * (3 + 8 + 1))] * 2
    assert "receptive" not in str(summary)
