"""The report's sections for an image classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqnets.report.labels import verdict, worst_first
from seqnets.report.pixels import data_url, signed
from seqnets.report.sections import Gallery, Section, Tile

MAX_TILES = 32


def samples(images: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> Section:
    rows = [row for label in np.unique(labels) for row in np.flatnonzero(labels == label)[:2]]
    tiles = [_tile(images[row], names[labels[row]]) for row in rows[:MAX_TILES]]
    return Section("Samples", "Held-out examples, as the model sees them.", [Gallery(tiles)])


def worst_mistakes(
    images: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, names: Sequence[str]
) -> Section:
    wrong = worst_first(labels, probabilities)
    tiles = [_tile(images[i], verdict(labels[i], probabilities[i], names)) for i in wrong[:20]]
    note = f"{len(wrong):,} of {len(labels):,} are wrong."
    if len(wrong):
        note += " These gave the true label the least chance: true → predicted, and how surely."
    return Section("Worst mistakes", note, [Gallery(tiles)])


def filters(params: Mapping[str, Any], image_shape: Sequence[int]) -> Section:
    """The first layer's kernels or, if it is dense, each unit's weights laid out as an image."""
    name = next(name for name in ("conv1", "dense1", "head") if name in params)
    kernel = np.asarray(params[name]["kernel"])
    note = "The first layer's kernels. Each slides over the whole image with the same weights."
    if kernel.ndim == 2:
        kernel = kernel.reshape(*image_shape, -1)
        note = "Units of the first layer. Each has a weight of its own for every pixel."
    if kernel.shape[-1] > MAX_TILES:
        note += f" These are the first {MAX_TILES} of {kernel.shape[-1]:,}."
    tiles = [_tile(signed(weights)) for weights in np.moveaxis(kernel.mean(2), 2, 0)[:MAX_TILES]]
    return Section(
        "Filters", f"{note} Red is positive, blue negative.", [Gallery(tiles, small=True)]
    )


def feature_maps(image: np.ndarray, layers: Sequence[Any]) -> Section:
    """`layers` holds each layer's output for a batch of this one image."""
    galleries = [Gallery([_tile(image)], "input", small=True)]
    for number, batch in enumerate(layers, 1):
        maps = np.moveaxis(np.asarray(batch)[0], 2, 0)
        title = f"layer {number}: {len(maps)} maps of {maps.shape[1]}×{maps.shape[2]}"
        title += f", the first {MAX_TILES}" * (len(maps) > MAX_TILES)
        tiles = [_tile(signed(values)) for values in maps[:MAX_TILES]]
        galleries.append(Gallery(tiles, title, small=True))
    note = "What each layer, or stage of a ResNet, passes on for one image."
    note += " Each map has its own scale. Red is positive, white zero, blue negative."
    return Section("Feature maps", note, galleries)


def _tile(pixels: np.ndarray, caption: str = "") -> Tile:
    return Tile(data_url(pixels), caption)
