"""Turns a photo, scan or drawing of one character into the form of MNIST's.

MNIST's digits are light on black, fit a 20×20 box, and have their centre of mass in the middle of
a 28×28 image. A network trained on them knows nothing else.
"""

from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 28
BOX = 20
STROKE_WIDTH = 2.0  # in pixels of the result; thinner strokes are thickened to this
WORKING_SIDE = 320
MIN_CONTRAST = 0.02


class Writing(NamedTuple):
    pixels: np.ndarray
    several: bool  # whether it looks like characters side by side


def standardize(grey: np.ndarray) -> Writing | None:
    """Bytes [28, 28] from brightness between 0 and 1, or None if nothing is written there."""
    found = _find_ink(grey)
    if found is None:
        return None
    ink = _thicken(found.pixels[_bounds(found.pixels)])
    digit = _resize(ink, BOX / max(ink.shape)).clip(0)
    canvas = np.pad(digit / digit.max(), SIDE)
    top, left = (
        int(np.floor(centre + 0.5)) - SIDE // 2 for centre in ndimage.center_of_mass(canvas)
    )
    pixels = np.rint(canvas[top : top + SIDE, left : left + SIDE] * 255).astype(np.uint8)
    return Writing(pixels, found.several)


def _find_ink(grey: np.ndarray, zoom: bool = True) -> Writing | None:
    """The character alone, from 0 to 1, free of lighting, paper and specks."""
    scale = min(WORKING_SIDE / max(grey.shape), 1)
    sheet = _without_table(_resize(grey, scale))
    if _is_bold_print(sheet) or _is_dark_on_light(sheet):
        sheet = 1 - sheet
    # A band along the edge is a table top, unless it joins a stroke: then the crop is tight.
    inner, with_bands = _stand_out(sheet, "edge"), _stand_out(sheet, "symmetric")
    if inner.max() < MIN_CONTRAST + _grain(sheet):
        return None
    found = _main_strokes(np.maximum(inner, with_bands), inner)
    bounds = _bounds(found.pixels)
    extent = max(span.stop - span.start for span in bounds)
    if zoom and scale < 1 and extent < WORKING_SIDE / 4:
        # A small character on a large sheet: look again at the original around it.
        around = [
            slice(int(max(span.start - extent, 0) / scale), int((span.stop + extent) / scale))
            for span in bounds
        ]
        closer = _find_ink(grey[tuple(around)], zoom=False)
        return closer and Writing(closer.pixels, found.several or closer.several)
    return found


def _grain(sheet: np.ndarray) -> float:
    """About how far a camera's noise lifts the lightest pixel of an empty sheet."""
    if min(sheet.shape) <= 2 * SIDE:
        return 0
    return 8 * float(np.median(np.abs(sheet - ndimage.uniform_filter(sheet, 3))))


def _without_table(scene: np.ndarray) -> np.ndarray:
    """If the picture shows a light rectangle with writing in it, extends that paper outwards."""
    if min(scene.shape) <= 2 * SIDE:
        return scene
    darkest, lightest = np.percentile(scene, (2, 98))
    # A light table with a grain parts from the paper only above its usual shade.
    for table in (darkest, np.median(_border(scene))):
        paper = _paper(scene, scene > (table + lightest) / 2) if lightest - table > 0.1 else None
        # At that level, a patch that runs off the picture is only the best lit part of a sheet.
        if paper is not None and (table == darkest or not _border(paper).any()):
            rim = ndimage.binary_erosion(paper, iterations=2, border_value=1)
            near = ndimage.distance_transform_edt(~rim, return_distances=False, return_indices=True)
            return scene[tuple(near)]
    return scene


def _paper(scene: np.ndarray, bright: np.ndarray) -> np.ndarray | None:
    """The largest bright patch, if it is a rectangle with writing in it."""
    patches, _ = ndimage.label(bright)
    light = patches == np.bincount(patches.ravel())[1:].argmax() + 1
    if light.sum() < bright.sum() / 4:  # one square of squared paper
        return None
    paper = ndimage.binary_fill_holes(light)
    angles = np.deg2rad(np.arange(0, 180, 3))
    outline = np.argwhere(paper & ~ndimage.binary_erosion(paper))
    spans = np.ptp(outline @ [np.cos(angles), np.sin(angles)], axis=0) + 1
    smallest_box = spans.reshape(2, -1).prod(0).min()
    # A bold 0 is round, and has a larger hole than any writing makes in a sheet.
    holes = 1 - light.sum() / paper.sum()
    if paper.sum() < 0.85 * smallest_box or holes > 0.2:
        return None
    # Pencil and small writing make no holes. A light 1 is a rectangle too, but a narrow one.
    is_whole_sheet = spans.min() ** 2 > paper.sum() / 2 and not _border(paper).any()
    return paper if holes > 0.002 or (is_whole_sheet and _has_marks(scene, paper)) else None


def _has_marks(scene: np.ndarray, paper: np.ndarray) -> bool:
    marks = ndimage.grey_closing(scene, 7) - scene > 0.1
    return bool((marks & ndimage.binary_erosion(paper, iterations=4)).any())


def _stand_out(sheet: np.ndarray, beyond: Literal["edge", "symmetric"]) -> np.ndarray:
    """How much lighter each pixel is than the paper around it. `beyond` extends the edges."""
    # An opening erases whatever is narrower than its window, and keeps shadows and table tops.
    window = max(sheet.shape) // 2 | 1
    smooth = ndimage.uniform_filter(sheet, 3) if min(sheet.shape) > 2 * SIDE else sheet
    paper = ndimage.grey_opening(np.pad(smooth, window, beyond), window)
    paper = paper[window:-window, window:-window]
    ink = sheet - paper
    # A shadow dims the contrast of the strokes in it by as much as it dims the paper.
    light = ((1 - paper) / max(1 - paper.min(), MIN_CONTRAST)).clip(0.5)
    return (ink - np.median(ink[ink <= ink.mean()])).clip(0) / light


def _is_bold_print(grey: np.ndarray) -> bool:
    """Heavy type, closely cropped, outweighs its paper. It is one piece, and cuts the paper up."""
    dark = grey < (grey.min() + grey.max()) / 2
    if not 0.3 < dark.mean() < 0.8 or _border(dark).mean() > 0.8:
        return False
    return bool(ndimage.label(dark, np.ones((3, 3)))[1] == 1 < ndimage.label(~dark)[1])


def _is_dark_on_light(grey: np.ndarray) -> bool:
    """Strokes are the few pixels that lie far from the median, around them and overall."""
    small = _resize(grey, min(SIDE / max(grey.shape), 1))
    window = max(small.shape) * 3 // 4 | 1
    around, overall = ndimage.median_filter(small, window, mode="nearest"), np.median(small)
    difference = small - small.clip(np.minimum(around, overall), np.maximum(around, overall))
    # The lit or shaded corner of a sheet lies far from the median too, but is no stroke.
    padded, inside = np.pad(small, window, "edge"), (slice(window, -window),) * 2
    darkest = small - ndimage.grey_closing(padded, window)[inside]
    lightest = small - ndimage.grey_opening(padded, window)[inside]
    return bool((difference.clip(darkest, lightest) ** 3).sum() < 0)


def _main_strokes(ink: np.ndarray, inner: np.ndarray) -> Writing:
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
    pixels = (ink / level).clip(0, 1) * ndimage.binary_dilation(kept, np.ones((3, 3)))
    boxes = ndimage.find_objects(strokes)
    heavy = np.flatnonzero(mass >= mass.max() / 5)
    return Writing(pixels, any(_is_beside(boxes[i], boxes[mass.argmax()]) for i in heavy))


def _is_beside(box: tuple[slice, ...], main: tuple[slice, ...]) -> bool:
    """Whether two strokes share most of their rows and none of their columns."""
    rows, columns = (
        min(a.stop, b.stop) - max(a.start, b.start) for a, b in zip(box, main, strict=True)
    )
    return columns <= 0 and rows > 0.6 * max(span.stop - span.start for span in (box[0], main[0]))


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


def _border(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _bounds(ink: np.ndarray) -> tuple[slice, ...]:
    return ndimage.find_objects((ink > 0.1).astype(np.int8))[0]


def _resize(values: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(round(size * scale), 1) for size in values.shape)
    picture = Image.fromarray(values.astype(np.float32))
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
