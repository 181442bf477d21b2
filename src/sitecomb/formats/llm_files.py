"""Pages as Markdown files, and as llms.txt and llms-full.txt (llmstxt.org).

Titles and descriptions come from the site, so they are escaped and cannot add markup.
"""

import json
import re
from collections.abc import Mapping

FRONT_MATTER_START = b'---\nurl: "http'

_MARKUP = re.compile(r"[\\`*\[\]<>]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|^[#+=~-]")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_LINE = 300


def with_front_matter(record: Mapping[str, object], markdown: str) -> str:
    """A page's Markdown file. The values of its YAML front matter are written as JSON, which is valid YAML."""
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in record.items() if value is not None]
    head = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "\n".join(lines))
    return f"---\n{head}\n---\n\n{markdown}\n"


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
