"""The `Link` header, which can name a canonical page and translations as markup does (RFC 8288)."""

import re
from collections import defaultdict
from collections.abc import Iterable

from sitecomb.model.entries import Alternate
from sitecomb.model.urls import resolve, resolve_header

_QUOTED = r'"((?:[^"\\]|\\.)*+)(?:"|\\?\Z)'  # one that is never closed takes the rest, or each link would scan it
_LINK = re.compile(rf'<([^<>]*+)>((?:{_QUOTED}|[^"<,])*+)')
_PARAMETER = re.compile(rf";\s*+([^\s;=]++)\s*+=\s*+(?:{_QUOTED}|([^\s;]*+))")


def read_link_headers(values: Iterable[str], url: str) -> tuple[str | None, list[Alternate]]:
    """The canonical URL, as it was written if it is not an HTTP one, and the translations."""
    canonical, alternates = None, []
    for href, text, _ in (link for value in values for link in _LINK.findall(value)):
        parameters = defaultdict(list)
        for name, quoted, bare in _PARAMETER.findall(text):
            parameters[name.lower()].append(quoted or bare)
        if any(resolve(anchor, url) != url for anchor in parameters["anchor"]):  # it speaks of another page
            continue
        rel, target = "".join(parameters["rel"][:1]).lower().split(), resolve_header(href, url)
        if "canonical" in rel:
            canonical = canonical or target or href
        elif "alternate" in rel and target:
            alternates += [Alternate(language, target) for language in parameters["hreflang"] if language]
    return canonical, alternates
