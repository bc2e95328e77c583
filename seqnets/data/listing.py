"""Long lists, shortened for messages."""

import itertools
from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 20) -> str:
    """The first few, and dots if there are more.

    >>> listed("abc", 2), listed("abc", 3)
    ('a, b, ...', 'a, b, c')
    """
    shown = [*map(str, itertools.islice(items, most + 1))]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


def names(given: Iterable[str]) -> str:
    """For names from a user's file, which may be of any length."""
    return listed((name[:40] for name in given), 12)
