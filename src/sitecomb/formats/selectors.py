"""Running a user's CSS or XPath on a tree, with the additions that people know from Scrapy's parsel."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import turbohtml

from sitecomb.formats.table_rows import looking_into_tbody
from sitecomb.model.errors import UsageError

if TYPE_CHECKING:
    from sitecomb.formats.xml_tree import XmlTree

Result = turbohtml.Node | str | float | bool

_LITERAL = re.compile(r"""\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'""")
_INNERMOST_BRACKETS = re.compile(r"\[[^][()]*\]|\([^][()]*\)")
# What no CSS selector has.
_XPATH_SIGN = re.compile(
    r"""[/@]
    | \[\s*(?:\d+\s*\]|[\w-]+\()  # a position or a function in brackets
    | ^\s*\.\.?\s*(?:$|\[)  # a dot with no class name
    | ^\s*[\w-]*\(
    | ^\s*(?:ancestor|descendant|following|preceding|parent|child|self)[\w-]*::(?!text\s*$|attr\()""",
    re.VERBOSE,
)
_UNQUOTED_VALUE = re.compile(r"\[\s*[\w-]+\s*[~|^$*]?=[^]@]*\]")  # as in a[href^=/shop], which is faulty CSS
_CSS_ERRORS = (ValueError, RuntimeError)
_PSEUDO_ELEMENT = re.compile(r"""::(?:text|attr\(\s*["']?(?P<attribute>(?:[\w.:-]|\\.)+)["']?\s*\))\s*$""")
_COMBINATOR = re.compile(r"[\s>+~]")
_CONTAINS = re.compile(r""":contains\(\s*("[^"]*"|'[^']*'|[\w-]+)\s*\)""")
_PREFIX_BAR = re.compile(rf"{_LITERAL.pattern}|(?P<bar>(?<=\w)\|(?=\w))")


class _Arm(NamedTuple):
    """One selector of a list: the CSS of its elements, and the XPath steps from those to its results."""

    css: str
    steps: str
    has_combinator: bool


@looking_into_tbody
def select(node: turbohtml.Node, selector: str, xml: "XmlTree | None") -> list[turbohtml.Element]:
    """The elements inside a node that match a user's CSS selector. Raises UsageError for a bad selector."""
    try:
        if xml or ":contains(" in selector:
            return _select_by_xpath(node, selector, xml, "descendant::")
        return node.select(selector)
    except _CSS_ERRORS as error:
        raise _not_css(selector, error) from None


@looking_into_tbody
def select_first(node: turbohtml.Node, selector: str, xml: "XmlTree | None") -> turbohtml.Element | None:
    """The first of what `select` gives, or None."""
    if xml or ":contains(" in selector:
        return next(iter(select(node, selector, xml)), None)
    try:
        return node.select_one(selector)
    except _CSS_ERRORS as error:
        raise _not_css(selector, error) from None


@looking_into_tbody
def evaluate(node: turbohtml.Node, expression: str, xml: "XmlTree | None") -> list[Result]:
    """The results of a user's XPath expression, always as a list. Raises UsageError for a bad expression."""
    extensions = {(None, "has-class"): _has_class} if "has-class" in expression else None
    try:
        result = node.xpath(xml.translate(expression) if xml else expression, extensions=extensions)  # type: ignore[arg-type]
    except (ValueError, TypeError) as error:
        raise UsageError(f"{expression!r} is not an XPath expression: {error}") from None
    return list(result) if isinstance(result, list) else [result]


def extract(node: turbohtml.Node, selector: str, xml: "XmlTree | None") -> Iterator[str]:
    """Yield as a string each result of an XPath, or of CSS that may end in `::text` or `::attr(name)`."""
    if _is_xpath(selector):
        context = node.root if isinstance(node, turbohtml.Document) else node
        results = evaluate(context or node, selector, xml)
    else:
        try:
            results = _css_results(node, selector, xml)
        except _CSS_ERRORS as error:
            raise _not_css(selector, error, takes_pseudo_elements=True) from None
    return (_as_string(result, xml) for result in results)


def markup_of(node: turbohtml.Node, xml: "XmlTree | None") -> str:
    """A node's HTML, or its XML if it is in an XML document."""
    return node.serialize(turbohtml.Html(xml=True)) if xml else node.html


def find_matches(pattern: str | re.Pattern[str], text: str) -> list[str]:
    """What a regular expression finds: its group named `extract`, or else all its groups, or else each match."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from None

    if "extract" in compiled.groupindex:
        match = compiled.search(text)
        return [] if match is None or match["extract"] is None else [match["extract"]]
    if compiled.groups > 1:
        return [group for groups in compiled.findall(text) for group in groups]
    return compiled.findall(text)


@lru_cache(512)
def _is_xpath(selector: str) -> bool:
    return bool(_XPATH_SIGN.search(_UNQUOTED_VALUE.sub("", _LITERAL.sub("x", selector))))


@looking_into_tbody
def _css_results(node: turbohtml.Node, selector: str, xml: "XmlTree | None") -> list[Result]:
    """One union takes the steps from each arm's elements, so that the results are in the page's order."""
    arms = _arms_of(selector)
    found: dict[str, Any] = {f"arm{number}": _matches(node, arm, xml) for number, arm in enumerate(arms)}
    union = " | ".join(f"${name}{arm.steps}" for name, arm in zip(found, arms, strict=True))
    return node.xpath(xml.translate(union) if xml else union, **found)  # type: ignore[return-value]


def _matches(node: turbohtml.Node, arm: _Arm, xml: "XmlTree | None") -> list[turbohtml.Element]:
    """As in parsel, a search from an element may match that element, and sees nothing around it."""
    is_element = isinstance(node, turbohtml.Element)
    if xml or ":contains(" in arm.css or (is_element and arm.has_combinator):
        return _select_by_xpath(node, arm.css, xml, "descendant-or-self::")

    inside = node.select(arm.css)
    if isinstance(node, turbohtml.Element) and node.matches(arm.css):
        return [node, *inside]
    return inside


@lru_cache(512)
def _arms_of(selector: str) -> list[_Arm]:
    # Only the commas and combinators outside strings and brackets count, so those are blanked out.
    outline = _LITERAL.sub(_blank, selector)
    while _INNERMOST_BRACKETS.search(outline):
        outline = _INNERMOST_BRACKETS.sub(_blank, outline)

    arms = []
    start = 0
    for part in outline.split(","):
        has_combinator = bool(_COMBINATOR.search(part.partition("::")[0].strip()))
        arms.append(_read_arm(selector[start : start + len(part)].strip(), has_combinator))
        start += len(part) + 1
    return arms


def _blank(match: re.Match[str]) -> str:
    return "x" * len(match[0])


def _read_arm(text: str, has_combinator: bool) -> _Arm:
    pseudo = _PSEUDO_ELEMENT.search(text)
    if pseudo is None:
        return _Arm(text, "", has_combinator)

    name = (pseudo["attribute"] or "").replace("\\", "")
    step = f"@*[name() = '{name}']" if name else "text()"
    css = text[: pseudo.start()]
    owner = css.removesuffix("*").rstrip()
    if owner.endswith((">", "+", "~")):
        return _Arm(f"{owner} *", f"/{step}", has_combinator)
    if not owner or owner != css.removesuffix("*"):  # `p ::text` is all the text in a <p>, its own included
        return _Arm(owner or ":scope", f"//{step}", has_combinator)
    return _Arm(css, f"/{step}", has_combinator)


def _select_by_xpath(node: turbohtml.Node, css: str, xml: "XmlTree | None", axis: str) -> list[turbohtml.Element]:
    xpath = _to_xpath(css, axis)
    return node.xpath(xml.translate(xpath) if xml else xpath)  # type: ignore[return-value]


@lru_cache(512)
def _to_xpath(css: str, axis: str) -> str:
    """Translate CSS. The translator lacks `:contains()`, so each goes through it disguised as an attribute."""
    from turbohtml.convert import css_to_xpath

    texts = [text if text[0] in "\"'" else f"'{text}'" for text in _CONTAINS.findall(css)]
    for number in range(len(texts)):
        css = _CONTAINS.sub(f"[contains-{number}-text]", css, count=1)
    css = _PREFIX_BAR.sub(lambda match: r"\:" if match["bar"] else match[0], css)  # dc|creator is dc:creator

    xpath = css_to_xpath(css, prefix="descendant-or-self::" if css.startswith(":scope") else axis)
    for number, text in enumerate(texts):
        xpath = xpath.replace(f"@contains-{number}-text", f"contains(., {text})")
    return xpath


def _has_class(context: Any, *names: str) -> bool:
    element = context.context_node
    return isinstance(element, turbohtml.Element) and all(map(element.has_class, names))


def _as_string(result: Result, xml: "XmlTree | None") -> str:
    if isinstance(result, bool):
        return str(int(result))
    if isinstance(result, turbohtml.Node):
        return markup_of(result, xml)
    return str(result)


def _not_css(selector: str, error: Exception, takes_pseudo_elements: bool = False) -> UsageError:
    is_misplaced = not takes_pseudo_elements and _PSEUDO_ELEMENT.search(selector)
    hint = "::text and ::attr() are for get() and getall()" if is_misplaced else error
    return UsageError(f"{selector!r} is not a CSS selector: {hint}")
