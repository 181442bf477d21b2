"""What is a page's own, and not its site's frame. Each function cuts up the tree that it is given."""

import hashlib
import re
from collections.abc import Iterable

import turbohtml

NO_CONTENT = 0  # the fingerprint of a page with no text or image of its own

_FRAME = ("nav", "footer", "aside", "script", "style", "template")
_FRAME_ROLES = frozenset({"navigation", "contentinfo", "complementary", "banner"})
# With no <main> to go by, names must do.
_NAMED_FRAME = "#footer, .footer, #sidebar, #nav, header:not(:has(h1), article *, section *)"
_MEDIA = ("img", "source", "video", "audio", "iframe", "embed")
_MEDIA_SOURCES = ("src", "srcset", "data-src", "data-srcset")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|csv|txt|zip|gz|xz|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE
)


def own_content(document: turbohtml.Document) -> tuple[str, list[str]]:
    """The text, and the addresses of the media and linked files."""
    _cut(document.iter_elements(_FRAME))
    media = [each.attr(name) for each in document.iter_elements(_MEDIA) for name in _MEDIA_SOURCES]
    files = [href for each in document.iter_elements("a") if _FILE.search(href := each.attr("href") or "")]
    return document.to_text(), [*filter(None, media), *files]


def own_images(document: turbohtml.Document) -> list[tuple[str, str]]:
    """The address, as written, and the text of each image."""
    _cut(document.iter_elements(_FRAME))
    images = document.iter_elements("img")
    return [(_source(each), each.attr("alt") or each.attr("title") or "") for each in images if _source(each)]


def fingerprint(document: turbohtml.Document) -> int:
    """Of the text and images of the main content. Markup, spacing, scripts and the frame leave it alone."""
    mains = list(document.iter_elements("main")) or document.select("[role=main]")
    return _digest(mains) or _digest([body.remove(_NAMED_FRAME) for body in document.iter_elements("body")])


def _digest(parts: list[turbohtml.Element]) -> int:
    pieces = []
    for part in parts:
        _cut(part.iter_elements((*_FRAME, "noscript")))
        _cut(each for each in part.select("[role]") if each.attr("role") in _FRAME_ROLES)
        pieces += [part.text, *(_source(image).partition("?")[0] for image in part.iter_elements("img"))]
    data = "".join(pieces).encode(errors="replace").translate(None, b" \t\r\n")
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True) if data else NO_CONTENT


def _cut(elements: Iterable[turbohtml.Element]) -> None:
    for element in list(elements):  # several times as quick as a list of selectors
        element.extract()


def _source(image: turbohtml.Element) -> str:
    return (image.attr("data-src") or image.attr("src") or "").strip()  # with both, `src` is a placeholder
