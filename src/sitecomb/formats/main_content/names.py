"""The words in an element's classes, id and role, and what some of those words mean."""

import re
from functools import lru_cache

import turbohtml

from sitecomb.formats.blocks import outermost


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLUTTER = _words(
    "ad ads advert advertisement breadcrumb breadcrumbs cta newsletter pagination popup promo recommendations "
    "recommended related respond share sharing signup social sponsored subscribe trending"
)
# These mostly name clutter, but a recipe has cookies, a restaurant a menu, and a function a signature.
DOUBTFUL = _words(
    "author banner bio byline cookie facets filter filters footer menu meta modal nav pager popular "
    "sidebar signature tags toc"
)
COMMENTS = _words("comment commentlist comments replies reply")
REVIEWS = _words("rating ratings review reviews testimonial testimonials")
OVERLAYS = _words("dialog drawer dropdown hidden modal overlay popup sr tooltip")
ESSENTIALS = _words("endnote endnotes faq faqs footnote footnotes ingredient ingredients")
FOLDS = _words("accordion description details faq faqs features specs tab tabs")

_CONTAINERS = ("div", "section", "aside", "ul", "ol", "form")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
_LONGEST_LABEL = 150  # characters. Some frameworks give an element dozens of classes


def names_in(element: turbohtml.Element) -> frozenset[str]:
    """The words that name an element, in lower case. Its tag is one of them, written as `<div`."""
    attr = element.attr
    return _names(element.tag, attr("id"), attr("role"), attr("itemprop"), attr("data-testid"), attr("class"))


def named_clutter(part: turbohtml.Element) -> set[turbohtml.Element]:
    """The outermost containers whose class or id leaves little doubt that they are clutter."""
    containers = part.iter_elements(_CONTAINERS)
    named = [each for each in containers if _is_clutter_label(each.tag, each.attr("class"), each.attr("id"))]
    return set(outermost(named))


@lru_cache(4096)
def _is_clutter_label(tag: str, classes: str | None, element_id: str | None) -> bool:
    class_words = _words_in(classes or "")
    if not CLUTTER.isdisjoint(class_words):
        return True

    # A manual makes a section's id from its heading, as in `related-options`.
    if not element_id or tag == "section" or "section" in class_words:
        return False
    id_words = _words_in(element_id)
    return len(id_words) <= 2 and not CLUTTER.isdisjoint(id_words)


@lru_cache(4096)
def _names(tag: str, *labels: str | None) -> frozenset[str]:
    return frozenset([f"<{tag}", *_words_in(" ".join(filter(None, labels)))])


def _words_in(label: str) -> list[str]:
    return " ".join(_WORD.findall(label, 0, _LONGEST_LABEL)).lower().split()
