"""The files that a page or a stylesheet makes a browser load: images, scripts, styles, fonts and media."""

import re
import sys
from collections.abc import Iterator

import turbohtml

from sitecomb.formats.outline import rel_of, shown

_RELS = frozenset(
    {"stylesheet", "preload", "modulepreload", "prefetch", "manifest", "image_src"}
    | {"icon", "mask-icon", "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image"}
)
_PREVIEW_TAGS = frozenset(
    {f"og:{kind}{part}" for kind in ("image", "video", "audio") for part in ("", ":url", ":secure_url")}
    | {"twitter:image", "twitter:image:src", "msapplication-TileImage"}
)

# The attributes that hold one address. A script moves `data-src` and its like into place as the visitor scrolls.
_SOURCES = ("src", "data-src", "data-lazy-src", "data-original")
_SVG_SOURCES = ("href", "xlink:href")
_ADDRESS_ATTRIBUTES = {
    "img": _SOURCES,
    "source": _SOURCES,
    "video": ("src", "data-src", "poster", "data-poster"),
    "audio": ("src", "data-src"),
    "script": ("src", *_SVG_SOURCES),
    "track": ("src",),
    "embed": ("src",),
    "object": ("data",),
    "image": _SVG_SOURCES,
    "feImage": _SVG_SOURCES,
    "use": _SVG_SOURCES,
}
_SRCSET_ATTRIBUTES = ("srcset", "data-srcset", "data-lazy-srcset")
_TAGS = (*_ADDRESS_ATTRIBUTES, "link", "meta", "input", "style", "iframe")
_LAZY_BACKGROUNDS = ("data-bg", "data-background", "data-background-image")  # which may also name a colour
_STYLED = ", ".join(
    ["[style*='url(' i], [style*='image-set(' i], [background]", *map("[{}]".format, _LAZY_BACKGROUNDS)]
)

_IMAGE_FILE = re.compile(r"[^\s,(){}]+\.(?:avif|gif|jpe?g|png|svg|webp)(?:\?\S*)?", re.IGNORECASE)
_SRCSET_URL = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")  # which may hold commas
_NAMES_NO_FILE = re.compile(r"\s*(?:#|$)|.*(?:\{\{|\$\{|\{\w+\}|<%)")  # empty, within the page, or for a script to fill

_STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """
# Comments, escapes and strings are matched whole, so that a `url(` or a quote inside one is passed over.
_CSS_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z) | \\. | @namespace[^;]*+ | @supports[^;{{]*+ | behavior\s*:[^;}}]*+ | \btype\([^()]*+
    | image-set\( (?P<choices> (?: {_STRING} | [^()] | \( (?:{_STRING}|[^()])*+ \) )*+ )
    | (?: @import | \burl\( ) \s*+ (?P<quoted>{_STRING})
    | \burl\(\s*+ (?P<bare> (?: \\[0-9a-f]{{1,6}}\s? | \\. | [^\s()] )++ )
    | (?P<string>{_STRING})""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.DOTALL)
_SURROGATES = range(0xD800, 0xE000)
_LONGEST_LABEL = 200


def addresses_in_page(document: turbohtml.Document) -> dict[str, str]:
    """The addresses that a page loads, as it wrote them, each with its alt text or its tag."""
    labels: dict[str, str] = {}
    for element, address in loads_in_page(document):
        labels.setdefault(address, (element.attr("alt") or f"<{element.tag}>")[:_LONGEST_LABEL])
    return labels


def loads_in_page(document: turbohtml.Document) -> Iterator[tuple[turbohtml.Element, str]]:
    """Each element that loads a file, with the address as it wrote it."""
    loaders = [(element, _loaded_by(element)) for element in document.iter_elements(_TAGS)]
    loaders += [(element, _loaded_by_style(element)) for element in document.select(_STYLED)]
    for element, addresses in loaders:
        for address in addresses:
            if address and not _NAMES_NO_FILE.match(address) and any(shown([element])):
                yield element, address


def addresses_in_css(css: str, is_image_set: bool = False) -> Iterator[str]:
    """The addresses that a stylesheet loads, as it wrote them. In an `image-set()`, every string is one."""
    for token in _CSS_TOKEN.finditer(css):
        if token["choices"] and not is_image_set:
            yield from addresses_in_css(token["choices"], is_image_set=True)
        string = token["quoted"] or (token["string"] if is_image_set else None)
        address = string[1:-1] if string else token["bare"]
        if address and not _NAMES_NO_FILE.match(address):
            yield _CSS_ESCAPE.sub(_unescape, address)


def _loaded_by(element: turbohtml.Element) -> Iterator[str | None]:
    tag = element.tag
    if tag == "link":
        if not _RELS.isdisjoint(rel_of(element)):
            yield element.attr("href")
            yield from _srcset_addresses(element.attr("imagesrcset"))
    elif tag == "meta":
        if (element.attr("property") or element.attr("name")) in _PREVIEW_TAGS:
            yield element.attr("content")
    elif tag == "input":
        if (element.attr("type") or "").lower() == "image":
            yield element.attr("src")
    elif tag == "iframe":
        if html := element.attr("srcdoc"):
            for inner in turbohtml.parse(html).iter_elements(_TAGS):
                yield from _loaded_by(inner) if inner.tag != "iframe" else ()
    elif tag == "style":
        yield from addresses_in_css(element.text)
    else:
        yield from map(element.attr, _ADDRESS_ATTRIBUTES[tag])
        for name in _SRCSET_ATTRIBUTES if tag in ("img", "source") else ():
            yield from _srcset_addresses(element.attr(name))


def _loaded_by_style(element: turbohtml.Element) -> Iterator[str | None]:
    yield from addresses_in_css(element.attr("style") or "")
    if element.tag in ("body", "table", "tr", "td", "th"):
        yield element.attr("background")
    for value in filter(None, map(element.attr, _LAZY_BACKGROUNDS)):
        yield from [value] if _IMAGE_FILE.fullmatch(value) else addresses_in_css(value)


def _srcset_addresses(srcset: str | None) -> list[str]:
    return [url.rstrip(",") for url in _SRCSET_URL.findall(srcset)] if srcset else []


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2]
    number = int(escape[1], 16)
    is_character = 0 < number <= sys.maxunicode and number not in _SURROGATES
    return chr(number) if is_character else "\N{REPLACEMENT CHARACTER}"
