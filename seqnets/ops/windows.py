"""The geometry of a window that slides over an image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Pair = tuple[int, int]
Size = int | Sequence[int]
Padding = str | int | Sequence[int] | Sequence[Sequence[int]]


def output_size(size: int, window: int, stride: int = 1, padding: int = 0) -> int:
    """How many places a window takes along one axis: (n + 2p − f) // s + 1.

    >>> output_size(28, window=5, padding=2), output_size(7, window=3, stride=2)
    (28, 3)
    """
    return slide((size, size), window, stride, padding).output[0]


def same_padding(window: int) -> int:
    """The padding on each side that keeps the size at stride 1: (f − 1) // 2.

    An even window needs one more after the image, which `padding="same"` adds.

    >>> same_padding(5)
    2
    """
    return (window - 1) // 2


class Sliding(NamedTuple):
    """A window's path over an image. Each field holds the value for height, then width."""

    image: Pair
    window: Pair
    stride: Pair
    padding: tuple[Pair, Pair]

    @property
    def output(self) -> Pair:
        height, width = ((n + sum(p) - f) // s + 1 for n, f, s, p in zip(*self, strict=True))
        return height, width

    @property
    def has_wide_padding(self) -> bool:
        """Whether the padding on some side is as wide as the window."""
        return any(max(p) >= f for p, f in zip(self.padding, self.window, strict=True))


def slide(image: Sequence[int], window: Size, stride: Size = 1, padding: Padding = 0) -> Sliding:
    """Checks a window's settings and spells them out for both axes.

    `padding` is "valid", "same", one number, (vertical, horizontal) or
    ((top, bottom), (left, right)).
    """
    sizes, windows, strides = (
        _pair(image, "image"),
        _pair(window, "window"),
        _pair(stride, "stride"),
    )
    sliding = Sliding(sizes, windows, strides, _margins(padding, sizes, windows, strides))
    if min(sliding.output) < 1:
        raise ValueError(
            f"A {windows[0]}×{windows[1]} window does not fit a {sizes[0]}×{sizes[1]} image "
            f"with padding {padding!r}."
        )
    return sliding


def image_size(shape: Sequence[int]) -> Pair:
    if len(shape) != 4:
        raise ValueError(f"Images must be [batch, height, width, channels], not {list(shape)}.")
    return shape[1], shape[2]


def _pair(value: Size, name: str, minimum: int = 1) -> Pair:
    values = np.asarray(value)
    if values.shape not in {(), (2,)} or values.dtype.kind not in "iu" or values.min() < minimum:
        raise ValueError(f"The {name} needs one or two whole numbers ≥ {minimum}, not {value!r}.")
    first, second = np.broadcast_to(values, 2).tolist()
    return first, second


def _margins(padding: Padding, image: Pair, window: Pair, stride: Pair) -> tuple[Pair, Pair]:
    if not isinstance(padding, str):
        sides: Sequence[Any] = padding if isinstance(padding, Sequence) else (padding, padding)
        vertical, horizontal = sides
        return _pair(vertical, "padding", 0), _pair(horizontal, "padding", 0)
    if padding.lower() == "valid":
        return (0, 0), (0, 0)
    if padding.lower() != "same":
        raise ValueError(f'The padding must be "same", "valid" or numbers, not {padding!r}.')
    rows, columns = (
        max((n - 1) // s * s + f - n, 0) for n, f, s in zip(image, window, stride, strict=True)
    )
    return (rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)
