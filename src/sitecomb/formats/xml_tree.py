"""An XML answer, such as a feed, as a tree to search.

Feeds are often not well-formed, so the reader carries on past faults. It reads no DTD, so it loads and expands nothing.
"""

import re
from collections import defaultdict
from html import unescape
from html.entities import html5

import turbohtml
import webencodings

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")

_NAME = r"[^\W\d][\w:.-]*+"
_TOKEN = re.compile(
    rf"""(?P<text>[^<]++)
    | </(?P<end>{_NAME})\s*+>
    | <(?P<start>{_NAME})(?P<attributes>(?:\s(?:[^<>"']++|"[^"]*+"|'[^']*+')*+)?/?)>
    | <!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)
    | <!--.*?(?:-->|\Z)
    | <[?!](?:[^<>"']++|"[^"]*+"|'[^']*+')*+>?
    | (?P<stray><)""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"""(?<![\w:.-])({_NAME})\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']*[^\s"'/]))""")
_REFERENCE = re.compile(r"&(?:#\d{1,8}|#x[\da-fA-F]{1,8}|\w{2,32});")
_MAX_DEPTH = 256  # an element that is nested deeper is left empty, and its content follows it

# In an XPath: local-name(), name() as translated CSS compares it, any other string, or a name that selects nodes.
_XPATH_NAME = re.compile(
    r"""(?P<local>local-name\(\.?\))
    | name\(\)\ =\ '(?P<compared>[^']*+)'
    | "[^"]*+" | '[^']*+'
    | (?<![\w$.-]) (?P<step>[^\W\d][\w.-]*+(?::[^\W\d][\w.-]*+)?+) (?!\s*+(?:\(|::))""",
    re.VERBOSE,
)
_LOCAL_NAME = "substring(name(), string-length(substring-before(name(), ':')) + contains(name(), ':') + 1)"
_OPERAND_END = re.compile(r"""[\w)\]'".*]\s*+\Z""")
_OPERATORS = frozenset({"and", "or", "div", "mod"})

_make_element = turbohtml.ElementMaker(xml=True)  # this keeps the letter case of names


class XmlTree:
    """A parsed XML document, which knows its names so that searches need no namespaces."""

    def __init__(self, source: bytes | str, charset: str | None) -> None:
        """`charset` is that of the Content-Type header, which overrules the document's own declaration."""
        self.document = turbohtml.parse_xml("<empty/>")
        self._element_names: set[str] = set()
        self._attribute_names: set[str] = set()

        text = source if isinstance(source, str) else _decode(source, charset)
        self._build(text.replace("\r\n", "\n"))
        self._elements = _spellings(self._element_names)
        self._attributes = _spellings(self._attribute_names)

    def translate(self, xpath: str) -> str:
        """Rewrite an XPath so that each name matches the document's own spelling of it, with or without a prefix."""
        return _XPATH_NAME.sub(self._translate_name, xpath)

    def _translate_name(self, match: re.Match[str]) -> str:
        if match["local"]:
            return _LOCAL_NAME

        name = match["compared"] or match["step"]
        before = match.string[: match.start()]
        is_operator = match["step"] in _OPERATORS and _OPERAND_END.search(before)
        if name is None or is_operator:
            return match[0]

        is_attribute = before.endswith(("@", "attribute::", "attribute::*["))
        spellings = self._attributes if is_attribute else self._elements
        names = spellings.get(name) or spellings.get(name.lower()) or [name]
        test = " or ".join(f"name()='{each}'" for each in names)
        return f"({test})" if match["compared"] else f"*[{test}]"

    def _build(self, text: str) -> None:
        """Make the tree. An end tag closes all that is open inside its element, and a stray one is passed over."""
        opened: list[turbohtml.Element] = []
        pieces: list[str] = []  # of the text since the last tag
        for token in _TOKEN.finditer(text.rstrip()):
            if plain := token["text"] or token["stray"]:
                pieces.append(_unescape(plain))
            elif token["literal"]:
                pieces.append(token["literal"])
            elif token["start"]:
                _end_text(opened, pieces)
                element = self._add_element(token["start"], token["attributes"], opened[-1] if opened else None)
                has_content = not token["attributes"].endswith("/") and len(opened) < _MAX_DEPTH
                if has_content or not opened:
                    opened.append(element)
            elif token["end"]:
                _end_text(opened, pieces)
                _close(opened, token["end"])
        _end_text(opened, pieces)

    def _add_element(self, name: str, markup: str, parent: turbohtml.Element | None) -> turbohtml.Element:
        attributes = {key: _unescape("".join(values)) for key, *values in _ATTRIBUTE.findall(markup) if key != "xmlns"}
        element = _make_element(name, attributes)
        self._element_names.add(name)
        self._attribute_names.update(attributes)

        if parent is None:
            self.document[0].replace_with(element)
        else:
            parent.append(element)
        return element


def _end_text(opened: list[turbohtml.Element], pieces: list[str]) -> None:
    if pieces and opened:
        opened[-1].append(turbohtml.Text("".join(pieces)))
    pieces.clear()


def _close(opened: list[turbohtml.Element], name: str) -> None:
    for depth in range(len(opened) - 1, 0, -1):  # the root stays open, and takes whatever follows it
        if opened[depth].tag == name:
            del opened[depth:]
            return


def _decode(source: bytes, charset: str | None) -> str:
    declared = _DECLARED_ENCODING.match(source)
    encoding = webencodings.lookup(charset or (declared[1].decode() if declared else "")) or webencodings.UTF8
    if not charset and encoding.name.startswith("utf-16"):  # it could not have been read, were that true
        encoding = webencodings.UTF8
    text, _ = webencodings.decode(source, encoding)
    return str(text)


def _unescape(text: str) -> str:
    """Resolve character references and HTML's entities. Any other `&` stays, as in `?a=1&copy=2`."""
    if "&" not in text:
        return text
    return _REFERENCE.sub(_character, text)


def _character(reference: re.Match[str]) -> str:
    if reference[0].startswith("&#"):
        return unescape(reference[0])
    return html5.get(reference[0][1:], reference[0])


def _spellings(names: set[str]) -> dict[str, list[str]]:
    """Map each way to ask for a name to the document's names that it means.

    `creator` means `dc:creator` only if the document has no plain `creator`, so `title` never finds `media:title`.
    """
    exact = {name: [name] for name in names}
    any_case = defaultdict(list)
    any_prefix = defaultdict(list)
    for name in sorted(names):
        any_case[name.lower()].append(name)
        if ":" in name and not name.startswith("xmlns:"):
            any_prefix[name.partition(":")[2].lower()].append(name)
    return any_prefix | any_case | exact
