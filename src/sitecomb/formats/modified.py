"""The date that a page gives for its last change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from sitecomb.formats.dates import parse_date

META_NAMES = frozenset(
    {"article:modified_time", "og:updated_time", "last-modified", "dcterms.modified", "dc.date.modified"}
)

_LONGEST = 64
_NOT_THE_PAGE = ("WebSite", "Organization", "Person", "Comment", "Review", "ImageObject")


def modified_date(metas: Iterable[str], json_ld: Iterable[str], microdata: Iterable[str]) -> str | None:
    """The first that is a date. Microdata counts only where it agrees, since a list dates each of its items."""
    marked = set(microdata)
    claims = [
        *metas,
        *(date for script in json_ld for date in _in_json_ld(script)),
        *(marked if len(marked) == 1 else ()),
    ]
    return next((claim.strip() for claim in claims if len(claim) <= _LONGEST and parse_date(claim.strip())), None)


def _in_json_ld(script: str) -> Iterator[str]:
    try:
        nodes = _objects(msgspec.json.decode(script))
    except (ValueError, RecursionError):
        return
    nodes += [inner for node in nodes for inner in _objects(node.get("@graph"))]
    nodes += [node["mainEntity"] for node in nodes if isinstance(node.get("mainEntity"), dict)]
    kinds = Counter(str(node.get("@type")) for node in nodes)
    for node in nodes:
        kind, date = str(node.get("@type")), node.get("dateModified")
        if isinstance(date, str) and kind not in _NOT_THE_PAGE and kinds[kind] == 1:
            yield date


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in (value[:100] if isinstance(value, list) else [value]) if isinstance(each, dict)]
