"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from sitecomb.model.errors import UsageError


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around an import of what the extra installs."""
    try:
        yield
    except ImportError:
        raise UsageError(
            f"{what} needs the {extra} extra: pip install 'sitecomb[{extra}]', or in a clone '.[{extra}]'"
        ) from None
