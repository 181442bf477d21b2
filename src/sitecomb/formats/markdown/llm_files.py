"""Pages as llms.txt and llms-full.txt (llmstxt.org).

Titles and descriptions come from the site, so they are escaped and cannot add markup.
"""

import re
from collections.abc import Iterable

_MARKUP = re.compile(r"[\\`*\[\]<>]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|^[#+=~-]")
_SEPARATOR = re.compile(r"\s+(?:[-|/\xb7\xab\xbb\u2013\u2014\u2022\u2039\u203a]|::?|--)\s+|\uff5c")
_FEWEST_TITLES = 2
_LONGEST_LINE = 300


def heading(title: str, description: str | None) -> str:
    """The start of llms.txt or llms-full.txt."""
    text = f"# {as_text(title)}\n"
    return f"{text}\n> {as_text(description)}\n" if description else text


def section(name: str) -> str:
    """The heading of a list of pages in llms.txt."""
    return f"\n## {as_text(name)}\n\n"


def entry(url: str, title: str | None, description: str | None) -> str:
    """A page's line in llms.txt."""
    address = re.sub(r"[()\\]", lambda found: f"%{ord(found[0]):02X}", url)
    link = f"[{as_text(title or url)}]({address})"
    return f"- {link}: {as_text(description)}\n" if description else f"- {link}\n"


def full_entry(url: str, title: str | None, markdown: str) -> str:
    """A page's part of llms-full.txt."""
    return f"\n---\n\n# {as_text(title or url)}\n\nSource: <{url}>\n\n{markdown}\n"


def as_text(text: str) -> str:
    """Text on one line of limited length, with what Markdown would take for markup escaped."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())[:_LONGEST_LINE])


def shared_suffix(titles: Iterable[str]) -> str:
    """The ending that all titles have, such as " | Example Docs", with its separator. It is empty if there is none.

    A title that is only the site's name, which the ending holds, need not have it.
    """
    suffixes: list[str] | None = None  # the longest first
    bare: set[str] = set()
    count = 0
    for title in titles:
        own = [title[found.start() :] for found in _SEPARATOR.finditer(title)]
        if own:
            suffixes = own if suffixes is None else [each for each in suffixes if each in own]
            count += 1
        else:
            bare.add(title)
        if suffixes == [] or len(bare) > 1:
            return ""

    fitting = (each for each in suffixes or () if all(title in each for title in bare))
    return next(fitting, "") if count >= _FEWEST_TITLES else ""


def name_in(suffix: str) -> str:
    """The site's name in a `shared_suffix`."""
    return _SEPARATOR.sub("", suffix, count=1)
