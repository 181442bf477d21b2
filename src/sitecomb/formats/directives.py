"""What a page tells robots, in `<meta name="robots">` and in `X-Robots-Tag`."""

import re
from collections.abc import Iterable

from sitecomb.model.response import Headers

_STEERING = re.compile("noindex|nofollow|none|canonical|hreflang", re.IGNORECASE)
_AGENT = re.compile(r"\s*([\w-]+)\s*:")
_TAKE_A_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})


def steers_robots(headers: Headers) -> bool:
    """Whether the headers say anything of indexing, following, a canonical page or translations."""
    values = headers.get_all("x-robots-tag") + headers.get_all("link")
    return bool(values and _STEERING.search(" ".join(values)))


def robots_directives(metas: Iterable[tuple[str, str]], headers: Iterable[str], agent: str) -> set[str]:
    """The words meant for every robot or for `agent`, in lower case, with `none` spelt out."""
    ours = ("robots", agent.lower())
    parts = [part for name, content in metas if name in ours for part in content.lower().split(",")]
    for header in headers:
        addressee = "robots"
        for part in header.lower().split(","):
            if (prefix := _AGENT.match(part)) and prefix[1] not in _TAKE_A_VALUE:
                addressee, part = prefix[1], part[prefix.end() :]
            if addressee in ours:
                parts.append(part)
    words = {word for part in parts if ":" not in part for word in part.replace(";", " ").split()}
    return words | {"noindex", "nofollow"} if "none" in words else words
