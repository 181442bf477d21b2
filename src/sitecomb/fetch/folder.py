"""A built static site, read from its folder as a web server would serve it."""

# Paths are strings here, since pathlib would take much of the time of a folder's crawl.
# ruff: noqa: PTH112, PTH113, PTH114, PTH118, PTH120, PTH123, PTH202

import mimetypes
import os
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from sitecomb import system
from sitecomb.fetch.file_spellings import FileSpellings
from sitecomb.fetch.http import HttpFetcher
from sitecomb.fetch.protocol import Locator, Reply
from sitecomb.fetch.shortages import shortage
from sitecomb.formats.compression import PIECE
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, Request
from sitecomb.model.response import Headers
from sitecomb.model.urls import origin_of, target_of

_INDEXES = ("index.html", "index.htm")
# Error pages, and the files by which search engines verify a site's owner.
_NO_PAGE = re.compile(r"(?:40[34]|50[0x])(?:/index)?\.html|(?:google|yandex_)[0-9a-f]+\.html")
_PAGE_ENDINGS = (".html", ".htm", ".xhtml")


class Folder:
    """The files of a site that is published at `base`, a URL that ends in a slash."""

    def __init__(self, root: Path, base: str) -> None:
        self.root = root.resolve()
        self.base = base
        self._spellings = FileSpellings(self.root)
        self._prefix = os.path.join(self.root, "")
        self._real_folder = lru_cache(1024)(os.path.realpath)

    def find(self, url: str) -> str | None:
        """The file or folder that a URL names. It is never outside the root, not even through a symbolic link."""
        found = self._locate(url)
        return found if found and self._is_inside(found) else None

    def links_out(self, url: str) -> bool:
        """Whether the URL names a file that a symbolic link in the folder leads to, outside the root."""
        found = self._locate(url)
        return found is not None and not self._is_inside(found) and ".." not in Path(found).parts

    def pages(self) -> Iterator[str]:
        """The URL of each HTML file, but for hidden files, error pages and search engines' tokens."""
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for name in sorted(names):
                if name.startswith(".") or not name.lower().endswith(_PAGE_ENDINGS):
                    continue
                relative = os.path.join(folder, name).removeprefix(self._prefix).replace(os.sep, "/")
                if _NO_PAGE.fullmatch(relative):
                    continue

                if name in _INDEXES:
                    relative = relative.removesuffix(name)
                yield self.base + quote(relative, safe="/!$&'()*+,;=:@", errors="surrogateescape")

    def _locate(self, url: str) -> str | None:
        if not url.startswith(self.base):
            return None

        name = unquote(url.removeprefix(self.base).partition("?")[0], errors="surrogateescape")
        is_folder = not name or name.endswith("/")
        names = [name + index for index in _INDEXES] if is_folder else [name, f"{name}.html"]
        paths = [self._prefix + each.lstrip("/") for each in names if self._spellings.may_look_up(each)]

        return next(filter(os.path.isfile, paths), None) or next(filter(os.path.isdir, paths), None)

    def _is_inside(self, path: str) -> bool:
        """A plain file lies where its folder does, and that is worked out once for all the folder's files."""
        is_plain_file = os.path.isfile(path) and not os.path.islink(path)
        real = self._real_folder(os.path.dirname(path)) if is_plain_file else os.path.realpath(path)
        return os.path.join(real, "").startswith(self._prefix)


class FolderFetcher(Locator):
    """A `Fetcher` that answers from a folder. It sends no Last-Modified, since a file's time is that of the build.

    Only `outside` ever reaches the network. It checks links that leave the folder, and gets other sites' robots.txt.
    """

    def __init__(self, folder: Folder, outside: HttpFetcher | None) -> None:
        self._folder = folder
        self._outside = outside
        system.correct_media_types()

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        """Answer a request from the folder, or pass it to `outside`."""
        if self._outside and self._may_go_outside(request):
            return self._outside.fetch(request, headers)
        if not self._is_same_origin(request.url) and not _is_robots(request.url):
            raise RequestError("it is not in the folder", Reason.OUT_OF_SCOPE)
        if request.handler == CHECK_HANDLER and self._folder.links_out(request.url):
            return nullcontext(Reply(200, Headers(), _chunks(None)))  # the file is there, and is not ours to read
        return self._read(request.url)

    async def locate(self, request: Request, timeout: float) -> str | None:
        """Name the server of a request that leaves the folder."""
        if self._outside and self._may_go_outside(request):
            return await self._outside.locate(request, timeout)
        return None

    def _may_go_outside(self, request: Request) -> bool:
        if _is_robots(request.url):
            return not self._is_same_origin(request.url)
        return request.handler == CHECK_HANDLER and not request.url.startswith(self._folder.base)

    def _is_same_origin(self, url: str) -> bool:
        return origin_of(url) == origin_of(self._folder.base)

    @asynccontextmanager
    async def _read(self, url: str) -> AsyncIterator[Reply]:
        address, mark, query = url.partition("?")
        path = str(self._folder.root) if f"{address}/" == self._folder.base else self._folder.find(url)
        if path is None:
            yield Reply(404, Headers(), _chunks(None))
        elif os.path.isdir(path):
            yield Reply(301, Headers([("location", f"{address}/{mark}{query}")]), _chunks(None))
        else:
            try:
                yield Reply(200, _headers_of(path), _chunks(path))
            except OSError as error:
                raise shortage(error.errno) or RequestError(f"its file cannot be read: {error.strerror}") from None


def _is_robots(url: str) -> bool:
    return target_of(url) == "/robots.txt"


def _headers_of(path: str) -> Headers:
    media_type, coding = mimetypes.guess_type(path)
    if coding:  # sitemap.xml.gz is served as the gzip file that it is
        media_type = f"application/{coding}"
    return Headers([("content-type", media_type or ""), ("content-length", str(os.path.getsize(path)))])


async def _chunks(path: str | None) -> AsyncIterator[bytes]:
    if path:
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(PIECE):
                yield chunk
