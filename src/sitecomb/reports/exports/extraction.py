"""The user's own columns: what a selector finds in each stored page."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from msgspec import Struct

from sitecomb.formats.page import Page
from sitecomb.model.errors import UsageError
from sitecomb.reports.readers import Reader, matches

log = logging.getLogger("sitecomb")

Extract = Mapping[str, str] | Iterable[str] | str | None  # selectors by name, or each as `name=selector`

_ALL = "[]"  # after a name


class Extraction(Struct, frozen=True):
    """One column. It holds the selector's first match, or with `takes_all` a list of them all."""

    name: str
    selector: str
    takes_all: bool

    @property
    def reader(self) -> Reader:
        """The reader of all the matches in a page."""
        return partial(matches, selector=self.selector)


def read_extractions(given: Extract) -> dict[str, Extraction]:
    """The columns by name. Raises UsageError for a missing name, a name that is given twice, or a bad selector."""
    if isinstance(given, str):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else map(_split, given or ())

    extractions: dict[str, Extraction] = {}
    for written, selector in pairs:
        name = written.removesuffix(_ALL).strip()
        if not (name and isinstance(selector, str) and selector.strip()):
            raise _malformed(f"{written}={selector}")
        if name in extractions:
            raise UsageError(f"--extract names two columns {name!r}: give each a name of its own")
        Page("<p>", "https://example.com/").getall(selector)  # it raises for a bad selector
        extractions[name] = Extraction(name, selector, written.endswith(_ALL))
    return extractions


def with_cells(records: Iterable[dict[str, Any]], extractions: Iterable[Extraction]) -> Iterator[dict[str, Any]]:
    """Turn the matches in each record into its cell, and at the end warn of what the columns do not show."""
    extractions = list(extractions)
    matched = Counter[str]()
    ambiguous = Counter[str]()
    for record in records:
        for each in extractions:
            if found := record[each.name]:
                matched[each.name] += 1
            if not each.takes_all:
                ambiguous[each.name] += len(set(found or ())) > 1
                record[each.name] = found[0] if found else None
        yield record

    for each in extractions:
        name = each.name
        if not matched[name]:
            log.warning("The column %s is empty: %s matches in no stored page.", name, each.selector)
        elif count := ambiguous[name]:
            among = f"{count:,} of {matched[name]:,}"
            log.warning("The column %s has the first of several matches in %s rows. %s[] has all.", name, among, name)


def _split(text: str) -> tuple[str, str]:
    name, _, selector = text.partition("=")
    is_selector = "[" in name.strip().removesuffix(_ALL)  # the = was that of a[rel=next]
    if is_selector or not selector:
        raise _malformed(text)
    return name.strip(), selector


def _malformed(text: str) -> UsageError:
    return UsageError(f"--extract takes a name and a selector, as in price='.price::text', and not {text!r}")
