"""A page's own content, for finding duplicates: without the menus, sidebars and footer that every page repeats.

A function that takes a document cuts it up.
"""

import hashlib
import re
from collections.abc import Iterable

import turbohtml

NO_CONTENT = 0  # the fingerprint of a page with no text or image of its own

_FRAME_TAGS = ("nav", "footer", "aside", "script", "style", "template")
_FRAME_ROLES = frozenset({"navigation", "contentinfo", "complementary", "banner"})
PERHAPS_HIDDEN = "[hidden], [style*=none]"
_PERHAPS_UNSEEN = f"[role], {PERHAPS_HIDDEN}"
_DISPLAY_NONE = re.compile(r"display\s*:\s*none")

# On a page with no <main>, ids and classes tell the frame. A layout's name, such as `has-sidebar`, does not count.
_FRAME_WORDS = ("footer", "sidebar", "nav", "colophon", "copyright")
PERHAPS_NAMED_FRAME = ", ".join(
    ["header", *(f"[{name}*={word} i]" for name in ("id", "class") for word in _FRAME_WORDS)]
)
FRAME_NAME = re.compile(
    r"(?!(?:has|no|with|without|card|modal|panel|product)[-_])"
    r"(?:.*footer.*|(?:(?:left|right|main|site|primary)[-_]?)?(?:sidebar(?:[-_]?\d)?|nav|navbar|navigation)|colophon|copyright)",
    re.IGNORECASE,
)

MEDIA_TAGS = ("img", "source", "video", "audio", "iframe", "embed")
_MEDIA_SOURCES = ("src", "srcset", "data-src", "data-srcset")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|csv|txt|zip|gz|xz|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE
)


def own_content(document: turbohtml.Document) -> tuple[str, list[str]]:
    """A page's own text, and the addresses of its media and linked files."""
    cut(document.iter_elements(_FRAME_TAGS))
    media = [element.attr(name) for element in document.iter_elements(MEDIA_TAGS) for name in _MEDIA_SOURCES]
    hrefs = [link.attr("href") or "" for link in document.iter_elements("a")]
    return document.to_text(), [*filter(None, media), *filter(_FILE.search, hrefs)]


def own_images(document: turbohtml.Document) -> list[tuple[str, str]]:
    """The address, as written, and the text of each of a page's own images."""
    cut(document.iter_elements(_FRAME_TAGS))
    images = filter(media_source, document.iter_elements("img"))
    return [(media_source(image), image.attr("alt") or image.attr("title") or "") for image in images]


def fingerprint(document: turbohtml.Document) -> int:
    """A hash of the main content's text and media. Markup, spacing, scripts and the frame do not change it."""
    return fingerprint_and_parts(document)[0]


def fingerprint_and_parts(document: turbohtml.Document) -> tuple[int, list[turbohtml.Element]]:
    """The fingerprint, and the elements that it was taken of, with the frame cut out of them."""
    mains = document.select("main") or document.select("[role=main]")
    if found := _digest(mains):
        return found, mains

    bodies = document.select("body")
    cut(element for body in bodies for element in body.select(PERHAPS_NAMED_FRAME) if is_named_frame(element))
    return _digest(bodies), bodies


def distinctions(document: turbohtml.Document) -> tuple[str, ...]:
    """What tells apart pages with one fingerprint: their headings, and the whole addresses of their media."""
    _, files = own_content(document)
    headings = [heading.text.strip() for heading in document.iter_elements("h1")]
    return (*headings, *files)


def is_named_frame(element: turbohtml.Element) -> bool:
    """Whether an element is the page's header, or has the id or class of a part of the frame."""
    if element.tag == "header":
        return element.closest("article, section") is None and not holds_content(element)
    return any(map(FRAME_NAME.fullmatch, names_of(element))) and not holds_content(element)


def names_of(element: turbohtml.Element) -> list[str]:
    """An element's id and classes."""
    return f"{element.attr('id') or ''} {element.attr('class') or ''}"[:500].split()


def holds_content(element: turbohtml.Element) -> bool:
    """Whether an element holds a main heading or an article, and so is no frame whatever its name."""
    return next(element.iter_elements(("h1", "article")), None) is not None


def is_unseen(element: turbohtml.Element) -> bool:
    """Whether an element is hidden, or has the ARIA role of a part of the frame."""
    return is_hidden(element) or element.attr("role") in _FRAME_ROLES


def is_hidden(element: turbohtml.Element) -> bool:
    """Whether an element's own attributes hide it."""
    return element.attr("hidden") is not None or bool(_DISPLAY_NONE.search(element.attr("style") or ""))


def media_source(media: turbohtml.Element) -> str:
    """The address of an image or other media, as written."""
    return (media.attr("data-src") or media.attr("src") or "").strip()  # with both, `src` is a placeholder


def cut(elements: Iterable[turbohtml.Element]) -> None:
    """Remove elements from their tree. This is several times as quick as removing them by a list of selectors."""
    for element in list(elements):
        element.extract()


def _digest(parts: list[turbohtml.Element]) -> int:
    pieces = []
    for part in parts:
        cut(part.iter_elements((*_FRAME_TAGS, "noscript")))
        cut(filter(is_unseen, part.select(_PERHAPS_UNSEEN)))
        for element in list(part.iter_elements((*MEDIA_TAGS, "time"))):
            if element.tag != "time":
                source = media_source(element).partition("?")[0]  # a query may be a signature, or bust a cache
                if "captcha" not in source:
                    pieces.append(source)
            elif instant := element.attr("datetime"):
                element.set_text(instant)  # in place of "5 minutes ago"
        pieces.append(part.text)

    data = "".join(pieces).encode(errors="replace").translate(None, b" \t\r\n")
    if not data:
        return NO_CONTENT
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True)
