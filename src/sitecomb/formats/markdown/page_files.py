"""A page as a Markdown file. A stamp in its front matter shows whether anyone has edited it since it was written."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from hashlib import sha256
from typing import BinaryIO

from msgspec import Struct

_START = re.compile(rb'---\r?\nurl: "http')
_START_LENGTH = 20  # bytes, with room for a byte order mark
_LINE_END = re.compile(r"(?<!\r)\r+\n")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_END_OF_HEAD = "\n---\n"
_URL = re.compile(r'url: ("(?:[^"\\\s]|\\["\\])+")')
_STAMP = re.compile(r'\nsitecomb: "(?P<crawl>\w*)-(?P<digest>\w*)"')
_LASTMOD = re.compile(r"\nlastmod: .*")


class PageFile(Struct):
    """A file's front matter and the rest. `head` lacks the stamp, and the line that ends it."""

    url: str
    head: str
    body: str
    crawl: str | None = None  # the stamp's name for the crawl that wrote the file. Release 0.1.0 wrote no stamp
    digest: str | None = None

    def encode(self, name: str, crawl: str) -> bytes:
        """The file's bytes, with a stamp for this path in the folder."""
        stamp = f'\nsitecomb: "{crawl}-{self._digest(name)}"'
        return f"{self.head}{stamp}{_END_OF_HEAD}{self.body}".encode(errors="replace")

    def is_as_stamped(self, name: str) -> bool:
        """Whether the file is just as it was written, and at the same path."""
        return self.digest == self._digest(name)

    def says_the_same(self, other: "PageFile") -> bool:
        """Whether two files differ at most in `lastmod`, which many sites move on every build."""
        return self.body == other.body and _LASTMOD.sub("", self.head) == _LASTMOD.sub("", other.head)

    def _digest(self, name: str) -> str:
        return sha256(f"{name}\n{self.head}{_END_OF_HEAD}{self.body}".encode(errors="replace")).hexdigest()[:16]


def page_file(values: Mapping[str, object], markdown: str) -> PageFile:
    """A file with these values, of which `url` is the first. They are written as JSON, which is valid YAML."""
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value is not None]
    head = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "\n".join(["---", *lines]))
    return PageFile(str(values["url"]), head, _LINE_END.sub("\n", f"\n{markdown}\n"))


def parse_page_file(file: BinaryIO) -> PageFile | None:
    """Read a file, unless it is no page's. Windows' line ends and byte order mark do not count as an edit."""
    start = file.read(_START_LENGTH).removeprefix(BOM_UTF8)
    if not _START.match(start):
        return None

    text = _LINE_END.sub("\n", (start + file.read()).decode(errors="replace"))
    head, _, body = text.partition(_END_OF_HEAD)
    url = _URL.search(head)
    if url is None:
        return None
    if stamp := _STAMP.search(head):
        return PageFile(json.loads(url[1]), _STAMP.sub("", head, count=1), body, stamp["crawl"], stamp["digest"])
    return PageFile(json.loads(url[1]), head, body)
