"""What a page refers to and by which words, and the places in it that others can refer to."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from urllib.parse import unquote

import turbohtml

from sitecomb.formats.elements import Element
from sitecomb.formats.outline import href_of, rel_of, shown
from sitecomb.formats.page import Page
from sitecomb.model.urls import identity

_CLICKED = ("a", "area", "frame", "iframe")
_EMBEDDED = ("img", "source", "script", "link", "video", "audio", "track", "embed", "object")
_LOADED = frozenset({"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"})
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")  # of a srcset: its URL may hold commas
_NO_PLACE = re.compile(r"[!/]|top$|$|.*=", re.IGNORECASE)  # routes and parameters are for scripts
_WITH_FRAGMENT = "a[href*='#'], area[href*='#']"
_LAST_NAME = re.compile(r"[^/]/([\w.-]+)/?$", re.ASCII)
_MOST_NAMES = 8
_LONGEST_TEXT = 200


def links_to(page: Page, urls: Collection[str]) -> list[tuple[str, str]]:
    """The identity and the text of the links to these URLs."""
    keys = set(map(identity, urls))
    # Resolving every link is slow. A link nearly always spells out its URL's last name, and C can search for that.
    names = [_LAST_NAME.search(url.partition("?")[0]) for url in urls]
    if 0 < len(names) <= _MOST_NAMES and all(names):
        likely = page.node.select(", ".join(f"a[href*='{name[1]}']" for name in names if name))
        found = list(_leading_to(page, likely, keys))
        if {key for key, _ in found} == keys:
            return found
    return list(_leading_to(page, page.node.iter_elements(_CLICKED), keys))


def links_to_places(page: Page, places: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """The URL with its fragment, and the text, of the links to these fragments of these identities."""
    wanted = set().union(*places.values())
    for element in page.node.select(_WITH_FRAGMENT):
        if (fragment := _fragment(element.attr("href") or "")) in wanted:
            for key, text in _leading_to(page, [element], places):
                if fragment in places[key]:
                    yield f"{key}#{fragment}", text


def fragments_used(page: Page) -> dict[str, set[str]]:
    """The places that the page links to, by URL. They are as written, and not all name a place."""
    elements = page.node.select(_WITH_FRAGMENT)
    by_href = defaultdict(set)
    for href in {element.attr("href") or "" for element in elements}:
        address, _, fragment = href.partition("#")
        by_href[address + "#"].add(fragment)
    used: dict[str, set[str]] = {}
    for href, url in page.resolve_each(by_href).items():
        used[url] = used[url] | by_href[href] if url in used else by_href[href]
    return used


def places_in(page: Page) -> set[str]:
    names = [element.attr("name") or "" for element in page.node.select("a[name]")]
    return {*(element.attr("id") or "" for element in page.node.select("[id]")), *names}


def missing_places(fragments: set[str], places: set[str]) -> set[str]:
    """Those that a browser would not find."""
    cleaned = {_fragment(f"#{fragment}") for fragment in fragments - places}
    return {each for each in cleaned if not (each in places or unquote(each) in places or _NO_PLACE.match(each))}


def resources(page: Page) -> dict[str, str]:
    """The images, scripts, styles and media that the page loads, each with its text or its tag."""
    labels: dict[str, str] = {}
    for element in shown(page.node.iter_elements(_EMBEDDED)):
        if element.tag == "link":
            addresses = [element.attr("href")] if not _LOADED.isdisjoint(rel_of(element)) else []
        else:
            addresses = [element.attr(name) for name in ("src", "data-src", "poster", "data")]
            addresses += [each.rstrip(",") for each in _CANDIDATE.findall(element.attr("srcset") or "")]
        for address in addresses:
            if address and address.strip()[:1] not in "#":
                labels.setdefault(
                    address[: address.find("#") + 1] or address, element.attr("alt") or f"<{element.tag}>"
                )
    return {url: labels[address][:_LONGEST_TEXT] for address, url in page.resolve_each(labels).items()}


def _leading_to(page: Page, elements: Iterable[turbohtml.Element], keys: Container[str]) -> Iterator[tuple[str, str]]:
    links = [(element, href) for element in elements if (href := href_of(element)) is not None]
    urls = page.resolve_each(href for _, href in links)
    for element, href in links:
        if (key := identity(urls.get(href[: href.find("#") + 1] or href, ""))) in keys and list(shown([element])):
            yield key, _label(element)


def _fragment(href: str) -> str:
    return href.partition("#")[2].partition(":~:")[0].rstrip()


def _label(element: turbohtml.Element) -> str:
    named = (
        each.attr(name) for each in element.iter_elements(include_self=True) for name in ("aria-label", "alt", "title")
    )
    return " ".join((Element(element).text.strip() or next(filter(None, named), "")).split())[:_LONGEST_TEXT]
