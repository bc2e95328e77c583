"""Residual networks against the equations and PyTorch."""

import functools
import os
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

from seqnets import interop, models, ops
from seqnets.interop import resnets
from seqnets.layers import Mode, summarize
from seqnets.messages import UserError
from seqnets.models.residual import Block
from tests.support import noise, noisy


def shapes(model, inputs):
    return jax.eval_shape(model.init, jax.random.key(0), inputs)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the peers extra")


def torch_resnet(*arguments):
    from benchmarks.torch_resnet import resnet

    return resnet(*arguments)


@pytest.mark.parametrize(("inputs", "shortcut"), [(4, True), (3, True), (4, False)])
def test_a_dense_block_is_linear_relu_linear_add_relu(inputs, shortcut):
    block, x = Block("dense", 4, shortcut=shortcut), noise(6, inputs)
    variables = noisy(shapes(block, x))
    params = variables["params"]

    def layer(x, name):
        y, norm = x @ params[name]["kernel"], params[f"{name}_norm"]
        return (y - y.mean(0)) / np.sqrt(y.var(0) + 1e-5) * norm["scale"] + norm["bias"]

    assert ("projection" in params) == (inputs != 4)
    passed = shortcut * (x if inputs == 4 else layer(x, "projection"))
    wanted = np.maximum(layer(np.maximum(layer(x, "layer1"), 0), "layer2") + passed, 0)
    found, _ = jax.jit(lambda v: block.apply(v, x, Mode(True), mutable="stats"))(variables)
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "side", "parameters"),
    [
        (models.ResNet.imagenet(1000, 18), 224, 11_689_512),
        (models.ResNet.imagenet(1000, 50), 224, 25_557_032),
        (models.AlexNet(1000), 227, 62_378_344),
    ],
    ids=["18", "50", "alexnet"],
)
def test_the_classic_networks_have_their_published_sizes(model, side, parameters):
    assert summarize(model, np.zeros((1, side, side, 3), np.float32)).parameters == parameters


def test_resnet_18_sees_435_pixels():
    layers = summarize(models.ResNet.imagenet(2, 18), np.zeros((1, 64, 64, 3), np.float32)).layers
    assert layers[-2].receptive_field == (435, 435)


@pytest.mark.parametrize(("block", "depth"), [("basic", 110), ("bottleneck", 14), ("dense", 10)])
def test_depth_counts_the_layers_and_a_plain_network_has_the_same(block, depth):
    model = models.ResNet.of_depth(3, depth, block, width=2, shortcuts=False)
    weights = jax.tree.leaves(shapes(model, noise(1, 8, 8, 1))["params"])
    assert sum(x.ndim > 1 for x in weights) == depth
    with pytest.raises(ValueError, match=f"depth must be .* not {depth + 1}"):
        models.ResNet.of_depth(3, depth + 1, block)


@pytest.mark.parametrize("bottleneck", [False, True])
def test_training_logits_and_gradients_match_pytorch(torch, bottleneck):
    torch.manual_seed(0)
    theirs, images = torch_resnet(5, (2, 1), 8, bottleneck, bottleneck), noise(8, 13, 18, 3)
    for values in theirs.parameters():
        values.data += 0.1 * torch.randn_like(values)

    def saved(arrays):
        safetensors.numpy.save_file({k: x.detach().numpy() for k, x in arrays}, "x.safetensors")
        return interop.load_resnet("x.safetensors")

    variables = saved(theirs.state_dict().items())
    wanted = theirs(torch.tensor(images).permute(0, 3, 1, 2).contiguous())
    wanted.sin().sum().backward()
    kind = dict(block="bottleneck", stem="large") if bottleneck else {}

    def loss(params):
        current = {**variables, "params": params}
        model = models.ResNet(5, (2, 1), 8, **kind)
        logits, _ = model.apply(current, images, Mode(True), mutable="stats")
        return jax.numpy.sin(logits).sum(), logits

    gradients, logits = jax.jit(jax.grad(loss, has_aux=True))(variables["params"])
    np.testing.assert_allclose(logits, wanted.detach(), atol=1e-4)
    slopes = saved((name, x.grad.contiguous()) for name, x in theirs.named_parameters())["params"]
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=2e-3), gradients, slopes)


@pytest.mark.real
@pytest.mark.parametrize("depth", [18, 50])
def test_public_weights_give_pytorchs_logits(torch, depth):
    path = Path(os.environ.get("SEQNETS_WEIGHTS", "none"), f"resnet{depth}.a1_in1k")
    if not path.exists():
        pytest.skip("needs timm's weights in $SEQNETS_WEIGHTS; see .ci/run")
    model, images = models.ResNet.imagenet(1000, depth), noise(2, 224, 224, 3)
    theirs = torch_resnet(1000, model.blocks, 64, True, depth == 50).eval()
    weights = safetensors.numpy.load_file(path / "model.safetensors")
    theirs.load_state_dict({name: torch.tensor(x) for name, x in weights.items()})
    wanted = theirs(torch.tensor(images).permute(0, 3, 1, 2)).detach()
    found = jax.jit(model.apply)(interop.load_resnet(path), images)
    assert resnets.depth(path) == depth and wanted.std() > 0.3
    np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_other_files_are_refused_by_name():
    Path("a.safetensors").write_text("<html>")
    safetensors.numpy.save_file({"encoder.weight": noise(2)}, "b.safetensors")
    for name, reason in [("a", "cannot be read"), ("b", "holds encoder"), ("c", "does not exist")]:
        with pytest.raises(UserError, match=rf"{name}\.safetensors .*{reason}"):
            interop.load_resnet(f"{name}.safetensors")


def test_jitter_moves_all_frames_alike_and_never_further_than_asked():
    clip = np.zeros((2, 10, 10, 1), np.float32)
    clip[:, 5, 3] = 1
    keys = jax.random.split(jax.random.key(0), 400)
    moved = np.asarray(jax.vmap(lambda key: ops.jitter(key, clip, 0.1, flip=True))(keys))
    np.testing.assert_array_equal(moved[:, 0], moved[:, 1])
    places = {tuple(place) for place in np.argwhere(moved[:, 0, ..., 0])[:, 1:].tolist()}
    assert places == {(y, x) for y in (4, 5, 6) for x in (2, 3, 4, 5, 6, 7)}
    erased = jax.vmap(lambda key: ops.jitter(key, clip + 1, 0, erase=0.4))(keys)
    sizes = (np.asarray(erased[:, 0]) == 0).sum((1, 2, 3))
    assert sizes.max() == 16 and 0.4 < (sizes > 0).mean() < 0.6
