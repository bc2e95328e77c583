"""Outputs and gradients against the real PyTorch, Keras and Flax, with random biases."""

import functools
import os

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seqnets import interop, ops
from tests.cells import CELLS, assert_close, random_params, randomized

INPUTS = randomized(np.empty((3, 6, 4)), seed=1)
LENGTHS = np.array([6, 2, 4])


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the peers extra")


@pytest.fixture
def keras(tmp_path):
    os.environ.update(KERAS_BACKEND="jax", KERAS_HOME=str(tmp_path))
    import keras

    with jax.numpy_rank_promotion("allow"):
        yield keras


def with_gradients(function, params):
    def loss(params, inputs):
        outputs = function(params, inputs)
        return jnp.sin(outputs).sum(), outputs

    (for_params, for_inputs), outputs = jax.jit(jax.grad(loss, (0, 1), has_aux=True))(
        params, INPUTS
    )
    return outputs, for_inputs, for_params


def counted_twice(gradients):
    """Importing gradients as if they were weights adds up those of two biases that are one here."""

    def double(layer):
        once = len(layer.get("candidate_bias", ()))
        return layer | {
            "bias": layer["bias"] * np.repeat([2, 1], [len(layer["bias"]) - once, once])
        }

    return {name: double(layer) for name, layer in jax.device_get(gradients).items()}


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("RNN", {}),
        ("RNN", {"nonlinearity": "relu", "bidirectional": False}),
        ("LSTM", {}),
        ("LSTM", {"proj_size": 3}),
        ("GRU", {}),
    ],
)
def test_pytorch(torch, kind, options):
    torch.manual_seed(0)
    module = getattr(torch.nn, kind)(4, 5, 2, **{"bidirectional": True, **options})
    stack, params = interop.from_torch(module)
    ours = with_gradients(lambda p, x: stack(p, x, lengths=LENGTHS).outputs, params)

    def run(module):
        inputs, packing = torch.tensor(INPUTS, requires_grad=True), torch.nn.utils.rnn
        packed, state = module(packing.pack_padded_sequence(inputs, LENGTHS, True, False))
        outputs, _ = packing.pad_packed_sequence(packed, batch_first=True)
        outputs.sin().sum().backward()
        return outputs.detach().numpy(), inputs.grad.numpy(), state

    outputs, for_inputs, state = run(module)
    assert_close(ours[:2], (outputs, for_inputs))
    assert_close(run(interop.to_torch(stack, params))[:2], (outputs, for_inputs))
    final = stack(params, INPUTS, lengths=LENGTHS).state
    stacked = jax.tree.map(lambda *x: np.stack(x), *(final[part.name] for part in stack.parts()))
    assert_close(stacked, jax.tree.map(lambda x: x.detach().numpy(), state))
    module.load_state_dict({name: values.grad for name, values in module.named_parameters()})
    assert_close(counted_twice(ours[2]), interop.from_torch(module)[1])


def test_pytorch_without_biases(torch):
    module = torch.nn.GRU(4, 5, bias=False, batch_first=True)
    stack, params = interop.from_torch(module)
    assert_close(stack(params, INPUTS).outputs, module(torch.tensor(INPUTS))[0].detach().numpy())


@pytest.mark.parametrize(
    ("kind", "options", "both"),
    [
        ("SimpleRNN", {"activation": "relu"}, False),
        ("LSTM", {}, True),
        ("LSTM", {"activation": "sigmoid", "recurrent_activation": "hard_sigmoid"}, False),
        ("LSTM", {"activation": "softsign", "use_bias": False}, False),
        ("GRU", {}, True),
    ],
)
def test_keras(keras, kind, options, both):
    layers = [getattr(keras.layers, kind)(n, return_sequences=True, **options) for n in (5, 3)]
    layers = [keras.layers.Bidirectional(layer) if both else layer for layer in layers]
    model = keras.Sequential([keras.Input((None, 4)), *layers])
    model.set_weights(weights := randomized(model.get_weights()))
    stack, params = interop.from_keras(model)
    ours = with_gradients(lambda p, x: stack(p, x).outputs, params)
    others = [variable.value for variable in model.non_trainable_variables]
    theirs = with_gradients(lambda w, x: model.stateless_call(w, others, x)[0], weights)
    assert_close(ours[:2], theirs[:2])
    assert_close(interop.to_keras(stack, params)(INPUTS), theirs[0])
    if options.get("use_bias", True):
        model.set_weights(theirs[2])
        expected = counted_twice(ours[2]) if kind == "GRU" else ours[2]
        assert_close(expected, interop.from_keras(model)[1])


@pytest.mark.parametrize(
    "module",
    [
        nn.SimpleCell(5),
        nn.LSTMCell(5, activation_fn=nn.sigmoid),
        nn.OptimizedLSTMCell(5),
        nn.GRUCell(5),
    ],
    ids=lambda module: type(module).__name__,
)
def test_flax(module):
    def run(module, params, inputs):
        return nn.RNN(module).apply({"params": {"cell": params}}, inputs)

    shapes = jax.eval_shape(nn.RNN(module).init, jax.random.key(0), INPUTS)["params"]["cell"]
    cell, params = interop.from_flax(module, weights := randomized(shapes))
    ours = with_gradients(lambda p, x: ops.unroll(cell, p, x).outputs, params)
    theirs = with_gradients(functools.partial(run, module), weights)
    assert_close(ours, (*theirs[:2], interop.from_flax(module, theirs[2])[1]))
    assert_close(run(*interop.to_flax(cell, params), INPUTS), theirs[0])


@pytest.mark.parametrize("name", ["jordan", "own", "peepholes-projection"])
def test_a_cell_that_the_other_side_lacks_is_refused(keras, name):
    stack = ops.Stack([CELLS[name]])
    params = random_params(stack, 4)
    with pytest.raises(ValueError, match=r"Keras.* has no"):
        interop.to_keras(stack, params)
    with pytest.raises(ValueError, match=r"Flax.* has no"):
        interop.to_flax(CELLS[name], params["layer1"])


def test_pytorch_refuses_other_activations_and_mixed_layers(torch):
    for cells, message in [(["lecture"], "activation"), (["gru", "lstm"], "same cell")]:
        stack = ops.Stack([CELLS[name] for name in cells])
        with pytest.raises(ValueError, match=message):
            interop.to_torch(stack, random_params(stack, 4))


def test_layers_that_compute_something_else_are_refused(keras):
    for layer, message in [
        (keras.layers.GRU(3, reset_after=False), "reset_after"),
        (keras.layers.LSTM(3, go_backwards=True), "backwards"),
        (keras.layers.Bidirectional(keras.layers.LSTM(3), "sum"), "concat"),
        (keras.layers.Dense(3), "not Dense"),
    ]:
        layer.build(INPUTS.shape)
        with pytest.raises(ValueError, match=message):
            interop.from_keras(layer)
    with pytest.raises(ValueError, match="residual"):
        interop.from_flax(nn.SimpleCell(3, residual=True), {})
