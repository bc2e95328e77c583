import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from seqnets import layers, ops
from seqnets.ops.attention import rotate, sinusoids
from tests.support import noise, noisy

CLOSE = dict(rtol=2e-4, atol=2e-5)
SEGMENTS = np.array([[1, 1, 1, 2, 2, 2, 2, 0], [1, 1, 1, 1, 1, 0, 0, 0]])


def weights_of(thing, *sizes):
    return noisy(jax.eval_shape(lambda: thing.init(jax.random.key(0), *sizes)))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the peers extra")


@pytest.mark.parametrize("scaled", [True, False])
def test_attention_follows_its_equations(scaled):
    attention, inputs = ops.Attention(6, heads=2, scaled=scaled), noise(1, 4, 5)
    p = weights_of(attention, 5)
    q, k, v = (inputs[0] @ p[x] + p[f"{x}_bias"] for x in ("query", "key", "value"))
    heads = [slice(0, 3), slice(3, 6)]
    shares = [softmax(q[:, h] @ k[:, h].T / (3**0.5 if scaled else 1), 1) for h in heads]
    joined = np.hstack([share @ v[:, h] for share, h in zip(shares, heads, strict=True)])
    outputs, weights = jax.jit(layers.Attention(attention).apply)({"params": {"heads": p}}, inputs)
    assert_allclose(weights[0], shares, **CLOSE)
    assert_allclose(outputs[0], joined @ p["output"] + p["output_bias"], **CLOSE)


def torch_attention(p, prefix=""):
    parts = ("query", "key", "value")
    return {
        f"{prefix}in_proj_weight": np.hstack([p[x] for x in parts]).T,
        f"{prefix}in_proj_bias": np.hstack([p[f"{x}_bias"] for x in parts]),
        f"{prefix}out_proj.weight": p["output"].T,
        f"{prefix}out_proj.bias": p["output_bias"],
    }


def load(torch, module, arrays):
    module.load_state_dict({name: torch.tensor(np.array(x)) for name, x in arrays.items()})
    return module


def test_cross_attention_with_padding_matches_pytorch_in_values_weights_and_gradients(torch):
    attention, inputs, memory = ops.Attention(8, heads=2), noise(2, 3, 8), noise(2, 8, 8)
    params, real = weights_of(attention), SEGMENTS > 0

    def loss(params):
        mask = ops.attention_mask(np.ones((2, 3), bool), real)
        attended = attention(params, inputs, memory, mask)
        return (attended.outputs**2).sum(), attended

    gradients, ours = jax.jit(jax.grad(loss, has_aux=True))(params)
    peer = load(torch, torch.nn.MultiheadAttention(8, 2, batch_first=True), torch_attention(params))
    x, m, hidden = map(torch.tensor, (inputs, memory, ~real))
    theirs = peer(x, m, m, key_padding_mask=hidden, average_attn_weights=False)
    (theirs[0] ** 2).sum().backward()
    for mine, other in zip(ours, theirs, strict=True):
        assert_allclose(mine, other.detach(), **CLOSE)
    for name, gradient in torch_attention(gradients).items():
        assert_allclose(gradient, peer.get_parameter(name).grad, **CLOSE)


@pytest.mark.parametrize("decoder", [False, True])
def test_the_transformer_matches_pytorch(torch, decoder):
    model = ops.Transformer(8, 2, 2, inner=12, causal=decoder, cross=decoder, positions="none")
    params, inputs, source = weights_of(model), noise(2, 8, 8), noise(2, 5, 8)
    arrays = {"norm.weight": params["last"]["norm"], "norm.bias": params["last"]["norm_bias"]}
    for number, name in enumerate(model.names):
        block, at = params[name], f"layers.{number}."
        arrays |= torch_attention(block["self"], f"{at}self_attn.")
        if decoder:
            arrays |= torch_attention(block["cross"], f"{at}multihead_attn.")
        for place, part in enumerate([x for x in ("self", "cross", "mlp") if x in block], 1):
            arrays[f"{at}norm{place}.weight"] = block[part]["norm"]
            arrays[f"{at}norm{place}.bias"] = block[part]["norm_bias"]
        for place, part in enumerate(["expand", "contract"], 1):
            arrays[f"{at}linear{place}.weight"] = block["mlp"][part].T
            arrays[f"{at}linear{place}.bias"] = block["mlp"][f"{part}_bias"]

    def loss(inputs):
        memory = model.remember(params, source, np.ones((2, 5), int)) if decoder else None
        outputs = model(params, inputs, memory=memory).outputs
        return (outputs**3).sum(), outputs

    nn, x = torch.nn, torch.tensor(inputs, requires_grad=True)
    options = dict(dim_feedforward=12, dropout=0, batch_first=True, norm_first=True)
    if decoder:
        peer = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(8, 2, **options), 2, nn.LayerNorm(8)
        )
        given = x, torch.tensor(source), nn.Transformer.generate_square_subsequent_mask(8)
    else:
        block, given = nn.TransformerEncoderLayer(8, 2, **options), [x]
        peer = nn.TransformerEncoder(block, 2, nn.LayerNorm(8), enable_nested_tensor=False)
    theirs = load(torch, peer, arrays)(*given)
    (theirs**3).sum().backward()
    gradient, ours = jax.jit(jax.grad(loss, has_aux=True))(inputs)
    assert_allclose(ours, theirs.detach(), **CLOSE)
    assert_allclose(gradient, x.grad, **CLOSE)


def test_a_query_that_sees_no_key_gets_zeros_and_padding_may_hold_anything():
    attention, inputs = ops.Attention(4, heads=2), noise(2, 8, 4)
    segments, params = SEGMENTS * [[1], [0]], weights_of(attention)

    @jax.jit
    def outputs_and_gradients(inputs):
        mask = ops.attention_mask(segments, causal=True)
        outputs, pull = jax.vjp(lambda p, x: attention(p, x, mask=mask).outputs, params, inputs)
        return outputs, pull(outputs)

    clean = outputs_and_gradients(inputs)
    assert not np.asarray(clean[0])[segments == 0].any()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(clean))
    for filler in (np.nan, np.inf, 1e30):
        dirty = outputs_and_gradients(np.where(segments[..., None] > 0, inputs, np.float32(filler)))
        jax.tree.map(np.testing.assert_array_equal, dirty, clean)


def test_masks():
    causal = ops.attention_mask(np.array([[1, 1, 2, 0]]), causal=True)[0].astype(int)
    assert causal.tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]


def test_rotary_products_depend_on_distance_alone_and_sinusoids_follow_the_paper():
    query, key = (np.tile(noise(1, 1, 1, 6, seed=seed), (1, 1, 5, 1)) for seed in (0, 1))
    products = np.asarray(rotate(query, 1000))[0, 0] @ np.asarray(rotate(key, 1000))[0, 0].T
    assert_allclose(products[1:, 1:], products[:-1, :-1], **CLOSE)
    assert len(np.unique(products[0].round(3))) == 5
    wanted = [np.sin(3), np.cos(3), np.sin(3 / 100), np.cos(3 / 100)]
    assert_allclose(jax.jit(sinusoids, static_argnums=1)(np.array([3]), 4)[0], wanted, **CLOSE)


@pytest.mark.parametrize("positions", ["rotary", "sinusoidal"])
def test_packed_cached_and_whole_sequences_agree(positions):
    model = ops.Transformer(8, 2, 2, causal=True, span=3, positions=positions)
    params, inputs, call = weights_of(model), noise(2, 8, 8), jax.jit(model.__call__)
    whole = call(params, inputs).outputs

    packed = call(params, np.roll(inputs, 3, 1), segments=SEGMENTS).outputs
    assert_allclose(packed[0, 3:7], whole[0, :4], **CLOSE)

    # The rows go on at different speeds, in pieces with NaN for padding.
    state, done = model.initial_state(2), np.zeros(2, int)
    for lengths in np.array([[1, 3], [2, 0], [3, 2], [2, 3]]):
        piece = np.full((2, 3, 8), np.nan, np.float32)
        for row, length in enumerate(lengths):
            piece[row, :length] = inputs[row, done[row] :][:length]
        outputs, _, state = call(params, piece, state, lengths=lengths)
        for row, length in enumerate(lengths):
            assert_allclose(outputs[row, :length], whole[row, done[row] :][:length], **CLOSE)
        done += lengths


def test_what_cannot_work_is_refused():
    model, inputs = ops.Transformer(8), jnp.zeros((1, 2, 8))
    with pytest.raises(ValueError, match="causal"):
        model.initial_state(1)
    with pytest.raises(ValueError, match="memory"):
        dataclasses.replace(model, cross=True)({}, inputs)
    with pytest.raises(ValueError, match="3 heads"):
        ops.Attention(8, heads=3)
