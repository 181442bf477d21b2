"""What a page refers to: its links with their text and place, and the fragments that it uses and offers."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from urllib.parse import unquote

import turbohtml
from msgspec import Struct

from sitecomb.formats.links.bad_hrefs import href_fault
from sitecomb.formats.links.hrefs import cut_fragment
from sitecomb.formats.outline import href_of, rel_of, shown
from sitecomb.formats.page import Page
from sitecomb.formats.text import text_of
from sitecomb.model.urls import identity

_NAVIGATION_TAGS = ("a", "area", "frame", "iframe")
# #top, and what only a script can mean: a route, a parameter, a range of lines, or #0 on a link that is a button.
_NEEDS_NO_TARGET = re.compile(r"[!/?#]|(?:top|0|L?\d+-L?\d+|)$|.*=", re.IGNORECASE)
_DROPPED_FROM_URLS = re.compile(r"[\t\n\r]")
_NOFOLLOW = "[rel~=nofollow i], [rel~=sponsored i], [rel~=ugc i]"
_WITH_FRAGMENT = "a[href*='#'], area[href*='#']"
# A script handles the clicks on such a link, so the browser never looks for its fragment.
_SCRIPTED = "[onclick], [role=button], [role=tab], [data-toggle], [data-bs-toggle], [aria-controls], [aria-haspopup]"
# Sites put this before the ids that their users write, and a script adds it to fragments.
_USER_CONTENT = "user-content-"
_PLACES = {
    "footer": "footer, [role=contentinfo], #footer, #colophon, .footer, .site-footer",
    "header": "header, [role=banner], #header, #masthead, .header, .site-header",
    "sidebar": "aside, [role=complementary], #sidebar, .sidebar",
    "menu": "nav, [role=navigation]",
}
_CONTENT = "main, article, [role=main]"
_FRAME = ", ".join([*_PLACES.values(), "noscript"])
_MOUNT_POINTS = "main, article, div[id], section[id], app-root, redoc, rapi-doc, elements-api"
_MOST_MOUNT_POINTS = 50
_WAITING = re.compile(r"|.{0,40}(?:load|wait|javascript).{0,60}", re.IGNORECASE | re.DOTALL)
_LEAST_OWN_TEXT = 100  # characters
_ID_IN_SCRIPT = re.compile(r"""\bid[\\"'\s]{0,3}[=:,][\\\s]{0,3}["'`]?([\w.:-]+)""")
_LAST_SEGMENT = re.compile(r"[^/]/([\w.-]+)/?$", re.ASCII)
_MAX_SEGMENTS = 8  # to search for; with more, resolving every link is quicker
_LONGEST_TEXT = 200


class FoundLink(Struct, gc=False):
    """A link to a URL that was asked about."""

    target: str  # the URL's identity
    text: str
    place: str = ""  # the part of the site's frame that holds the link, such as "footer"
    is_nofollow: bool = False


def links_to(page: Page, urls: Collection[str]) -> list[FoundLink]:
    """Each link to one of these URLs."""
    keys = set(map(identity, urls))

    # Resolving every link is slow. An href nearly always holds its URL's last segment, and C can search for that.
    segments = [_LAST_SEGMENT.search(url.partition("?")[0]) for url in urls]
    if 0 < len(segments) <= _MAX_SEGMENTS and all(segments):
        likely = page.node.select(", ".join(f"a[href*='{segment[1]}']" for segment in segments if segment))
        found = list(_leading_to(page, likely, keys))
        if {link.target for link in found} == keys:
            return found

    return list(_leading_to(page, page.node.iter_elements(_NAVIGATION_TAGS), keys))


def nofollow_urls(page: Page) -> set[str]:
    """The identities of the URLs that the page links to only with `nofollow`, `sponsored` or `ugc`."""
    marked = set(map(identity, page.urls_in(f"a[href]:is({_NOFOLLOW})")))
    if marked:
        marked.difference_update(map(identity, page.urls_in(f"a[href]:not({_NOFOLLOW})")))
    return marked


def bad_links(page: Page) -> list[tuple[FoundLink, str]]:
    """Each link that a browser cannot follow, and why. A target is the href, on one line."""
    found = []
    for element in shown(page.node.iter_elements(_NAVIGATION_TAGS)):
        href = href_of(element)
        fault = href_fault(href, page.base) if href else None
        if href and fault and not element.matches(_SCRIPTED):
            target = " ".join(href.split())[:_LONGEST_TEXT]
            found.append((FoundLink(target, label_of(element), place_of(element)), fault))
    return found


def links_to_places(page: Page, places: Mapping[str, set[str]]) -> Iterator[FoundLink]:
    """Each link to one of `places`, which are fragments by their page's identity. A target includes its fragment."""
    wanted = set().union(*places.values())
    for element in page.node.select(_WITH_FRAGMENT):
        fragment = _clean_fragment((element.attr("href") or "").partition("#")[2])
        if fragment in wanted and not element.matches(_SCRIPTED):
            for link in _leading_to(page, [element], places):
                if fragment in places[link.target]:
                    link.target += f"#{fragment}"
                    yield link


def fragments_used(page: Page) -> dict[str, set[str]]:
    """The fragments that a page links to, by URL. They are as written, and not all of them name an element."""
    by_href = defaultdict(set)
    for href in {element.attr("href") or "" for element in page.node.select(_WITH_FRAGMENT)}:
        address, _, fragment = href.partition("#")
        by_href[address + "#"].add(fragment)

    used: dict[str, set[str]] = {}
    for href, url in page.resolve_each(by_href).items():
        used[url] = used[url] | by_href[href] if url in used else by_href[href]
    return used


def places_in(page: Page) -> set[str]:
    """The fragments that lead somewhere in a page: its ids, and the names of its anchors."""
    places = {element.attr("id") or "" for element in page.node.select("[id]")}
    places.update(element.attr("name") or "" for element in page.node.select("a[name]"))
    return places


def missing_places(fragments: set[str], places: set[str]) -> set[str]:
    """The fragments that a browser would not find among a page's places."""
    unknown = set(map(_clean_fragment, fragments - places)) - places
    return {
        fragment
        for fragment in unknown
        if not _NEEDS_NO_TARGET.match(fragment) and places.isdisjoint(_spellings(fragment))
    }


def made_by_scripts(page: Page, fragments: set[str]) -> set[str]:
    """Those of a page's missing places that its scripts may well make."""
    if is_filled_by_scripts(page):
        return fragments
    code = " ".join(script.text for script in page.node.select("script"))
    ids = set(_ID_IN_SCRIPT.findall(code))
    return {fragment for fragment in fragments if unquote(fragment) in ids}


def is_filled_by_scripts(page: Page) -> bool:
    """Whether the page has a script, a place for it to fill, and next to no text of its own."""
    document = page.node
    if not document.select_one("script:not([type*=json])"):
        return False
    places = [element for element in document.select(_MOUNT_POINTS) if not element.closest(_FRAME)]
    is_waiting = any(_WAITING.fullmatch(element.text.strip()) for element in places[:_MOST_MOUNT_POINTS])
    texts = (element.text for element in document.select("p, li, td, pre") if not element.closest(_FRAME))
    return is_waiting and sum(map(len, texts)) < _LEAST_OWN_TEXT


def place_of(element: turbohtml.Element) -> str:
    """The part of the site's frame that the markup puts an element in. An article's own footer is no such part."""
    for name, selector in _PLACES.items():
        part = element.closest(selector)
        if part and not part.closest(_CONTENT):
            return name
    return ""


def label_of(link: turbohtml.Element) -> str:
    """A link's text, or else the first label that it or an image in it has."""
    text = text_of(link)
    if not text:
        inside = link.iter_elements(include_self=True)
        labels = (element.attr(name) for element in inside for name in ("aria-label", "alt", "title"))
        text = next(filter(None, labels), "")
    return " ".join(text.split())[:_LONGEST_TEXT]


def _spellings(fragment: str) -> tuple[str, ...]:
    decoded = unquote(fragment)
    return decoded, _USER_CONTENT + decoded


def _leading_to(page: Page, elements: Iterable[turbohtml.Element], keys: Container[str]) -> Iterator[FoundLink]:
    """Those elements that lead to one of these identities."""
    links = [(element, href_of(element)) for element in elements]
    urls = page.resolve_each(href for _, href in links if href is not None)
    for element, href in links:
        if href is None:
            continue
        key = identity(urls.get(href) or urls.get(cut_fragment(href), ""))
        if key in keys and list(shown([element])):
            yield FoundLink(key, label_of(element), place_of(element), "nofollow" in rel_of(element))


def _clean_fragment(fragment: str) -> str:
    """A fragment without the `:~:text=` that may follow it, and the tabs and line breaks that a browser drops."""
    return _DROPPED_FROM_URLS.sub("", fragment.partition(":~:")[0]).rstrip()
