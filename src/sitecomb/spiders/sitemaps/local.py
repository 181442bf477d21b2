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

_STDIN = Path("-")


class LocalSitemaps:
    """Reads sitemap files. The parts of an index are read from its folder, or else left in `remote` to be fetched."""

    def __init__(self, quiet: bool = False) -> None:
        self.count = 0  # of files that were read to their end
        self.errors: list[str] = []
        self.remote: dict[str, None] = {}  # an ordered set of URLs
        self._quiet = quiet
        self._opened: set[Path] = set()

    def read(self, paths: Iterable[Path], depth: int = 0) -> Iterator[list[SitemapEntry]]:
        """Yield the pages that these files and their parts list, in batches. No file is read twice."""
        for path in paths:
            if path.resolve() not in self._opened:
                self._opened.add(path.resolve())
                yield from self._read_file(path, depth)

    def _read_file(self, path: Path, depth: int) -> Iterator[list[SitemapEntry]]:
        reader = SitemapReader("standard input" if path == _STDIN else str(path))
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

        if not self._quiet:
            for warning in reader.warnings:
                log.warning("%s", warning)
        if parts and depth < limits.SITEMAP_DEPTH:
            yield from self.read(self._find_parts(path, parts), depth + 1)

    def _find_parts(self, index: Path, urls: list[str]) -> list[Path]:
        """The parts of an index that lie in its folder. The URLs of the others are added to `remote`."""
        copies = {url: _local_copy(index, url) for url in urls}
        # /en/sitemap.xml and /de/sitemap.xml may both lead to one file, and then it is neither.
        claims = Counter([index, *copies.values()])
        found = {url: path for url, path in copies.items() if path and claims[path] == 1}
        self.remote |= {url: None for url in urls if url not in found}

        if not self._quiet:
            to_fetch = len(urls) - len(found)
            log.info("%s lists %d sitemaps: %d to fetch, and the rest in its folder.", index, len(urls), to_fetch)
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
    # On Windows, one name can be a whole path, as with a drive or with backslashes.
    may_lead_out = any(name == ".." or Path(name).name != name for name in names)
    if index == _STDIN or may_lead_out:
        return None
    paths = (index.parent.joinpath(*names[start:]) for start in range(len(names)))
    return next(filter(isfile, paths), None)


def _batches(path: Path, reader: SitemapReader) -> Iterator[list[SitemapEntry]]:
    with open(sys.stdin.fileno(), "rb", closefd=False) if path == _STDIN else path.open("rb") as file:
        while chunk := file.read1(PIECE):
            yield from reader.feed(chunk)
    yield from reader.close()
