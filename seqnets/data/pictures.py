"""Picture files, read as a viewer shows them."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from seqnets.data.files import descendants
from seqnets.messages import UserError, notify

# HEIC is listed so that an iPhone's photos are refused by name instead of passed over.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".heic", ".heif"}
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
MAX_SIDE = 2048  # larger pictures are shrunk as they are read
NEARLY_WHITE = 200


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def find_pictures(folder: Path) -> list[Path]:
    """The pictures below a folder. Anything else is named in a notice."""
    files = list(descendants(folder))
    if others := [path for path in files if not is_picture(path)]:
        notify(f"Passed over {len(others)} in {folder} that are not pictures, such as {others[0]}.")
    return [path for path in files if is_picture(path)]


def fit(image: Image.Image, height: int, width: int, channels: int) -> np.ndarray:
    """Bytes [height, width, channels]: the whole picture, stretched to that size."""
    shown = _flattened(ImageOps.exif_transpose(image)).convert("L" if channels == 1 else "RGB")
    resized = shown.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    return np.asarray(resized).reshape(height, width, channels)


def _flattened(picture: Image.Image) -> Image.Image:
    """Eight bits deep and opaque. The backdrop is white, unless that would hide the drawing."""
    if picture.mode.startswith(("I", "F")):
        deep = np.nan_to_num(np.asarray(picture, np.float64), posinf=0).clip(0)
        # Only 16-bit pictures say which value is white.
        whites = [65535] if picture.mode.startswith("I;16") else [1, 255, 65535, deep.max()]
        white = next(white for white in whites if white >= deep.max())
        return Image.fromarray(np.rint(deep * (255 / white)).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture
    picture = picture.convert("RGBA")
    values = np.asarray(picture)
    drawn = values[values[..., 3] > values[..., 3].max() // 2, :3]
    backdrop = "black" if drawn.size and drawn.min() > NEARLY_WHITE else "white"
    return Image.alpha_composite(Image.new("RGBA", picture.size, backdrop), picture)


def read_grey(path: Path) -> np.ndarray:
    try:
        # Pillow still refuses pictures of more than 178 million pixels.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=FORMATS) as picture,
        ):
            picture.draft(None, (MAX_SIDE // 2, MAX_SIDE // 2))
            return to_grey(picture)
    except Image.UnidentifiedImageError as error:
        raise UserError(f"{path} is not a picture in one of: {', '.join(FORMATS)}.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} cannot be read as a picture: {error}") from error


def to_grey(picture: Image.Image) -> np.ndarray:
    """Brightness from 0 to 1, upright. Transparency shows the opposite of what is drawn on it."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        deep = _shrunk(picture.convert("F"))
        return deep / (np.abs(deep).max() or 1)
    if not picture.has_transparency_data:
        return _shrunk(picture.convert("L")) / 255
    # "La" multiplies by the opacity, so hidden colours do not bleed in as the picture shrinks.
    bands = picture.convert("RGBA").convert("LA").convert("La").split()
    drawn, opacity = (_shrunk(band) / 255 for band in bands)
    solid = opacity >= opacity.max() / 2
    shades = drawn[solid] / np.maximum(opacity[solid], 1e-3)
    fills_its_box = solid.sum() > 0.7 * solid.any(0).sum() * solid.any(1).sum()
    is_sheet = fills_its_box and np.ptp(shades) > 0.1  # paper with a clear margin, not strokes
    return drawn + (1 - opacity) * (np.median(shades) if is_sheet else float(shades.mean() < 0.5))


def _shrunk(band: Image.Image) -> np.ndarray:
    return np.asarray(band.reduce(-(-max(band.size) // MAX_SIDE)), np.float32)
