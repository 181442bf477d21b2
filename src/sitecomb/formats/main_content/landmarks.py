"""What a page says of itself: its `<main>`, and the parts that it marks as menus, footers, controls or hidden."""

import re
from collections.abc import Container
from functools import lru_cache
from itertools import islice

import turbohtml

from sitecomb.formats.blocks import outermost
from sitecomb.formats.content import FRAME_NAME, cut, is_unseen
from sitecomb.formats.repairs.callouts import CALLOUT
from sitecomb.formats.repairs.nodes import has

_NEVER_TEXT = ("script", "style", "svg", "input", "iframe")
_FRAME_TAGS = ("nav", "dialog", "noscript", "object", "select", "textarea", "template")
_PERHAPS_FRAME_TAGS = ("aside", "button", "footer", "header")
_PERHAPS_UNSEEN = "[role], [hidden], [style*=none], [aria-hidden=true]"
_WIDGET_ROLES = ("search", "dialog", "alertdialog")
_OTHER_HEADINGS = "a *, nav *, footer *, aside *, dialog *, [hidden] *, [role=banner] *, body > header *"

# Whole classes and ids, of the containers that may have them.
_NAMED_TAGS = ("div", "ul", "ol", "p", "section", "table", "td", "header", "form")
_NAMES = {
    "clutter": re.compile(r"breadcrumbs?|(?:cookies?|consent)[-_]?(?:banner|bar|notice|consent|popup|modal)"),
    "menu": re.compile(r"sidebar|mainmenu|menu|page-header|path"),  # frame if it is mostly links
    "bar": re.compile(rf"nav(?:header|menu|links)|\w*sidebar|{FRAME_NAME.pattern}"),  # frame if there is no <main>
}
_HINT = re.compile("breadcrumb|cookie|consent|sidebar|menu|page-header|path|footer|nav")  # a quick test for those
_LONGEST_LABEL = 500

# Sizes are bytes of UTF-8, without white space.
_ARTICLE_SIZE = 600  # outside links. More than this may be an article, wherever it lies
_BANNER_SIZE = 2000  # a <main> with more is trusted
_LONGEST_BAR = 6000  # outside links. More is a wrapper with a name such as `body-and-footer`
_OUTWEIGHS = 3  # times as much text
_MOST_WRAPPERS = 4  # around an article, each marked as frame. Inside these, nothing more is cut


def marked_content(document: turbohtml.Document) -> turbohtml.Element:
    """A page's `<main>`, or else its body, less all that is marked as the frame. This cuts up the tree."""
    body = next(document.iter_elements(("body", "frameset")))
    cut_non_text(body)
    main = _find_main(body)
    if main is None:
        _cut_frame(body, is_main=False)
        return body

    _cut_frame(main, is_main=True)
    if _is_outweighed(main, body):
        return body
    _pull_in_title(main, body)
    return main


def cut_non_text(part: turbohtml.Element) -> None:
    """Cut scripts, styles and the like. A diagram leaves its labels, which are all that Markdown can hold of it."""
    for shadow_root in part.select("template[shadowrootmode]"):  # which a browser shows
        _as_div(shadow_root)
    for drawing in outermost(list(part.iter_elements("svg"))):
        words = [word for label in drawing.iter_elements("text") for word in label.text.split()]
        if words and not is_unseen(drawing) and drawing.attr("aria-hidden") != "true":
            drawing.replace_with(turbohtml.Text(f" {' '.join(words)} "))
    cut(part.iter_elements(_NEVER_TEXT))
    cut(part.select("a.headerlink"))


def _find_main(body: turbohtml.Element) -> turbohtml.Element | None:
    """The visible `<main>`, unless there are several side by side."""
    mains = [main for main in body.select("main, [role=main]") if not is_unseen(main) and _has_text(main)]
    mains = outermost(mains)
    return mains[0] if len(mains) == 1 else None


def _pull_in_title(main: turbohtml.Element, body: turbohtml.Element) -> None:
    """Move the page's `<h1>` into a `<main>` that has none. One that is the site's name stays outside."""
    if has(main, "h1"):
        return
    for heading in body.iter_elements("h1"):
        is_logo = has(heading, "img") or any("#" not in (link.attr("href") or "#") for link in heading.select("a"))
        if not (is_logo or is_unseen(heading) or heading.matches(_OTHER_HEADINGS) or heading in main.ancestors):
            main.insert(0, heading)
            return


def _is_outweighed(main: turbohtml.Element, body: turbohtml.Element) -> bool:
    """Whether a `<main>` is only a banner or a shell, with the article outside it. This may cut the frame around it."""
    if sum(map(len, islice(main.stripped_strings, 200))) > _BANNER_SIZE:
        return False
    inside = _prose_size(main)
    least = max(_ARTICLE_SIZE, _OUTWEIGHS * inside)
    if _size(body) < least:
        return False

    _cut_frame(body, is_main=False, spared={*main.ancestors, *main.iter_elements(include_self=True)})
    return _prose_size(body) - inside > least


def _cut_frame(part: turbohtml.Element, is_main: bool, spared: Container[turbohtml.Node] = ()) -> None:
    """Cut the frame, but for an element of it that proves to hold the article. That one is searched in turn."""
    root = part
    for _ in range(_MOST_WRAPPERS):
        frame = outermost([element for element in _marked_as_frame(root, is_main) if element not in spared])
        wrapper = _wrapper_among(frame, part) if frame else None
        cut(element for element in frame if element != wrapper)
        if wrapper is None:
            return
        root = _as_div(wrapper) if wrapper.tag in _FRAME_TAGS else wrapper  # the Markdown writer may skip those


def _as_div(element: turbohtml.Element) -> turbohtml.Element:
    """Put a `<div>` with the same content in an element's place. A `<template>` cannot simply be renamed."""
    div = turbohtml.Element("div", children=list(element))
    element.replace_with(div)
    return div


def _wrapper_among(frame: list[turbohtml.Element], part: turbohtml.Element) -> turbohtml.Element | None:
    """The element of the frame in which most of the page's text lies, if that text is not merely a long footer."""
    sizes = {element: _size(element) for element in frame}
    rest = _size(part) - sum(sizes.values())
    prose = {element: _prose_size(element) for element, size in sizes.items() if size > rest}
    if not prose:
        return None

    largest = max(prose, key=prose.__getitem__)
    if rest <= 0:
        return largest

    is_titled = has(largest, "h1", "article")
    rest_is_titled = any(sizes.keys().isdisjoint(title.ancestors) for title in part.iter_elements("h1"))
    if is_titled:
        least = _OUTWEIGHS * rest if rest_is_titled else rest
    elif rest > _ARTICLE_SIZE:
        return None
    else:
        least = _OUTWEIGHS * _ARTICLE_SIZE if rest_is_titled else max(_OUTWEIGHS * rest, _ARTICLE_SIZE)
    return largest if prose[largest] > least else None


def _marked_as_frame(root: turbohtml.Element, is_main: bool) -> list[turbohtml.Element]:
    frame = list(root.iter_elements(_FRAME_TAGS))
    frame += filter(_is_hidden_or_widget, root.select(_PERHAPS_UNSEEN))
    frame += [element for element in root.iter_elements(_PERHAPS_FRAME_TAGS) if _has_frame_tag(element, is_main)]
    for element in root.iter_elements(_NAMED_TAGS):
        kinds = _kinds_of_frame(element.attr("id"), element.attr("class"))
        if kinds and _has_frame_name(element, kinds, is_main):
            frame.append(element)
    return frame


def _is_hidden_or_widget(element: turbohtml.Element) -> bool:
    role = element.attr("role")
    if role in ("tabpanel", "region") or element.attr("hidden") == "until-found":  # folded away, but still content
        return False
    if role == "tablist":  # an accordion may have this role too
        return element.select_one("[role=tabpanel], p") is None
    if is_unseen(element):
        return element.attr(CALLOUT) is None or role != "complementary"
    is_icon = element.attr("aria-hidden") == "true" and len(element.text) < 3
    return is_icon or role in _WIDGET_ROLES


def _has_frame_tag(element: turbohtml.Element, is_main: bool) -> bool:
    tag = element.tag
    if tag == "button":
        is_heading = element.closest("h1, h2, h3, h4, h5, h6, dt") is not None
        return not is_heading and element.attr("aria-expanded") is None  # which would open an accordion

    is_in_text = is_main or element.closest("main, article, section, blockquote, figure") is not None
    if tag == "header":
        return not is_in_text and not has(element, "h1", "article")
    return element.attr(CALLOUT) is None and (not is_in_text or _is_mostly_links(element))


def _has_frame_name(element: turbohtml.Element, kinds: frozenset[str], is_main: bool) -> bool:
    if element.tag == "section" and not element.attr("class"):  # a manual makes the id from the heading
        return "bar" in kinds and not is_main and not has(element, "h1", "h2", "h3", "article")
    if "clutter" in kinds or ("menu" in kinds and _is_mostly_links(element)):
        return True
    if "bar" not in kinds or is_main or has(element, "h1", "article", "pre"):
        return False
    return _prose_size(element) < _LONGEST_BAR


@lru_cache(4096)
def _kinds_of_frame(element_id: str | None, classes: str | None) -> frozenset[str]:
    label = f"{element_id or ''} {classes or ''}"[:_LONGEST_LABEL].lower()
    if not _HINT.search(label):
        return frozenset()
    return frozenset(kind for kind, name in _NAMES.items() if any(map(name.fullmatch, label.split())))


def _is_mostly_links(element: turbohtml.Element) -> bool:
    return has(element, "a") and 2 * _prose_size(element) < _size(element)


def _has_text(element: turbohtml.Element) -> bool:
    return next(element.stripped_strings, None) is not None


def _prose_size(element: turbohtml.Element) -> int:
    return _size(element) - sum(map(_size, element.iter_elements(("a", "option"))))


def _size(element: turbohtml.Element) -> int:
    return len(element.text.encode(errors="replace").translate(None, b" \t\r\n"))
