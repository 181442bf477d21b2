"""The check on CSS selectors that are given as options."""

from collections.abc import Iterable

from sitecomb.model.errors import UsageError

Selectors = str | Iterable[str] | None


def checked_selectors(selectors: Selectors) -> tuple[str, ...]:
    """One selector or several, as a tuple. Raises UsageError for one that is no CSS."""
    if selectors is None:
        return ()
    several = selectors if isinstance(selectors, Iterable) and not isinstance(selectors, str) else [selectors]
    return tuple(map(_checked_selector, several))


def checked_selector(selector: str | None) -> str | None:
    """One selector, or None. Raises UsageError for one that is no CSS."""
    return None if selector is None else _checked_selector(selector)


def _checked_selector(selector: str) -> str:
    from turbohtml import Element  # some commands parse no page

    try:
        Element("p").matches(selector)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"{selector!r} is not a CSS selector, such as 'article' or '.ads': {error}") from None
    return selector.strip()
