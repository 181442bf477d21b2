"""The date that a page gives for its last change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from sitecomb.formats.dates import parse_date

META_NAMES = frozenset(
    {"article:modified_time", "og:updated_time", "last-modified", "dcterms.modified", "dc.date.modified"}
)

_LONGEST_DATE = 64
_MAX_OBJECTS = 100  # of one JSON-LD list
_NOT_THE_PAGE = ("WebSite", "Organization", "Person", "Comment", "Review", "ImageObject")


def modified_date(metas: Iterable[str], json_ld: Iterable[str], microdata: Iterable[str]) -> str | None:
    """The first valid date that the meta tags, the JSON-LD blocks or the microdata give, as it was written."""
    claims = list(metas)
    for script in json_ld:
        claims += _dates_in_json_ld(script)
    marked = set(microdata)
    if len(marked) == 1:  # dates that differ belong to the items of a list
        claims += marked

    dates = (claim.strip() for claim in claims if len(claim) <= _LONGEST_DATE)
    return next(filter(parse_date, dates), None)


def _dates_in_json_ld(script: str) -> Iterator[str]:
    try:
        nodes = _objects(msgspec.json.decode(script))
    except (ValueError, RecursionError):
        return
    nodes += [inner for node in nodes for inner in _objects(node.get("@graph"))]
    nodes += [node["mainEntity"] for node in nodes if isinstance(node.get("mainEntity"), dict)]

    counts = Counter(str(node.get("@type")) for node in nodes)
    for node in nodes:
        kind = str(node.get("@type"))
        is_the_page = kind not in _NOT_THE_PAGE and counts[kind] == 1  # several of one type are the items of a list
        date = node.get("dateModified")
        if is_the_page and isinstance(date, str):
            yield date


def _objects(value: Any) -> list[dict[str, Any]]:
    values = value[:_MAX_OBJECTS] if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]
