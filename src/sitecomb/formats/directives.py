"""What a page tells crawlers in its markup and its headers, and how that goes into its record."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sitecomb.formats.page import Page
from sitecomb.model.entries import Alternate
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.model.urls import resolve, resolve_header

_WORD_FOR_ROBOTS = re.compile("noindex|nofollow|none|canonical|hreflang", re.IGNORECASE)

# In X-Robots-Tag, a word before a colon names a robot, unless it is a directive that takes a value.
_AGENT_PREFIX = re.compile(r"\s*([\w-]+)\s*:")
_TAKE_A_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})

# The Link header (RFC 8288). A quote that is never closed takes the rest, which each link would otherwise scan again.
_QUOTED = r'"((?:[^"\\]|\\.)*+)(?:"|\\?\Z)'
_LINK = re.compile(rf'<([^<>]*+)>((?:{_QUOTED}|[^"<,])*+)')
_PARAMETER = re.compile(rf";\s*+([^\s;=]++)\s*+=\s*+(?:{_QUOTED}|([^\s;]*+))")


def record_of_headers(status: int, headers: Headers, elapsed: float) -> PageRecord:
    """Begin the record of a response whose body has not been read yet."""
    media_type, charset = headers.content_type()
    record = PageRecord(status, media_type, fetched_at=time.time(), elapsed=elapsed, headers="", charset=charset)
    record.keep_headers(headers)
    return record


def note_markup(record: PageRecord, page: Page, agent: str) -> None:
    """Copy a page's metadata to its record, with the directives that are meant for `agent`."""
    record.title = page.title
    record.canonical = page.canonical
    record.refresh = page.refresh
    record.modified = page.modified
    record.add_alternates(page.alternates)

    directives = _meta_directives(page.metas, agent)
    record.noindex = "noindex" in directives
    record.nofollow = "nofollow" in directives


def has_directives(headers: Headers) -> bool:
    """Whether the headers say anything of indexing, following, a canonical page or translations."""
    values = headers.get_all("x-robots-tag") + headers.get_all("link")
    return bool(values and _WORD_FOR_ROBOTS.search(" ".join(values)))


def note_headers(record: PageRecord, response: Response, agent: str) -> list[str]:
    """Add what the X-Robots-Tag and Link headers say to what the markup said. Return the URLs that they name."""
    directives = _header_directives(response.headers.get_all("x-robots-tag"), agent)
    record.noindex |= "noindex" in directives
    record.nofollow |= "nofollow" in directives

    canonical, alternates = read_link_headers(response.headers.get_all("link"), response.url)
    record.canonical = record.canonical or canonical
    record.add_alternates(alternates)

    urls = [alternate.url for alternate in alternates]
    canonical_url = canonical and resolve(canonical)
    return [canonical_url, *urls] if canonical_url else urls


def read_link_headers(values: Iterable[str], url: str) -> tuple[str | None, list[Alternate]]:
    """The canonical URL and the translations of the page at `url`. A canonical that is no HTTP URL stays as written."""
    canonical = None
    alternates = []
    for href, parameters in _links(values):
        is_about_another_page = any(resolve(anchor, url) != url for anchor in parameters["anchor"])
        if is_about_another_page or not parameters["rel"]:
            continue

        rel = parameters["rel"][0].lower().split()
        target = resolve_header(href, url)
        if "canonical" in rel:
            canonical = canonical or target or href
        elif "alternate" in rel and target:
            alternates += [Alternate(language, target) for language in parameters["hreflang"] if language]
    return canonical, alternates


def _links(values: Iterable[str]) -> Iterator[tuple[str, defaultdict[str, list[str]]]]:
    """Each link of some Link headers, with the values of its parameters by name."""
    for value in values:
        for href, text, _ in _LINK.findall(value):
            parameters = defaultdict(list)
            for name, quoted, bare in _PARAMETER.findall(text):
                parameters[name.lower()].append(quoted or bare)
            yield href, parameters


def _meta_directives(metas: Iterable[tuple[str, str]], agent: str) -> set[str]:
    """The directives of the meta tags that are meant for every robot or for `agent`."""
    ours = ("robots", agent.lower())
    parts = [part for name, content in metas if name in ours for part in content.lower().split(",")]
    return _words(parts) if parts else set()  # most pages have none


def _header_directives(values: Iterable[str], agent: str) -> set[str]:
    """The directives of X-Robots-Tag headers that are meant for every robot or for `agent`."""
    ours = ("robots", agent.lower())
    parts = []
    for value in values:
        addressee = "robots"
        for part in value.lower().split(","):
            prefix = _AGENT_PREFIX.match(part)
            if prefix and prefix[1] not in _TAKE_A_VALUE:
                addressee = prefix[1]
                part = part[prefix.end() :]
            if addressee in ours:
                parts.append(part)
    return _words(parts)


def _words(parts: list[str]) -> set[str]:
    """The directives that take no value, with `none` spelt out."""
    words = {word for part in parts if ":" not in part for word in part.replace(";", " ").split()}
    return words | {"noindex", "nofollow"} if "none" in words else words
