"""A built static site, read from its folder as a web server would serve it."""

import mimetypes
import os
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from sitecomb.fetch.protocol import Fetcher, Reply
from sitecomb.formats.compression import PIECE
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, Request
from sitecomb.model.response import Headers
from sitecomb.model.urls import origin_of, target_of

_INDEXES = ("index.html", "index.htm")
_NO_PAGE = re.compile(r"(?:40[34]|50[0x])(?:/index)?\.html|(?:google|yandex_)[0-9a-f]+\.html")
_PAGE_ENDINGS = (".html", ".htm", ".xhtml")


class Folder:
    """The files of a site that is published at `base`, a URL that ends in a slash."""

    def __init__(self, root: Path, base: str) -> None:
        self.root, self.base = root.resolve(), base

    def find(self, url: str) -> Path | None:
        """The file or folder that a URL names. Nothing outside the root is ever named, not even through a link."""
        if not url.startswith(self.base):
            return None
        name = unquote(url[len(self.base) :].partition("?")[0], errors="surrogateescape")
        names = [name + index for index in _INDEXES] if name[-1:] in "/" else [name, f"{name}.html"]
        paths = [self.root / each.lstrip("/") for each in names if "\0" not in each]
        found = next(filter(os.path.isfile, paths), None) or next(filter(os.path.isdir, paths), None)
        return found if found and found.resolve().is_relative_to(self.root) else None

    def pages(self) -> Iterator[tuple[Path, str]]:
        """Each HTML file that is not hidden, an error page or a search engine's token, with its URL."""
        for folder, folders, names in os.walk(self.root):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(folder, name) for name in sorted(names) if name.lower().endswith(_PAGE_ENDINGS)):
                name = path.relative_to(self.root).as_posix()
                if path.name.startswith(".") or _NO_PAGE.fullmatch(name):
                    continue
                name = name.removesuffix(path.name) if path.name in _INDEXES else name
                yield path, self.base + quote(name, safe="/!$&'()*+,;=:@", errors="surrogateescape")


class FolderFetcher:
    """A file's time is that of its build, so none is given. Only `outside` ever reaches the network."""

    def __init__(self, folder: Folder, outside: Fetcher | None) -> None:
        self._folder, self._outside = folder, outside

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        url, base = request.url, self._folder.base
        is_rules = target_of(url) == "/robots.txt"
        if self._outside and not url.startswith(base) and (is_rules or request.handler == CHECK_HANDLER):
            if not (is_rules and origin_of(url) == origin_of(base)):
                return self._outside.fetch(request, headers)
        elif origin_of(url) != origin_of(base) and not is_rules:
            raise RequestError("it is not in the folder", Reason.OUT_OF_SCOPE)
        return self._read(url)

    @asynccontextmanager
    async def _read(self, url: str) -> AsyncIterator[Reply]:
        address, mark, query = url.partition("?")
        path = self._folder.root if f"{address}/" == self._folder.base else self._folder.find(url)
        if path is None:
            yield Reply(404, Headers(), _chunks(None))
        elif path.is_dir():
            yield Reply(301, Headers([("location", f"{address}/{mark}{query}")]), _chunks(None))
        else:
            media_type, coding = mimetypes.guess_type(path)
            headers = [("content-type", f"application/{coding}" if coding else media_type or "")]
            try:
                yield Reply(200, Headers([*headers, ("content-length", str(path.stat().st_size))]), _chunks(path))
            except OSError as error:
                raise RequestError(f"its file cannot be read: {error.strerror}") from None


async def _chunks(path: Path | None) -> AsyncIterator[bytes]:
    if path:
        with path.open("rb") as file:
            while chunk := file.read(PIECE):
                yield chunk
