"""Generated selectors, run by sitecomb and by parsel on the same page, with a reason for each difference."""

import re
from contextlib import suppress

import parsel
import turbohtml
from lxml import etree

from sitecomb import Page

SAME = "the same"
UNEXPLAINED = "unexplained"
_CAPITALS = "SVG's names have capitals"

_NAME = re.compile(r"[a-zA-Z][\w-]*", re.ASCII)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CSS = (
    "{tag}", "{tag}.{name}", ".{name}", "#{id}", "{outer} {tag}", "{outer} > {tag}", "{outer} > {tag}:first-child",
    "{tag}:nth-of-type(2)", "{tag}:last-child", "{tag} + *", "{tag} ~ {tag}", "{tag}[{attribute}]",
    "{tag}:not(.{name})", "{tag}[class*='{name}']", "{tag}:contains('{word}')", "{outer}:has(> {tag})",
)  # fmt: skip
_CSS_ENDINGS = ("::text", " ::text", "::attr({attribute})", " ::attr({attribute})", "::text, h1::text", "")
_XPATH = (
    "//{tag}", "//{outer}/{tag}[1]", "(//{tag})[last()]", "//*[@id='{id}']", "//{tag}[contains(@class, '{name}')]",
    "//{tag}[has-class('{name}')]", "//{tag}[contains(., '{word}')]/..", "//{tag}/following-sibling::*[1]",
)  # fmt: skip
_XPATH_ENDINGS = ("/text()", "//text()", "/@{attribute}")


def generate(html, count, random):
    """Yield selectors that are made from the page's own elements, so that most of them find something."""
    elements = [each for each in turbohtml.parse(html).select("body *") if _NAME.fullmatch(each.tag)]
    for element in random.choices(elements, k=count if elements else 0):
        outer = getattr(element.parent, "tag", "")
        parts = {
            "tag": element.tag,
            "outer": outer if _NAME.fullmatch(outer) else "div",
            "id": _one_name([element.attr("id") or ""], random),
            "name": _one_name((element.attr("class") or "").split(), random),
            "attribute": _one_name(element.attrs, random),
            "word": _one_name(element.text.split()[:20], random),
        }
        starts, endings = (_XPATH, _XPATH_ENDINGS) if random.random() < 0.3 else (_CSS, _CSS_ENDINGS)
        yield (random.choice(starts) + random.choice(endings)).format(**parts)


def _one_name(candidates, random):
    return random.choice([name for name in candidates if _NAME.fullmatch(name)] or ["none"])


class Comparison:
    """One page in both libraries."""

    def __init__(self, html):
        html = _NOT_IN_XML.sub("", html)  # lxml could not be given our tree with these
        self._page = Page(html, "https://example.com/")
        self._theirs = parsel.Selector(text=html, type="html")
        self._theirs_on_our_tree = parsel.Selector(root=_as_lxml(self._page.node.root), type="html")

    def explain(self, selector):
        """`SAME`, or the kind of difference between the two results."""
        ours = self._page.getall(selector)
        theirs = _getall(self._theirs, selector)
        if ours == theirs:
            return SAME

        gives_markup = "::" not in selector and "/" not in selector
        if gives_markup and len(ours) == len(theirs):
            return "markup is written differently"
        on_our_tree = _getall(self._theirs_on_our_tree, selector)
        if ours == on_our_tree or (gives_markup and len(ours) == len(on_our_tree)):
            return _kind_of_tree_difference(selector, ours, theirs)
        return _CAPITALS if _has_capitals(selector) else UNEXPLAINED


def _kind_of_tree_difference(selector, ours, theirs):
    if "".join(ours).split() == "".join(theirs).split():
        return "white space is kept or split differently"
    if _has_capitals(selector):
        return _CAPITALS
    if "tbody" in selector:
        return "a browser adds <tbody>"
    return "faulty markup is mended differently"


def _has_capitals(selector):
    """Whether the name of a tag or an attribute has them. Strings, classes and ids do not count."""
    names = re.sub(r"'.*?'|[.#][\w-]+", "", selector)
    return names != names.lower()


def _getall(selector, query):
    return (selector.xpath(query) if "/" in query else selector.css(query)).getall()


def _as_lxml(element):
    """Our tree as lxml's, so that parsel's searches can be tried apart from its parser."""
    copy = etree.Element(element.tag if _NAME.fullmatch(element.tag) else "unknown")
    for name in element.attrs:
        with suppress(ValueError):  # a name that XML forbids, such as @click
            copy.set(name, element.attr(name) or "")

    is_template = len(element) and isinstance(element[0], turbohtml.DocumentFragment)
    for child in element[0] if is_template else element:
        if isinstance(child, turbohtml.Element):
            copy.append(_as_lxml(child))
        elif not isinstance(child, turbohtml.Text):
            copy.append(etree.Comment())
        elif len(copy):
            copy[-1].tail = child.data
        else:
            copy.text = child.data
    return copy
