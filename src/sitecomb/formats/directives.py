"""What a page tells crawlers, in its markup and its headers."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable

from sitecomb.formats.page import Page
from sitecomb.model.entries import Alternate
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.model.urls import resolve, resolve_header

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


def record_of_headers(status: int, headers: Headers, elapsed: float) -> PageRecord:
    media_type, charset = headers.content_type()
    record = PageRecord(status, media_type, time.time(), elapsed, "", None, charset)
    record.keep_headers(headers)
    return record


def note_markup(record: PageRecord, page: Page, agent: str) -> None:
    record.title, record.canonical = page.title, page.canonical
    record.refresh, record.modified = page.refresh, page.modified
    record.add_alternates(page.alternates)
    directives = robots_directives(page.metas, (), agent)
    record.noindex, record.nofollow = "noindex" in directives, "nofollow" in directives


def note_headers(record: PageRecord, response: Response, agent: str) -> list[str]:
    """Add what they say to what the markup said. Returns the URLs that they name."""
    directives = robots_directives((), response.headers.get_all("x-robots-tag"), agent)
    record.noindex |= "noindex" in directives
    record.nofollow |= "nofollow" in directives
    canonical, alternates = read_link_headers(response.headers.get_all("link"), response.url)
    record.canonical = record.canonical or canonical
    record.add_alternates(alternates)
    return [*filter(None, [canonical and resolve(canonical)]), *(alternate.url for alternate in alternates)]
