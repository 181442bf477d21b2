"""Whether two pages say the same. They do if their keys are equal, and are not `NO_CONTENT`."""

import hashlib
import re
from urllib.parse import unquote

import turbohtml

from sitecomb.formats.content import NO_CONTENT, cut, distinctions, fingerprint, fingerprint_and_parts
from sitecomb.formats.page import Page
from sitecomb.formats.scripts import needs_scripts
from sitecomb.model.urls import target_of

_SHORTEST_BODY = 200  # bytes. Unrelated pages may share a shorter one, such as "Coming soon"
_NEVER = "(?!)"  # a pattern that matches nothing
_NOT_FOUND_WORDS = (
    *("not found", "not be found", "nothing found", "not exist", "doesn't exist", "no such"),
    *("nicht gefunden", "introuvable", "non trouv", "non trovat", "o encontrad", "niet gevonden"),
    *("nie znalezion", "не найден", "見つかりません", "不存在", "error 404"),
)


def content_key(page: Page) -> int:
    """A hash of a page's title, main content and the paths that this links to. Numbers and dates count.

    An empty page and an app's shell have `NO_CONTENT`, since what they will show is not known.
    """
    if needs_scripts(page):
        return NO_CONTENT

    document = page.take_tree()
    wording = _wording(page.title, document)
    if wording is None:
        return NO_CONTENT

    # The frame is cut by now. A link's query is left out, since sites pass their own query on in links.
    main = document.select_one("main, [role=main]") or document
    paths = [re.split("[?#;]", link.attr("href") or "")[0] for link in main.iter_elements("a")]
    return _hash((wording, paths))


def message_key(page: Page) -> int:
    """Like `content_key`, but for a message such as "/a was not found": links and echoes of the URL do not count.

    An echo in the title is cut only if the page says that it is missing, since "Item 7" may be a page's whole point.
    """
    if needs_scripts(page):
        return NO_CONTENT

    title = page.title or ""
    document = page.take_tree()
    bare_title = message_title(title, page.url)
    is_named_in_title = bare_title != title and says_missing(f"{bare_title} {document.to_text()}")
    _cut_echoes(document, _echo_of(page.url, with_name=is_named_in_title))
    wording = _wording(bare_title if is_named_in_title else title, document)
    return NO_CONTENT if wording is None else _hash(wording)


def fingerprint_of_body(page: Page) -> int:
    """The fingerprint of the main content without its main heading, or `NO_CONTENT` if that leaves too little."""
    document = page.take_tree()
    cut(document.iter_elements("h1"))
    found, parts = fingerprint_and_parts(document)
    size = sum(len(text.encode(errors="replace")) for part in parts for text in part.stripped_strings)
    return found if size >= _SHORTEST_BODY else NO_CONTENT


def says_missing(text: str) -> bool:
    """Whether a text has the usual words for a page that does not exist."""
    lower = text.lower()
    return any(words in lower for words in _NOT_FOUND_WORDS)


def message_title(title: str | None, url: str) -> str:
    """A title without the echoes of its URL. Pages with one `message_key` have the same."""
    name = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2])
    may_echo = name in unquote(title or "")  # few titles do, and a pattern is slow to compile
    return _echo_of(url, with_name=True).sub("", title) if title and may_echo else title or ""


def _wording(title: str | None, document: turbohtml.Document) -> tuple[object, ...] | None:
    details = distinctions(document)
    main_content = fingerprint(document)
    if main_content == NO_CONTENT:
        return None
    return title, main_content, details


def _echo_of(url: str, with_name: bool) -> re.Pattern[str]:
    """What matches the URL's path in a text. `with_name` also matches it with no first slash, and its last segment."""
    target = target_of(url)
    path = target.partition("?")[0]
    echoes = [target, path]
    if with_name:
        name = path.strip("/").rpartition("/")[2]
        echoes += [target.lstrip("/"), path.strip("/"), name]
    spellings = [re.escape(spelling) for each in echoes for spelling in (each, unquote(each)) if spelling.strip("/")]
    return re.compile(rf"(?:(?=/)|(?<!\w))(?:{'|'.join(spellings) or _NEVER})(?![\w/])")


def _cut_echoes(document: turbohtml.Document, echo: re.Pattern[str]) -> None:
    for node in document.descendants:
        if isinstance(node, turbohtml.Text) and echo.search(node.data):
            node.data = echo.sub("", node.data)


def _hash(value: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(value).encode()).digest()[:8], signed=True)
