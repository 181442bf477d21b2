"""What the markup of a link says about what the link does."""

import re
from collections import defaultdict
from collections.abc import Container

import turbohtml
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.actions.verbs import verb_in_name
from sitecomb.formats.links.hrefs import cut_fragment
from sitecomb.formats.outline import rel_of, shown
from sitecomb.formats.page import Page
from sitecomb.formats.text import text_of
from sitecomb.model.routes import route_of

_METHOD_ATTRIBUTE = re.compile(r"(?:data|up)-(?:(?:turbo|ajax|http|request|remote|link|form)-)?(?:method|verb)")
_SENDING_ATTRIBUTE = re.compile(r"(?:data-)?hx-(post|put|patch|delete)")
_WRITING_METHODS = ("post", "put", "patch", "delete")

_CONFIRM = re.compile(r"(?:^|[-_:\s])confirm(?:ation)?(?:$|[-_\s.])")
_CONFIRM_CLASS = re.compile(r"(?:^|\s)(?:js-|needs?-|ask-)?confirm(?:[-_]?(?:delete|action|link))?(?:$|\s)")
_HAS_WORDS = re.compile(r"[^\W\d_]{2}|\d")
_ICON_CLASS = re.compile(r"(?:^|\s)(?:[a-z]*icons?|fa|bi|mdi|ti|btn|action)[-_]+([a-z_-]+)")
_WASTEBASKET = "\N{WASTEBASKET}"
_LONGEST_LABEL = 100


class LinkMarkup(Struct, frozen=True):
    """One `<a>` or `<area>`."""

    label: str = ""  # its text, or else what a screen reader or its icon's name says
    has_text: bool = False
    is_icon: bool = False  # it shows no words
    method: str | None = None  # that a script would send in place of GET
    asks_to_confirm: bool = False
    is_nofollow: bool = False
    has_fragment: bool = False


def markup_of_links(page: Page, urls: Container[str]) -> dict[str, list[LinkMarkup]]:
    """The page's links to each of these URLs."""
    found = defaultdict(list)
    elements = [(element, element.attr("href")) for element in page.node.iter_elements(("a", "area"))]
    resolved = page.resolve_each(href for _, href in elements if href is not None)
    for element, href in elements:
        url = None if href is None else resolved.get(href) or resolved.get(cut_fragment(href))
        if href and url and url in urls and any(shown([element])):
            found[url].append(_read(element, href))
    return found


def marked_urls(page: Page) -> set[str]:
    """The URLs of the page's links that name a method or ask to confirm."""
    links = filter(_is_marked, page.node.iter_elements(("a", "area")))
    return set(page.resolve(link.attr("href") or "" for link in links))


def markup_of_control(html: str, posts_form: bool) -> LinkMarkup:
    """The markup of a button or a link that is about to be clicked."""
    fragment = turbohtml.parse_fragment(html)
    control = next(fragment.iter_elements(), fragment)
    markup = _read(control, "")
    label = markup.label or control.attr("value") or ""
    return replace(markup, label=label, method="POST" if posts_form else markup.method)


def _is_marked(link: turbohtml.Element) -> bool:
    return bool(_method_of(link)) or _has_prompt(link)


def _read(link: turbohtml.Element, href: str) -> LinkMarkup:
    text = " ".join(text_of(link).split())
    has_text = bool(_HAS_WORDS.search(text))
    return LinkMarkup(
        label=(text if has_text else _unseen_label(link, text))[:_LONGEST_LABEL],
        has_text=has_text,
        is_icon=not has_text,
        method=_method_of(link),
        asks_to_confirm=_has_prompt(link),
        is_nofollow="nofollow" in rel_of(link),
        has_fragment=bool(href.partition("#")[2]) and not route_of(href),
    )


def _unseen_label(link: turbohtml.Element, text: str) -> str:
    parts = list(link.iter_elements(include_self=True))
    for name in ("aria-label", "alt", "title"):
        for part in parts:
            if label := (part.attr(name) or "").strip():
                return label
    if _WASTEBASKET in text:
        return "trash"
    icons = [name for part in parts for name in _ICON_CLASS.findall((part.attr("class") or "").lower())]
    return max(icons, key=lambda name: (verb_in_name(name).strength, len(name)), default="")  # and not its size


def _method_of(link: turbohtml.Element) -> str | None:
    for name in link.attrs:
        value = (link.attr(name) or "").strip()
        if _METHOD_ATTRIBUTE.fullmatch(name) and value.lower() in _WRITING_METHODS:
            return value.upper()
        if sending := _SENDING_ATTRIBUTE.fullmatch(name):
            return sending[1].upper()
    return None


def _has_prompt(link: turbohtml.Element) -> bool:
    """Whether the link, or a button inside it, asks for confirmation."""
    return any(map(_asks_to_confirm, link.iter_elements(include_self=True)))


def _asks_to_confirm(element: turbohtml.Element) -> bool:
    if "confirm" in (element.attr("onclick") or "").lower() or _CONFIRM_CLASS.search(element.attr("class") or ""):
        return True
    return any(_CONFIRM.search(name) and (element.attr(name) or "").lower() != "false" for name in element.attrs)
