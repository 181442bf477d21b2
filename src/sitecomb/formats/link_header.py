"""The `Link` header, which can name a canonical page and translations as markup does (RFC 8288)."""

import re
from collections.abc import Iterable

from sitecomb.model.entries import Alternate
from sitecomb.model.urls import resolve

_LINK = re.compile(r'<([^<>]*+)>((?:"[^"]*+"|[^"<,])*+)')
_PARAMETER = re.compile(r';\s*+(rel|hreflang)\s*+=\s*+(?:"([^"]*+)"|([^\s;]++))', re.IGNORECASE)


def read_link_headers(values: Iterable[str], url: str) -> tuple[str | None, list[Alternate]]:
    """The canonical URL, as it was written if it is not an HTTP one, and the translations."""
    canonical, alternates = None, []
    for href, text in (link for value in values for link in _LINK.findall(value)):
        parameters = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(text)}
        rel = parameters.get("rel", "").lower().split()
        if "canonical" in rel:
            canonical = canonical or resolve(href, url) or href
        elif "alternate" in rel and parameters.get("hreflang") and (target := resolve(href, url)):
            alternates.append(Alternate(parameters["hreflang"], target))
    return canonical, alternates
