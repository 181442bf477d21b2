"""What a page refers to: its links with their text, its resources, and the fragments that it uses and offers."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from urllib.parse import unquote

import turbohtml

from sitecomb.formats.hrefs import cut_fragment
from sitecomb.formats.outline import href_of, rel_of, shown
from sitecomb.formats.page import Page
from sitecomb.formats.text import text_of
from sitecomb.model.urls import identity

_NAVIGATION_TAGS = ("a", "area", "frame", "iframe")
_RESOURCE_TAGS = ("img", "source", "script", "link", "video", "audio", "track", "embed", "object")
_RESOURCE_RELS = frozenset({"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"})
_SRCSET_URL = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")  # which may hold commas
_NEEDS_NO_TARGET = re.compile(r"[!/]|top$|$|.*=", re.IGNORECASE)  # #top, and routes and parameters for scripts
_WITH_FRAGMENT = "a[href*='#'], area[href*='#']"
_LAST_SEGMENT = re.compile(r"[^/]/([\w.-]+)/?$", re.ASCII)
_MAX_SEGMENTS = 8  # to search for; with more, resolving every link is quicker
_LONGEST_TEXT = 200


def links_to(page: Page, urls: Collection[str]) -> list[tuple[str, str]]:
    """The target's identity and the text of each link to one of these URLs."""
    keys = set(map(identity, urls))

    # Resolving every link is slow. An href nearly always holds its URL's last segment, and C can search for that.
    segments = [_LAST_SEGMENT.search(url.partition("?")[0]) for url in urls]
    if 0 < len(segments) <= _MAX_SEGMENTS and all(segments):
        likely = page.node.select(", ".join(f"a[href*='{segment[1]}']" for segment in segments if segment))
        found = list(_leading_to(page, likely, keys))
        if {key for key, _ in found} == keys:
            return found

    return list(_leading_to(page, page.node.iter_elements(_NAVIGATION_TAGS), keys))


def links_to_places(page: Page, places: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """The URL with its fragment, and the text, of each link to one of `places`: fragments by their page's identity."""
    wanted = set().union(*places.values())
    for element in page.node.select(_WITH_FRAGMENT):
        fragment = _clean_fragment((element.attr("href") or "").partition("#")[2])
        if fragment in wanted:
            for key, text in _leading_to(page, [element], places):
                if fragment in places[key]:
                    yield f"{key}#{fragment}", text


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
        fragment for fragment in unknown if unquote(fragment) not in places and not _NEEDS_NO_TARGET.match(fragment)
    }


def resources(page: Page) -> dict[str, str]:
    """The URLs of the images, scripts, styles and media that a page loads, each with its alt text or its tag."""
    labels: dict[str, str] = {}
    for element in shown(page.node.iter_elements(_RESOURCE_TAGS)):
        for address in filter(None, _loaded_by(element)):
            trimmed = address.strip()
            if trimmed and not trimmed.startswith("#"):
                labels.setdefault(cut_fragment(address), element.attr("alt") or f"<{element.tag}>")
    return {url: labels[address][:_LONGEST_TEXT] for address, url in page.resolve_each(labels).items()}


def _loaded_by(element: turbohtml.Element) -> list[str | None]:
    if element.tag == "link":
        return [] if _RESOURCE_RELS.isdisjoint(rel_of(element)) else [element.attr("href")]
    addresses = [element.attr(name) for name in ("src", "data-src", "poster", "data")]
    addresses += [url.rstrip(",") for url in _SRCSET_URL.findall(element.attr("srcset") or "")]
    return addresses


def _leading_to(page: Page, elements: Iterable[turbohtml.Element], keys: Container[str]) -> Iterator[tuple[str, str]]:
    """The target's identity and the text of those elements that lead to one of these identities."""
    links = [(element, href_of(element)) for element in elements]
    urls = page.resolve_each(href for _, href in links if href is not None)
    for element, href in links:
        if href is None:
            continue
        key = identity(urls.get(cut_fragment(href), ""))
        if key in keys and list(shown([element])):
            yield key, _label(element)


def _clean_fragment(fragment: str) -> str:
    """A fragment without the `:~:text=` that may follow it."""
    return fragment.partition(":~:")[0].rstrip()


def _label(link: turbohtml.Element) -> str:
    """A link's text, or else the first label that it or an image in it has."""
    text = text_of(link)
    if not text:
        inside = link.iter_elements(include_self=True)
        labels = (element.attr(name) for element in inside for name in ("aria-label", "alt", "title"))
        text = next(filter(None, labels), "")
    return " ".join(text.split())[:_LONGEST_TEXT]
