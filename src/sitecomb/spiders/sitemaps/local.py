"""Sitemaps in local files."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import isfile
from pathlib import Path
from urllib.parse import unquote

from sitecomb.formats.compression import PIECE
from sitecomb.formats.sitemap.reader import SitemapReader
from sitecomb.model import limits
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import RequestError, SitemapError
from sitecomb.model.urls import target_of

log = logging.getLogger("sitecomb")


class LocalSitemaps:
    """The parts of an index are read from its folder. Those that are not there are left in `remote`."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self.count = 0
        self.errors: list[str] = []
        self.remote: dict[str, None] = {}
        self._opened: set[Path] = set()

    def read(self, paths: Iterable[Path], depth: int = 0) -> Iterator[list[SitemapEntry]]:
        for path in paths:
            if path.resolve() in self._opened:
                continue
            self._opened.add(path.resolve())
            reader = SitemapReader("standard input" if path == Path("-") else str(path))
            parts: list[str] = []
            try:
                for entries in _batches(path, reader):
                    parts += [entry.url for entry in entries if entry.is_sitemap]
                    yield [entry for entry in entries if not entry.is_sitemap]
                if parts and depth >= limits.SITEMAP_DEPTH:
                    raise SitemapError(f"indexes are nested more than {limits.SITEMAP_DEPTH} deep")
                self.count += 1
            except (OSError, RequestError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                self.errors.append(f"the sitemap {reader.name} could not be read: {cause}")
            for warning in () if self._quiet else reader.warnings:
                log.warning("%s", warning)
            if depth < limits.SITEMAP_DEPTH:
                yield from self.read(self._beside(path, parts), depth + 1)

    def _beside(self, index: Path, urls: list[str]) -> list[Path]:
        found = {} if index == Path("-") else {url: path for url in urls if (path := _local_copy(index, url))}
        # /en/sitemap.xml and /de/sitemap.xml may both lead to one file, and then it is neither.
        claims = Counter([index, *found.values()])
        found = {url: path for url, path in found.items() if claims[path] == 1}
        if urls and not self._quiet:
            log.info(
                "%s lists %d sitemaps: %d to fetch, and the rest in its folder.",
                index,
                len(urls),
                len(urls) - len(found),
            )
        self.remote |= {url: None for url in urls if url not in found}
        return list(found.values())


def parts_named_by(index: Path) -> list[str]:
    """The URLs in a file, if it is an index and as far as it can be read."""
    urls: list[str] = []
    with suppress(OSError, RequestError):
        for entries in _batches(index, SitemapReader(str(index))):
            if not all(entry.is_sitemap for entry in entries):
                break
            urls += [entry.url for entry in entries]
    return urls


def _local_copy(index: Path, url: str) -> Path | None:
    """The file under the index's folder whose path is the longest ending of the URL's."""
    names = unquote(target_of(url)).split("/")[1:]
    paths = (index.parent.joinpath(*names[start:]) for start in range(len(names)) if ".." not in names)
    return next(filter(isfile, paths), None)


def _batches(path: Path, reader: SitemapReader) -> Iterator[list[SitemapEntry]]:
    with open(sys.stdin.fileno(), "rb", closefd=False) if path == Path("-") else path.open("rb") as file:
        while chunk := file.read1(PIECE):
            yield from reader.feed(chunk)
    yield from reader.close()
