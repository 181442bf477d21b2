"""What a page tells crawlers in its markup and its headers, and how that goes into its record."""

import html
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sitecomb.formats.dates import parse_date
from sitecomb.formats.page import Page
from sitecomb.model.entries import Alternate
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.model.urls import escape_header, identity, resolve, resolve_header

_WORD_FOR_ROBOTS = re.compile("noindex|nofollow|none|unavailable_after|canonical|hreflang", re.IGNORECASE)
_GOOGLEBOT = "googlebot"
_MOST_BAD_HREFS = 100  # of one page
_LONGEST_BAD_HREF = 300

_WORD = re.compile(r"[\w-]+")
_WITH_VALUE = re.compile(r"\b[\w-]++\s*:\s*[^\s,;]*")  # such as max-image-preview:none
_UNAVAILABLE_AFTER = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,)?[^,;]+)", re.IGNORECASE)
# In X-Robots-Tag, a word before a colon names a robot, unless it is a directive that takes a value.
_ADDRESSEE = re.compile(r"(?:^|,)\s*+(?!max-|unavailable_after)([\w-]++)\s*:")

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
    record.bad_hrefs = "\n".join(map(_shown, page.bad_hrefs[:_MOST_BAD_HREFS])) or None
    record.add_alternates(page.alternates)
    _note_directives(record, page.metas, agent)


def may_expire(body: bytes) -> bool:
    """Whether a page may have a directive that says other things at other times."""
    return b"unavailable_after" in _head_of(body)


def may_have_been_misread(record: PageRecord, url: str, body: bytes) -> bool:
    """Whether release 0.1.0 may have read a page's canonical link or its `noindex` otherwise."""
    if record.canonical and record.canonical != url:
        return True
    head = _head_of(body)
    return not record.noindex and (b"noindex" in head or b"googlebot" in head)


def have_same_directives(one: PageRecord, other: PageRecord, body: bytes) -> bool:
    """Whether two answers with one body tell robots the same. One that can expire says other things at other times."""
    said = [record.read_headers().get_all(name) for record in (one, other) for name in ("x-robots-tag", "link")]
    can_expire = b"unavailable_after" in body.lower() or "unavailable_after" in other.headers.lower()
    return said[:2] == said[2:] and not can_expire


def note_markup_again(record: PageRecord, page: Page, agent: str) -> None:
    """Replace what a record says of the canonical link and the directives of a page's markup."""
    record.canonical = page.canonical
    record.noindex = record.nofollow = False
    _note_directives(record, page.metas, agent)


def hidden_noindex(metas: Iterable[tuple[str, str]], headers: Headers) -> str | None:
    """The directive that keeps a page from being indexed, unless a plain `noindex` for every robot does."""
    hidden = None
    for addressee, text in _addressed(metas, headers.get_all("x-robots-tag")):
        parts = {part.strip() for part in text.lower().split(",")}
        if addressee == "robots" and not parts.isdisjoint(("noindex", "none")):
            return None
        if addressee in ("robots", _GOOGLEBOT) and ("noindex" in _words(text) or _has_expired(text)):
            hidden = f"{addressee}: {text.strip()}"
    return hidden


def has_directives(headers: Headers) -> bool:
    """Whether the headers say anything of indexing, following, a canonical page, translations or a refresh."""
    if headers.get_all("refresh"):
        return True
    values = headers.get_all("x-robots-tag") + headers.get_all("link")
    return bool(values and _WORD_FOR_ROBOTS.search(" ".join(values)))


def note_headers(record: PageRecord, response: Response, agent: str) -> list[str]:
    """Add what the X-Robots-Tag, Link and Refresh headers say to what the markup said. Return the URLs they name."""
    _note_directives(record, _addressed((), response.headers.get_all("x-robots-tag")), agent)

    canonical, alternates = read_link_headers(response.headers.get_all("link"), response.url)
    is_conflict = canonical and record.canonical and identity(canonical) != identity(record.canonical)
    record.canonical = None if is_conflict else record.canonical or canonical
    record.add_alternates(alternates)

    urls = [alternate.url for alternate in alternates]
    if refresh := refresh_header(response):
        record.refresh = refresh.refresh or record.refresh
        urls += refresh.urls

    canonical_url = canonical and resolve(canonical)
    return [canonical_url, *urls] if canonical_url else urls


def refresh_header(response: Response) -> Page | None:
    """A page that holds only the response's Refresh header, as the meta refresh that it is equal to."""
    values = response.headers.get_all("refresh")
    if not values:
        return None
    content = html.escape(escape_header(values[0]))
    return Page(f'<meta http-equiv="refresh" content="{content}">', response.url, _is_normal=True)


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


def _shown(href: str) -> str:
    return " ".join(href[:_LONGEST_BAD_HREF].removesuffix("#").split())


def _links(values: Iterable[str]) -> Iterator[tuple[str, defaultdict[str, list[str]]]]:
    """Each link of some Link headers, with the values of its parameters by name."""
    for value in values:
        for href, text, _ in _LINK.findall(value):
            parameters = defaultdict(list)
            for name, quoted, bare in _PARAMETER.findall(text):
                parameters[name.lower()].append(quoted or bare)
            yield href, parameters


def _addressed(metas: Iterable[tuple[str, str]], header_values: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each list of directives in some meta tags and X-Robots-Tag headers, with the robot that it is meant for."""
    yield from metas
    for value in header_values:
        before, *rest = _ADDRESSEE.split(value.lower())
        yield "robots", before
        yield from zip(rest[::2], rest[1::2], strict=True)


def _note_directives(record: PageRecord, addressed: Iterable[tuple[str, str]], agent: str) -> None:
    """A page that Google may not index belongs in no sitemap, so Googlebot's noindex counts too."""
    ours = ("robots", agent.lower())
    for addressee, text in addressed:
        if addressee in ours or addressee == _GOOGLEBOT:
            words = _words(text)
            record.noindex |= "noindex" in words or _has_expired(text)
            record.nofollow |= "nofollow" in words and addressee in ours


def _words(text: str) -> set[str]:
    """The directives that take no value, with `none` spelt out."""
    words = set(_WORD.findall(_WITH_VALUE.sub(" ", text.lower())))
    return words | {"noindex", "nofollow"} if "none" in words else words


def _has_expired(text: str) -> bool:
    found = _UNAVAILABLE_AFTER.search(text)
    date = parse_date(found[1].strip()) if found else None
    return date is not None and date.timestamp() < time.time()


def _head_of(body: bytes) -> bytes:
    return body[: body.find(b"</head>")].lower()
