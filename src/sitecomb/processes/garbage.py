"""Spending less time on garbage collection."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLD = 100_000  # new objects between two searches for cycles


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Search for cycles less often. A crawl makes many short-lived objects, and hardly any cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
