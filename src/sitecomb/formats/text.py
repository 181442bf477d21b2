"""An element's text, in which line breaks and blocks separate words."""

from collections.abc import Iterator

import turbohtml

_CODE = frozenset({"script", "style", "template"})
_PREFORMATTED = "pre, listing"
# What a browser puts on a line of its own, unless a style sheet says otherwise.
_BLOCKS = (
    "address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p "
    "plaintext pre search section summary table tbody tfoot thead tr ul xmp"
)
_SEPARATORS = dict.fromkeys(_BLOCKS.split(), "\n") | {"td": " ", "th": " "}
_NOT_INLINE = _CODE.union(_SEPARATORS)


def text_of(element: turbohtml.Element) -> str:
    """The text, trimmed, without that of scripts and styles inside the element.

    A newline stands at a `<br>` and around a block, and a space between table cells. The page's own spacing stays.
    """
    for inner in element.iter_elements():
        if inner.tag in _NOT_INLINE:
            return _separated_text(element)
    return element.text.strip()  # the usual case, which the parser answers at the speed of C


def _separated_text(element: turbohtml.Element) -> str:
    pieces: list[str] = []
    owed = ""  # the separator that is due before the next word, unless the page's own spacing gives it
    spacing = ""  # the page's own white space since the last word
    for text, separator in _walk(element):
        if separator and owed != "\n":
            owed = separator
        if not text or text.isspace():
            spacing += text
            continue

        if owed and pieces and not _is_separated(pieces[-1], spacing, text, owed):
            spacing = owed + spacing  # in this order, since the page's indent belongs to the new line
        pieces.append(spacing + text)
        owed = ""
        spacing = ""
    return "".join(pieces).strip()


def _is_separated(before: str, spacing: str, after: str, separator: str) -> bool:
    """Whether the white space between two texts does the separator's work already."""
    if "\n" in spacing:  # as in most pages' source
        return True

    trailing = before[len(before.rstrip()) :]
    leading = after[: len(after) - len(after.lstrip())]
    between = trailing + spacing + leading
    return "\n" in between if separator == "\n" else bool(between)


def _walk(element: turbohtml.Element) -> Iterator[tuple[str, str]]:
    """Yield `(text, "")` for each text in order, and `("", separator)` where an element's start or end needs one."""
    # A stack, since a page may be nested deeper than Python can recurse.
    stack = [(iter(element), "")]
    while stack:
        children, closing = stack[-1]
        for child in children:
            if isinstance(child, turbohtml.Text):
                yield child.text, ""
            elif isinstance(child, turbohtml.Element):
                tag = child.tag
                if tag == "br" and child.closest(_PREFORMATTED) is not None:
                    yield "\n", ""  # where blank lines count, each one is kept
                elif tag not in _CODE:
                    if separator := _SEPARATORS.get(tag, ""):
                        yield "", separator
                    stack.append((iter(child), separator))
                    break
            elif isinstance(child, turbohtml.DocumentFragment):  # the content of a selected <template>
                stack.append((iter(child), ""))
                break
        else:
            stack.pop()
            if closing:
                yield "", closing
