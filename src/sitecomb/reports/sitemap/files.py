"""A sitemap on disk: one file, or parts and an index. Nothing is replaced until all is written."""

import gzip
import logging
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from msgspec import Struct

from sitecomb.formats.sitemap import writer
from sitecomb.model import limits
from sitecomb.model.addresses import folder_url
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import StoreError, UsageError
from sitecomb.model.urls import origin_of
from sitecomb.reports.sitemap.given import checked_entries
from sitecomb.spiders.results import Output
from sitecomb.spiders.sitemaps.local import LocalSitemaps, parts_named_by
from sitecomb.store.files import check_writable, finish, replacing

log = logging.getLogger("sitecomb")

_NAME = re.compile(r"(.*?)(\.(?:xml|txt)(?:\.gz)?)", re.IGNORECASE | re.DOTALL)
_ROOM = limits.SITEMAP_FILE_BYTES - len(writer.opening() + writer.CLOSING)  # for the entries of one file


class _Part(Struct):
    """What one file will hold."""

    count: int = 0
    size: int = 0
    news: int = 0
    prefixes: set[str] = set()  # of the extensions that it uses

    def add(self, entry: SitemapEntry, size: int) -> None:
        self.count += 1
        self.size += size
        if entry.news:
            self.news += 1
        self.prefixes.update(writer.extensions_of(entry))


class SitemapFiles:
    """The files of one sitemap. It raises UsageError at once for a name that no sitemap can be written to."""

    def __init__(self, path: Output, part_size: int = limits.SITEMAP_FILE_URLS) -> None:
        self.path = Path(path).expanduser()
        name = _NAME.fullmatch(self.path.name)
        if not name:
            raise UsageError(f"cannot tell a sitemap's format from the name {path}: end it in .xml, .xml.gz or .txt")
        if not isinstance(part_size, int) or not 1 <= part_size <= limits.SITEMAP_FILE_URLS:
            raise UsageError(f"a part holds from 1 to {limits.SITEMAP_FILE_URLS:,} URLs, not {part_size!r}")
        if self.path.name.lower() == "robots.txt":
            raise UsageError("robots.txt only names a sitemap: write sitemap.xml, and add a Sitemap: line for it")
        check_writable(path)

        self._stem, self._ending = name.groups()
        self._part_size = part_size
        self.is_text = "txt" in self._ending.lower()
        # An index is XML. So a text file stays the first of its parts, and the index gets a name of its own.
        self._index = self.path.with_name(f"{self.path.name}.index.xml") if self.is_text else self.path

    def old_entries(self) -> Iterator[SitemapEntry]:
        """What the files hold now, as far as they can be read."""
        paths = [path for path in dict.fromkeys([self._index, self.path]) if path.is_file()]
        return (entry for batch in LocalSitemaps(quiet=True).read(paths) for entry in batch)

    def write(self, entries: Iterable[SitemapEntry], base: str) -> list[Path]:
        """Write the entries, and return the files, an index first. `base` is the URL of their folder."""
        superseded = [self.path.with_name(name) for name in self._old_parts()]
        try:
            with tempfile.TemporaryFile() as spool:
                parts = self._spool(_warning_if_above(entries, base), spool)
                written = self._publish(spool, parts, base)
            for path in {*superseded, self._index} - {*written}:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"cannot write {self.path}: {error.strerror}") from error
        return written

    def write_index(self, sitemaps: Iterable[SitemapEntry]) -> list[Path]:
        """Write an index of sitemaps that are written elsewhere. No old part is deleted, since it may be listed."""
        if self.is_text:
            raise UsageError(f"an index of sitemaps is XML, so it cannot be {self.path.name}: end the name in .xml")

        listed = list(islice(sitemaps, limits.SITEMAP_FILE_URLS + 1))
        document = writer.index_document(listed)
        if len(listed) > limits.SITEMAP_FILE_URLS or len(document) > limits.SITEMAP_FILE_BYTES:
            raise UsageError(f"an index holds {limits.SITEMAP_FILE_URLS:,} sitemaps and 50 MB at most: write several")

        with ExitStack() as renames:
            _write(renames, self.path, [document])
        return [self.path]

    def _spool(self, entries: Iterable[SitemapEntry], spool: IO[bytes]) -> list[_Part]:
        """Write the entries to the spool, one a line, and divide them into parts."""
        parts = [_Part()]
        for entry in entries:
            size = spool.write(f"{entry.url}\n".encode() if self.is_text else writer.url_element(entry))
            if size > _ROOM:
                raise UsageError(f"the entry for {entry.url} is larger than a sitemap may be: give it fewer videos")
            if not self._has_room(parts[-1], entry, size):
                parts.append(_Part())
            parts[-1].add(entry, size)
        if len(parts) > limits.SITEMAP_FILE_URLS:
            raise UsageError(f"an index holds {limits.SITEMAP_FILE_URLS:,} parts at most: make the parts larger")
        return parts

    def _has_room(self, part: _Part, entry: SitemapEntry, size: int) -> bool:
        is_news = entry.news is not None and not self.is_text
        if is_news and part.news == writer.MOST_NEWS:
            return False
        return part.count < self._part_size and part.size + size <= _ROOM

    def _publish(self, spool: IO[bytes], parts: list[_Part], base: str) -> list[Path]:
        """Copy each part from the spool to its file."""
        paths = [self.path.with_name(f"{self._stem}-{number + 1}{self._ending}") for number in range(len(parts))]
        if len(parts) == 1 or self.is_text:
            paths[0] = self.path

        spool.seek(0)
        with ExitStack() as renames:  # last in, first out: an index never names a part that is not there yet
            if len(parts) > 1:
                urls = (base + quote(path.name, errors="surrogateescape") for path in paths)
                _write(renames, self._index, [writer.index_document(map(SitemapEntry, urls))])
            for path, part in zip(paths, parts, strict=True):
                lines = islice(spool, part.count)
                document = chain([writer.opening(part.prefixes)], lines, [writer.CLOSING])
                _write(renames, path, lines if self.is_text else document)
        return [self._index, *paths] if len(parts) > 1 else paths

    def _old_parts(self) -> list[str]:
        """The files in the old index that are named as this sitemap's parts are."""
        ours = re.compile(rf"{re.escape(self._stem)}-\d+{re.escape(self._ending)}")
        names = (unquote(url.rpartition("/")[2]) for url in parts_named_by(self._index))
        return [name for name in names if ours.fullmatch(name)]


def _warning_if_above(entries: Iterable[SitemapEntry], base: str) -> Iterator[SitemapEntry]:
    """Pass the entries on, and warn of the first that is on the sitemap's own site and outside its folder."""
    rest = iter(entries)
    root = f"{origin_of(base)}/"
    folder = writer.as_uri(base)
    for entry in rest if base != root else ():
        yield entry
        if entry.url.startswith(root) and not entry.url.startswith(folder):
            log.warning(
                "A sitemap in %s counts only for the URLs in that folder, and %s is outside it: "
                "publish the sitemap in %s, or name it in robots.txt.",
                *(base, entry.url, root),
            )
            break
    yield from rest


def _write(renames: ExitStack, path: Path, pieces: Iterable[bytes]) -> None:
    """Write a file aside. It takes its name when `renames` closes."""
    file = renames.enter_context(replacing(path))
    is_packed = path.suffix.lower() == ".gz"
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_packed else nullcontext(file) as out:
        pieces = iter(pieces)
        while batch := b"".join(islice(pieces, 256)):
            out.write(batch)
    finish(file)


def write_sitemap(
    entries: Iterable[SitemapEntry | str],
    path: Output,
    *,
    base_url: str | None = None,
    part_size: int = limits.SITEMAP_FILE_URLS,
) -> list[Path]:
    """Write URLs or entries in the order given. Returns the files, an index first.

    `base_url` is where they are published, by default the root of the first URL's site.
    Entries that have `is_sitemap` make an index of those sitemaps.
    """
    files = SitemapFiles(path, part_size)
    if isinstance(entries, str | SitemapEntry):
        entries = [entries]
    rest = checked_entries(entries, files.is_text)
    first = next(rest, None)
    if first is None:
        raise UsageError("a sitemap needs at least one URL")

    checked = _of_one_kind(first, rest)
    if first.is_sitemap:
        return files.write_index(checked)
    return files.write(checked, folder_url(base_url or origin_of(first.url), files.path.name))


def _of_one_kind(first: SitemapEntry, rest: Iterable[SitemapEntry]) -> Iterator[SitemapEntry]:
    yield first
    for entry in rest:
        if entry.is_sitemap != first.is_sitemap:
            raise UsageError(
                f"one file lists either pages or sitemaps, and {first.url} and {entry.url} differ in is_sitemap: "
                "write each kind to a file of its own"
            )
        yield entry
