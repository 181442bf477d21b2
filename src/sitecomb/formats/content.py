"""What is a page's own, and not its site's frame. Each function cuts up the tree that it is given."""

import hashlib
import re
from collections.abc import Iterable

import turbohtml

NO_CONTENT = 0  # the fingerprint of a page with no text or image of its own

_FRAME = ("nav", "footer", "aside", "script", "style", "template")
_FRAME_ROLES = frozenset({"navigation", "contentinfo", "complementary", "banner"})
_UNSEEN = "[role], [hidden], [style*=none]"
_NOT_SHOWN = re.compile(r"display\s*:\s*none")
# With no <main> to go by, names must do. Those of a layout, such as `has-sidebar`, are no frame.
_FRAME_WORDS = ("footer", "sidebar", "nav", "colophon", "copyright")
_PERHAPS_FRAME = ", ".join(["header", *(f"[{name}*={word} i]" for name in ("id", "class") for word in _FRAME_WORDS)])
_FRAME_NAME = re.compile(
    r"(?!(?:has|no|with|without|card|modal|panel|product)[-_])"
    r"(?:.*footer.*|(?:(?:left|right|main|site|primary)[-_]?)?(?:sidebar(?:[-_]?\d)?|nav|navbar|navigation)|colophon|copyright)",
    re.IGNORECASE,
)
_MEDIA = ("img", "source", "video", "audio", "iframe", "embed")
_MEDIA_SOURCES = ("src", "srcset", "data-src", "data-srcset")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|csv|txt|zip|gz|xz|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE
)


def own_content(document: turbohtml.Document) -> tuple[str, list[str]]:
    """The text, and the addresses of the media and linked files."""
    cut(document.iter_elements(_FRAME))
    media = [each.attr(name) for each in document.iter_elements(_MEDIA) for name in _MEDIA_SOURCES]
    files = [href for each in document.iter_elements("a") if _FILE.search(href := each.attr("href") or "")]
    return document.to_text(), [*filter(None, media), *files]


def own_images(document: turbohtml.Document) -> list[tuple[str, str]]:
    """The address, as written, and the text of each image."""
    cut(document.iter_elements(_FRAME))
    images = document.iter_elements("img")
    return [(_source(each), each.attr("alt") or each.attr("title") or "") for each in images if _source(each)]


def fingerprint(document: turbohtml.Document) -> int:
    """Of the text and media of the main content. Markup, spacing, scripts and the frame leave it alone."""
    mains = list(document.iter_elements("main")) or document.select("[role=main]")
    if found := _digest(mains):
        return found
    bodies = list(document.iter_elements("body"))
    cut(each for body in bodies for each in body.select(_PERHAPS_FRAME) if is_named_frame(each))
    return _digest(bodies)


def distinctions(document: turbohtml.Document) -> tuple[str, ...]:
    """What tells apart pages with one fingerprint: their headings, and the whole addresses of their media."""
    _, files = own_content(document)
    return *(heading.text.strip() for heading in document.iter_elements("h1")), *files


def is_named_frame(element: turbohtml.Element) -> bool:
    if element.tag == "header":
        return element.closest("article, section") is None and not holds_content(element)
    return any(map(_FRAME_NAME.fullmatch, names_of(element))) and not holds_content(element)


def names_of(element: turbohtml.Element) -> list[str]:
    return f"{element.attr('id') or ''} {element.attr('class') or ''}"[:500].split()


def holds_content(element: turbohtml.Element) -> bool:
    return next(element.iter_elements(("h1", "article")), None) is not None


def is_unseen(element: turbohtml.Element) -> bool:
    is_hidden = element.attr("hidden") is not None or _NOT_SHOWN.search(element.attr("style") or "")
    return bool(is_hidden) or element.attr("role") in _FRAME_ROLES


def _digest(parts: list[turbohtml.Element]) -> int:
    pieces = []
    for part in parts:
        cut(part.iter_elements((*_FRAME, "noscript")))
        cut(filter(is_unseen, part.select(_UNSEEN)))
        for element in list(part.iter_elements((*_MEDIA, "time"))):
            if element.tag != "time":
                source = _source(element).partition("?")[0]  # a query may be a signature, or bust a cache
                pieces += [] if "captcha" in source else [source]
            elif instant := element.attr("datetime"):
                element.set_text(instant)  # in place of "5 minutes ago"
        pieces.append(part.text)
    data = "".join(pieces).encode(errors="replace").translate(None, b" \t\r\n")
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True) if data else NO_CONTENT


def cut(elements: Iterable[turbohtml.Element]) -> None:
    for element in list(elements):  # several times as quick as a list of selectors
        element.extract()


def _source(image: turbohtml.Element) -> str:
    return (image.attr("data-src") or image.attr("src") or "").strip()  # with both, `src` is a placeholder
