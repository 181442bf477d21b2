"""Finding a page's main content. Where in doubt, it keeps clutter rather than lose text."""

import re

import turbohtml

from sitecomb.formats.content import cut, holds_content, is_named_frame, is_unseen, names_of
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors

_NO_CONTENT = ("script", "style", "noscript", "svg", "nav", "dialog", "select", "textarea", "input", "iframe", "object")
_WRAPPER_SHARE = 0.9  # a <div> with more of the text than this is a wrapper, whatever it is called

# Candidates for `_is_frame`. A name lacks its first letter so that it matches with a capital too.
_PERHAPS_FRAME = (
    "[role], [hidden], [style*=none], [aria-hidden=true], footer, aside, button, template, "
    "[class*=readcrumb], [class*=ookie], [id*=ookie], [class*=onsent], [id*=onsent], [class*=headerlink], "
    "[class*=lineno], .sidebar, .mainmenu, .menu, #page-header, #path"
)
_WIDGET_ROLES = ("search", "dialog", "alertdialog", "tablist")
_MENU_NAMES = frozenset({"sidebar", "mainmenu", "menu", "page-header", "path"})
_CLUTTER_NAME = re.compile(
    r"breadcrumbs?|headerlink|linenos?|(?:cookies?|consent)[-_]?(?:banner|bar|notice|consent|popup|modal)", re.I
)

# Candidates for `_is_frame_of_body`, on a page with no <main>.
_PERHAPS_FRAME_OF_BODY = (
    "header, [id*=nav i], [class*=nav i], [id*=sidebar i], [class*=sidebar i], [id*=footer i], [class*=footer i]"
)
_BAR_NAME = re.compile(r"nav(?:header|footer|menu|links)|\w*sidebar", re.IGNORECASE)


def main_content(document: turbohtml.Document, selectors: ContentSelectors = NO_SELECTORS) -> turbohtml.Element:
    """A page's `<main>`, or else its body, with the frame cut out of the tree. Nothing is cut for being short."""
    if (chosen := selectors.apply(document)) is not None:
        cut(chosen.iter_elements(("script", "style", "template")))
        return chosen

    body = next(document.iter_elements(("body", "frameset")))
    main = _find_main(body)
    part = body if main is None else main
    if main is not None:
        _pull_in_title(main)
    if next(part.iter_elements("svg"), None) is not None:
        _keep_svg_labels(part)
    cut(part.iter_elements(_NO_CONTENT))

    frame = [element for element in part.select(_PERHAPS_FRAME) if _is_frame(element, is_in_main=main is not None)]
    if main is None:
        frame += filter(_is_frame_of_body, body.select(_PERHAPS_FRAME_OF_BODY))
    if frame:
        longest = _WRAPPER_SHARE * len(part.text.strip())
        cut(element for element in frame if element.tag != "div" or len(element.text.strip()) <= longest)
    return part


def _find_main(body: turbohtml.Element) -> turbohtml.Element | None:
    """The visible `<main>`, unless there are several side by side."""
    mains = [main for main in body.select("main, [role=main]") if not is_unseen(main) and main.text.strip()]
    if mains and all(mains[0] in other.ancestors for other in mains[1:]):
        return mains[0]
    return None


def _pull_in_title(main: turbohtml.Element) -> None:
    """Move an `<h1>` that stands before a `<main>` into it, unless it has its own."""
    if main.select_one("h1"):
        return
    for sibling in main.previous_siblings:
        if getattr(sibling, "tag", None) == "h1":
            main.insert(0, sibling)
            return


def _keep_svg_labels(part: turbohtml.Element) -> None:
    """Replace each diagram with its labels, which are all that Markdown can hold of it."""
    for drawing in part.select("svg:not([aria-hidden=true], svg svg)"):
        words = [word for label in drawing.iter_elements("text") for word in label.text.split()]
        if words and not is_unseen(drawing):
            drawing.replace_with(turbohtml.Text(f" {' '.join(words)} "))


def _is_frame(element: turbohtml.Element, is_in_main: bool) -> bool:
    tag = element.tag
    role = element.attr("role")
    if role in ("tabpanel", "region") or element.attr("hidden") == "until-found":  # folded away, but still content
        return False
    if is_unseen(element) or role in _WIDGET_ROLES or tag == "template":
        return True
    if tag == "button":
        is_heading = element.closest("h1, h2, h3, h4, h5, h6, dt") is not None
        opens_accordion = is_heading or element.attr("aria-expanded") is not None
        return not opens_accordion
    if tag in ("aside", "footer"):
        is_note = is_in_main or element.closest("article, section, blockquote") is not None
        return not is_note or _is_mostly_links(element)

    names = names_of(element)
    if not _MENU_NAMES.isdisjoint(names):
        return _is_mostly_links(element)
    if element.attr("aria-hidden") == "true" and (len(element.text) < 3 or "katex-html" in names):
        return True  # an icon, or the second rendering of a formula
    return any(map(_CLUTTER_NAME.fullmatch, names)) and tag not in ("section", "article")


def _is_frame_of_body(element: turbohtml.Element) -> bool:
    is_bar = any(map(_BAR_NAME.fullmatch, names_of(element))) and not holds_content(element)
    return is_bar or is_named_frame(element)


def _is_mostly_links(element: turbohtml.Element) -> bool:
    return 2 * sum(map(_letters_in, element.iter_elements("a"))) > _letters_in(element)


def _letters_in(element: turbohtml.Element) -> int:
    return len("".join(element.text.split()))
