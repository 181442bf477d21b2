"""What is a page's own, and not its site's frame. Each function cuts up the tree that it is given."""

import hashlib
import re

import turbohtml

NO_CONTENT = 0  # the fingerprint of a page with no text or image of its own

_FRAME = "nav, footer, aside, script, style, template"
_MORE_FRAME = "noscript, [role=navigation], [role=contentinfo], [role=complementary], [role=banner]"
# With no <main> to go by, names must do.
_NAMED_FRAME = "#footer, .footer, #sidebar, #nav, header:not(:has(h1), article *, section *)"
_MEDIA = ("img", "source", "video", "audio", "iframe", "embed")
_MEDIA_SOURCES = ("src", "srcset", "data-src", "data-srcset")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|csv|txt|zip|gz|xz|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE
)


def own_content(document: turbohtml.Document) -> tuple[str, list[str]]:
    """The text, and the addresses of the media and linked files."""
    document.remove(_FRAME)
    media = [each.attr(name) for each in document.iter_elements(_MEDIA) for name in _MEDIA_SOURCES]
    files = [href for each in document.iter_elements("a") if _FILE.search(href := each.attr("href") or "")]
    return document.to_text(), [*filter(None, media), *files]


def own_images(document: turbohtml.Document) -> list[tuple[str, str]]:
    """The address, as written, and the text of each image."""
    images = document.remove(_FRAME).iter_elements("img")
    return [(_source(each), each.attr("alt") or each.attr("title") or "") for each in images if _source(each)]


def fingerprint(document: turbohtml.Document) -> int:
    """Of the text and images of the main content. Markup, spacing, scripts and the frame leave it alone."""
    if not (found := _digest(document.select("main, [role=main]"), f"{_FRAME}, {_MORE_FRAME}")):
        found = _digest(document.select("body"), f"{_FRAME}, {_MORE_FRAME}, {_NAMED_FRAME}")
    return found


def _digest(parts: list[turbohtml.Element], frame: str) -> int:
    pieces = []
    for part in parts:
        pieces.append(part.remove(frame).text)
        pieces += [_source(image).partition("?")[0] for image in part.iter_elements("img")]
    data = "".join(pieces).encode(errors="replace").translate(None, b" \t\r\n")
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True) if data else NO_CONTENT


def _source(image: turbohtml.Element) -> str:
    return (image.attr("data-src") or image.attr("src") or "").strip()  # with both, `src` is a placeholder
