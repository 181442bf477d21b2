"""MathML as TeX, which is how Markdown holds a formula."""

import re
from collections.abc import Iterable

import turbohtml

from sitecomb.formats.repairs.nodes import child_elements, line_of

_MAX_DEPTH = 60  # deeper parts are given as their words, since Python cannot recurse without end
_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom", "none"})
_TOKENS = frozenset({"mi", "mn", "mo", "ms"})
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "{}%#&_$"}
    | {"\\": r"\backslash ", "^": r"\^{}"}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", "")  # invisible operators, such as the times in 2x
)
_ONE_SYMBOL = re.compile(r".|[\d.,]+|\\[a-z]+(?:\{\w*\})?", re.DOTALL)
_FUNCTIONS = frozenset({"sin", "cos", "tan", "cot", "log", "ln", "exp", "lim", "min", "max", "det", "sup", "inf"})
_LARGE_OPERATORS = frozenset(
    {*"∑∏∐∫∬∮⋂⋀\N{N-ARY UNION}\N{N-ARY LOGICAL OR}", r"\lim", r"\min", r"\max", r"\sup", r"\inf"}
)
_ACCENTS = {
    **dict.fromkeys([r"\^{}", "\N{MODIFIER LETTER CIRCUMFLEX ACCENT}"], "hat"),
    **dict.fromkeys("¯‾―", "overline"),
    **dict.fromkeys("→\N{COMBINING RIGHT ARROW ABOVE}", "vec"),
    **dict.fromkeys("~\N{SMALL TILDE}", "tilde"),
    "˙": "dot",
    "¨": "ddot",
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
# The marks of the scripts that follow the base, in their order.
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}


def tex_of(math: turbohtml.Element) -> str:
    """The TeX that a `<math>` was made from, if it says, and otherwise a translation of its markup."""
    for annotation in math.iter_elements("annotation"):
        if "tex" in (annotation.attr("encoding") or "").lower() and annotation.text.strip():
            return annotation.text
    return math.attr("data-latex") or _translate(math, 0) or math.attr("alttext") or ""


def _translate(element: turbohtml.Element, depth: int) -> str:
    tag = element.tag
    if tag in _UNSEEN:
        return ""
    if tag == "mspace":
        return r"\,"
    if tag == "mtext":
        return rf"\text{{{element.text.translate(_ESCAPES)}}}" if element.text.strip() else r"\,"

    children = child_elements(element)
    if tag in _TOKENS or not children:
        return _token(element)
    if depth > _MAX_DEPTH:
        return " ".join(element.stripped_strings).translate(_ESCAPES)
    parts = [_translate(child, depth + 1) for child in children]
    return _arrange(element, parts)


def _arrange(element: turbohtml.Element, parts: list[str]) -> str:
    """The TeX of an element, given that of its children."""
    match element.tag, parts:
        case "mfrac", [above, below] if (element.attr("linethickness") or "").rstrip("ptxem") == "0":
            return rf"{{{above} \atop {below}}}"
        case "mfrac", [above, below]:
            return rf"\frac{{{above}}}{{{below}}}"
        case "msqrt", _:
            return rf"\sqrt{{{_join(parts)}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "mover", [base, accent] if accent in _ACCENTS:
            return rf"\{_ACCENTS[accent]}{{{base}}}"
        case "mover", [base, above] if base not in _LARGE_OPERATORS:
            return rf"\overset{{{above}}}{{{base}}}"
        case "munder", [base, below] if base not in _LARGE_OPERATORS:
            return rf"\underset{{{below}}}{{{base}}}"
        case tag, [base, *scripts] if tag in _SCRIPTS:
            return _base(base) + _scripts(_SCRIPTS[tag], scripts)
        case "mmultiscripts", [base, *scripts]:
            return _multiscripts(element, base, scripts)
        case "mfenced", _:
            opening, closing = element.attr("open", "("), element.attr("close", ")")
            separator = (element.attr("separators", ",") or " ")[0]
            return f"{opening}".translate(_ESCAPES) + separator.join(parts) + f"{closing}".translate(_ESCAPES)
        case "mtable", rows:
            return r"\begin{matrix} " + r" \\ ".join(rows) + r" \end{matrix}"
        case "mtr" | "mlabeledtr", cells:
            return " & ".join(cells)
        case "maction", [shown, *_]:
            return shown
    return _join(parts)


def _token(element: turbohtml.Element) -> str:
    text = line_of(element).translate(_ESCAPES)
    if text in _FUNCTIONS:
        return f"\\{text}"
    if font := _FONTS.get(element.attr("mathvariant") or ""):
        return f"\\{font}{{{text}}}"
    return text


def _join(parts: Iterable[str]) -> str:
    """Join a row, with a space wherever two numbers or names would run into one."""
    row: list[str] = []
    for part in filter(None, parts):
        if row and row[-1][-1].isalnum() and part[0].isalnum():
            row.append(" ")
        row.append(part)
    return "".join(row)


def _base(tex: str) -> str:
    return tex if _ONE_SYMBOL.fullmatch(tex) else f"{{{tex}}}"


def _scripts(marks: str, scripts: list[str]) -> str:
    groups = (script if len(script) <= 1 else f"{{{script}}}" for script in scripts)
    return "".join(mark + group for mark, group in zip(marks, groups, strict=False) if group)


def _multiscripts(element: turbohtml.Element, base: str, scripts: list[str]) -> str:
    """Pairs of a subscript and a superscript follow the base. Those after `<mprescripts>` stand before it."""
    tags = [child.tag for child in child_elements(element)[1:]]
    split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    before = _scripts("_^" * len(scripts), scripts[split + 1 :])
    after = _scripts("_^" * len(scripts), scripts[:split])
    return ("{}" + before if before else "") + _base(base) + after
