"""Pages as Markdown files, and as llms.txt and llms-full.txt (llmstxt.org). What a page says of itself stays text."""

import json
import re
from collections.abc import Mapping

FRONT_MATTER_START = b'---\nurl: "http'

_MARKUP = re.compile(r"[\\`*\[\]<>]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|^[#+=~-]")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_LINE = 300


def with_front_matter(record: Mapping[str, object], markdown: str) -> str:
    """JSON is YAML too."""
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in record.items() if value is not None]
    head = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "\n".join(lines))
    return f"---\n{head}\n---\n\n{markdown}\n"


def heading(title: str, description: str | None) -> str:
    return f"# {as_text(title)}\n" + (f"\n> {as_text(description)}\n" if description else "")


def section(name: str) -> str:
    return f"\n## {as_text(name)}\n\n"


def entry(url: str, title: str | None, description: str | None) -> str:
    address = re.sub(r"[()\\]", lambda found: f"%{ord(found[0]):02X}", url)
    return f"- [{as_text(title or url)}]({address})" + (f": {as_text(description)}\n" if description else "\n")


def full_entry(url: str, title: str | None, markdown: str) -> str:
    return f"\n---\n\n# {as_text(title or url)}\n\nSource: <{url}>\n\n{markdown}\n"


def as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())[:_LONGEST_LINE])
