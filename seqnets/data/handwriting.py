"""Turns a photo, scan or drawing of one character into the form of MNIST's.

MNIST's digits are light on black, fit a 20×20 box, and have their centre of mass in the middle of
a 28×28 image. A network trained on them knows nothing else.
"""

from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 28
BOX = 20
STROKE_WIDTH = 2.0  # in pixels of the result; thinner strokes are thickened to this
WORKING_SIDE = 320
MIN_CONTRAST = 0.02


def standardize(grey: np.ndarray) -> np.ndarray | None:
    """Bytes [28, 28] from brightness between 0 and 1, or None if nothing is written there."""
    ink = _find_ink(grey)
    if ink is None:
        return None
    ink = _thicken(ink[_bounds(ink)])
    digit = _resize(ink, BOX / max(ink.shape)).clip(0)
    canvas = np.pad(digit / digit.max(), SIDE)
    top, left = (
        int(np.floor(centre + 0.5)) - SIDE // 2 for centre in ndimage.center_of_mass(canvas)
    )
    return np.rint(canvas[top : top + SIDE, left : left + SIDE] * 255).astype(np.uint8)


def _find_ink(grey: np.ndarray, zoom: bool = True) -> np.ndarray | None:
    """The character alone, from 0 to 1, free of lighting, paper and specks."""
    scale = min(WORKING_SIDE / max(grey.shape), 1)
    sheet = _without_table(_resize(grey, scale))
    if _is_dark_on_light(sheet):
        sheet = 1 - sheet
    # A band along the edge is a table top, unless it joins a stroke: then the crop is tight.
    inner, with_bands = _stand_out(sheet, "edge"), _stand_out(sheet, "symmetric")
    if inner.max() < MIN_CONTRAST:
        return None
    ink = _main_strokes(np.maximum(inner, with_bands), inner)
    bounds = _bounds(ink)
    extent = max(span.stop - span.start for span in bounds)
    if zoom and scale < 1 and extent < WORKING_SIDE / 4:
        # A small character on a large sheet: look again at the original around it.
        around = [
            slice(int(max(span.start - extent, 0) / scale), int((span.stop + extent) / scale))
            for span in bounds
        ]
        return _find_ink(grey[tuple(around)], zoom=False)
    return ink


def _without_table(scene: np.ndarray) -> np.ndarray:
    """If the picture shows a light rectangle with writing in it, extends that paper outwards."""
    if min(scene.shape) <= 2 * SIDE:
        return scene
    patches, count = ndimage.label(scene > np.percentile(scene, (2, 98)).mean())
    if count == 0:
        return scene
    light = patches == np.bincount(patches.ravel())[1:].argmax() + 1
    paper = ndimage.binary_fill_holes(light)
    angles = np.deg2rad(np.arange(0, 180, 3))
    outline = np.argwhere(paper & ~ndimage.binary_erosion(paper))
    spans = np.ptp(outline @ [np.cos(angles), np.sin(angles)], axis=0) + 1
    smallest_box = spans.reshape(2, -1).prod(0).min()
    # A bold 0 is round, and has a larger hole than any writing makes in a sheet.
    if paper.sum() < 0.85 * smallest_box or not 0.002 < 1 - light.sum() / paper.sum() < 0.2:
        return scene
    rim = ndimage.binary_erosion(paper, iterations=2, border_value=1)
    nearest = ndimage.distance_transform_edt(~rim, return_distances=False, return_indices=True)
    return scene[tuple(nearest)]


def _stand_out(sheet: np.ndarray, beyond: Literal["edge", "symmetric"]) -> np.ndarray:
    """How much lighter each pixel is than the paper around it. `beyond` extends the edges."""
    # An opening erases whatever is narrower than its window, and keeps shadows and table tops.
    window = max(sheet.shape) // 2 | 1
    smooth = ndimage.uniform_filter(sheet, 3) if min(sheet.shape) > 2 * SIDE else sheet
    paper = ndimage.grey_opening(np.pad(smooth, window, beyond), window)
    ink = sheet - paper[window:-window, window:-window]
    return (ink - np.median(ink[ink <= ink.mean()])).clip(0)


def _is_dark_on_light(grey: np.ndarray) -> bool:
    """Strokes are the few pixels that lie far from the median, around them and overall."""
    small = _resize(grey, min(SIDE / max(grey.shape), 1))
    window = max(small.shape) * 3 // 4 | 1
    around, overall = ndimage.median_filter(small, window, mode="nearest"), np.median(small)
    difference = small - small.clip(np.minimum(around, overall), np.maximum(around, overall))
    return bool((difference**3).sum() < 0)


def _main_strokes(ink: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Keeps the heaviest stroke and those near it. Faint rulings and distant specks go."""
    level = np.median(inner[inner > inner.max() / 2])
    strokes, count = ndimage.label(ink > 0.45 * level, np.ones((3, 3)))
    numbers = np.arange(1, count + 1)
    mass = ndimage.sum_labels(inner**2, strokes, numbers)
    main = strokes == numbers[mass.argmax()]
    extent = max(span.stop - span.start for span in _bounds(main))
    distance = ndimage.minimum(ndimage.distance_transform_edt(~main), strokes, numbers)
    near = (distance <= extent / 2) & (mass >= mass.max() / 25)
    kept = np.isin(strokes, numbers[near])
    return (ink / level).clip(0, 1) * ndimage.binary_dilation(kept, np.ones((3, 3)))


def _thicken(ink: np.ndarray) -> np.ndarray:
    if max(ink.shape) < 2 * BOX:
        return ink
    solid = np.pad(ink > 0.45, 1)
    outline = np.hypot(*np.gradient(ndimage.gaussian_filter(solid * 1.0, 0.7))).sum()
    width = 2 * solid.sum() / outline
    radius = (STROKE_WIDTH * max(ink.shape) / BOX - width) / 2
    if radius < 0.5:
        return ink
    grown = ndimage.distance_transform_edt(~np.pad(solid, int(radius))) <= radius
    return grown[_bounds(grown)].astype(np.float32)


def _bounds(ink: np.ndarray) -> tuple[slice, ...]:
    return ndimage.find_objects((ink > 0.1).astype(np.int8))[0]


def _resize(values: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(round(size * scale), 1) for size in values.shape)
    picture = Image.fromarray(values.astype(np.float32))
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
