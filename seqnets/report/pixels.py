"""Arrays as pictures and sounds inside the page."""

import base64
import io

import numpy as np
from PIL import Image

NEGATIVE, POSITIVE = np.array([33, 102, 172]), np.array([178, 24, 43])


def signed(values: np.ndarray, full: float | None = None) -> np.ndarray:
    """White at zero, red above it and blue below; deepest at `full`, or else the largest value."""
    share = np.clip(values[..., None] / (full or np.abs(values).max() or 1), -1, 1)
    colour = np.where(share > 0, POSITIVE, NEGATIVE)
    return np.rint(255 + np.abs(share) * (colour - 255)).astype(np.uint8)


def data_url(pixels: np.ndarray) -> str:
    """A PNG from bytes [height, width, 1 or 3]."""
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "PNG")
    return embedded(file.getvalue(), "image/png")


def embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
