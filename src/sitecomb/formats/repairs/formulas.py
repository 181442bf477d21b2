"""Formulas, however a page gives them, as `$TeX$` in a line or `$$TeX$$` on a line of its own."""

import re
from itertools import islice

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.mathml import tex_of
from sitecomb.formats.repairs.nodes import VERBATIM, class_of, element_before, find, parent_of, verbatim

_WRAPPER_LEVELS = 3  # between a <math> and the element that also holds its picture
_MOST_BESIDE = 8  # nodes; an element with more is no wrapper
_COMMENT = re.compile(r"(?<!\\)%.*\n")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")  # MediaWiki puts one around every formula

# Each part stops at the next opening mark, so that marks which are never closed cost no more than one pass.
_MARKED = (
    r"""\\\((?P<inline>(?:(?!\\\().)+?)\\\) | \\\[(?P<block>(?:(?!(?<!\\)\\\[).)+?)\\\] | \$\$(?P<dollars>[^$]+)\$\$"""
)
_TEX_IN_PROSE = re.compile(_MARKED, re.DOTALL | re.VERBOSE)
_TEX_IN_HOLDER = re.compile(
    rf"{_MARKED} | \$(?P<dollar>[^$]+)\$ | \A\s*(?P<environment>\\begin\{{.*\}})", re.DOTALL | re.VERBOSE
)
_NOT_PROSE = f"pre, code, kbd, samp, script, style, textarea, title, {VERBATIM}"


def write_formulas(root: turbohtml.Node) -> None:
    """Replace MathML, TeX in scripts, and TeX that a script would typeset. Each formula is left once."""
    for script in root.select("script[type^='math/']:not([type*=mml])"):
        _replace_script(script)
    for math in root.select("math"):
        _replace_mathml(math)
    for holder in find(root, *names.TEX_HOLDERS):
        _replace_marked(holder, _TEX_IN_HOLDER)
    if find(root, *names.TEX_SCRIPTS):
        _replace_marked(root, _TEX_IN_PROSE)


def _replace_script(script: turbohtml.Element) -> None:
    while (typeset := element_before(script)) and class_of(typeset).startswith(names.TYPESET_PREFIX):
        typeset.extract()
    tex = script.text.replace("% <![CDATA[", "").replace("%]]>", "")
    script.replace_with(_formula(tex, is_block="display" in (script.attr("type") or "")))


def _replace_mathml(math: turbohtml.Element) -> None:
    tex = tex_of(math)
    formula = _formula(tex, is_block=math.attr("display") == "block")
    if wrapper := _wrapper_with_picture(math, tex):
        wrapper.clear()
        wrapper.append(formula)
    elif math.parent is not None:
        math.replace_with(formula)


def _wrapper_with_picture(math: turbohtml.Element, tex: str) -> turbohtml.Element | None:
    """The element that holds only a formula and a second rendering of it for the eye, if there is one."""
    inner = math
    for _ in range(_WRAPPER_LEVELS):
        wrapper = parent_of(inner)
        if wrapper is None:
            return None

        beside = [*islice(inner.previous_siblings, _MOST_BESIDE), *islice(inner.next_siblings, _MOST_BESIDE)]
        pictures = [node for node in beside if isinstance(node, turbohtml.Element)]
        has_words = any(isinstance(node, turbohtml.Text) and node.data.strip() for node in beside)
        if has_words or len(beside) >= _MOST_BESIDE or not all(_is_picture(each, tex) for each in pictures):
            return None
        if pictures:
            return wrapper
        inner = wrapper
    return None


def _is_picture(element: turbohtml.Element, tex: str) -> bool:
    return element.attr("aria-hidden") == "true" or element.attr("alt") == tex


def _replace_marked(root: turbohtml.Node, pattern: re.Pattern[str]) -> None:
    """Replace the TeX that stands between marks in the text."""
    texts = [node for node in root.descendants if isinstance(node, turbohtml.Text) and pattern.search(node.data)]
    for node in texts:
        parent = parent_of(node)
        if parent is None or parent.closest(_NOT_PROSE):
            continue

        text = node.data
        position = 0
        for match in pattern.finditer(text):
            kind = match.lastgroup or 0
            formula = _formula(match[kind], is_block=kind not in ("inline", "dollar"))
            node.insert_before(turbohtml.Text(text[position : match.start()]), formula)
            position = match.end()
        node.data = text[position:]


def _formula(tex: str, is_block: bool) -> turbohtml.Node:
    tex = " ".join(_COMMENT.sub(" ", tex).split())
    if styled := _STYLE_WRAPPER.fullmatch(tex):
        tex = styled[1].strip()

    if not tex:
        return turbohtml.Text("")
    if is_block:
        return turbohtml.Element("div", children=[verbatim(f"$${tex}$$")])
    return verbatim(f"${tex}$")
