"""A sitemap on disk: one file, or parts and an index. Nothing is replaced until all is written."""

import gzip
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.sitemap import writer
from sitecomb.model import limits
from sitecomb.model.addresses import folder_url, parse_address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import StoreError, UsageError
from sitecomb.model.urls import origin_of
from sitecomb.reports.sitemap.hints import checked_frequency, checked_weight
from sitecomb.spiders.results import Output
from sitecomb.spiders.sitemaps.local import LocalSitemaps, parts_named_by
from sitecomb.store.files import check_writable, finish, replacing

_NAME = re.compile(r"(.*?)(\.(?:xml|txt)(?:\.gz)?)", re.IGNORECASE | re.DOTALL)


class _Part(Struct):
    count: int = 0
    size: int = 0


class SitemapFiles:
    """Raises UsageError at once for a name that no sitemap can be written to."""

    def __init__(self, path: Output, part_size: int = limits.SITEMAP_FILE_URLS) -> None:
        self.path = Path(path).expanduser()
        if not (name := _NAME.fullmatch(self.path.name)):
            raise UsageError(f"cannot tell a sitemap's format from the name {path}: end it in .xml, .xml.gz or .txt")
        if not isinstance(part_size, int) or not 1 <= part_size <= limits.SITEMAP_FILE_URLS:
            raise UsageError(f"a part holds from 1 to {limits.SITEMAP_FILE_URLS:,} URLs, not {part_size!r}")
        if self.path.name.lower() == "robots.txt":
            raise UsageError("robots.txt only names a sitemap: write sitemap.xml, and add a Sitemap: line for it")
        check_writable(path)
        self._stem, self._ending, self._part_size = name[1], name[2], part_size
        self._is_text = "txt" in self._ending.lower()
        # An index is XML. So a text file stays the first of its parts, and the index gets a name of its own.
        self._index = self.path.with_name(f"{self.path.name}.index.xml") if self._is_text else self.path

    def old_entries(self) -> Iterator[SitemapEntry]:
        """What the files hold now, as far as they can be read."""
        paths = [path for path in dict.fromkeys([self._index, self.path]) if path.is_file()]
        return (entry for batch in LocalSitemaps(quiet=True).read(paths) for entry in batch)

    def write(self, entries: Iterable[SitemapEntry], base: str) -> list[Path]:
        """Returns the files, an index first. `base` is the URL of their folder."""
        superseded = [self.path.with_name(name) for name in self._old_parts()]
        try:
            with tempfile.TemporaryFile() as spool:
                parts, opening = self._spool(entries, spool)
                written = self._publish(spool, parts, opening, base)
            for path in {*superseded, self._index} - {*written}:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"cannot write {self.path}: {error.strerror}") from error
        return written

    def _spool(self, entries: Iterable[SitemapEntry], spool: IO[bytes]) -> tuple[list[_Part], bytes]:
        spell: Callable[[SitemapEntry], bytes] = writer.url_element
        room = limits.SITEMAP_FILE_BYTES - len(writer.opening() + writer.CLOSING)
        if self._is_text:
            spell = lambda entry: f"{entry.url}\n".encode()  # noqa: E731
        parts, alternates, images = [_Part()], False, False
        for entry in entries:
            size, part = spool.write(spell(entry)), parts[-1]
            if part.count and (part.count == self._part_size or part.size + size > room):
                parts.append(part := _Part())
            part.count, part.size = part.count + 1, part.size + size
            alternates, images = alternates or bool(entry.alternates), images or bool(entry.images)
        if len(parts) > limits.SITEMAP_FILE_URLS:
            raise UsageError(f"an index holds {limits.SITEMAP_FILE_URLS:,} parts at most: make the parts larger")
        return parts, writer.opening(alternates, images)

    def _publish(self, spool: IO[bytes], parts: list[_Part], opening: bytes, base: str) -> list[Path]:
        paths = [self.path.with_name(f"{self._stem}-{number + 1}{self._ending}") for number in range(len(parts))]
        if len(parts) == 1 or self._is_text:
            paths[0] = self.path
        spool.seek(0)
        with ExitStack() as renames:  # last in, first out: an index never names a part that is not there yet
            if len(parts) > 1:
                urls = (base + quote(path.name, errors="surrogateescape") for path in paths)
                _write(renames, self._index, [writer.index_document(urls)])
            for path, part in zip(paths, parts, strict=True):
                lines = islice(spool, part.count)
                _write(renames, path, lines if self._is_text else chain([opening], lines, [writer.CLOSING]))
        return [self._index, *paths] if len(parts) > 1 else paths

    def _old_parts(self) -> list[str]:
        """The names in the old index that are named as ours are."""
        ours = re.compile(rf"{re.escape(self._stem)}-\d+{re.escape(self._ending)}")
        names = (unquote(url.rpartition("/")[2]) for url in parts_named_by(self._index))
        return [name for name in names if ours.fullmatch(name)]


def _write(renames: ExitStack, path: Path, pieces: Iterable[bytes]) -> None:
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
    """
    files, rest = SitemapFiles(path, part_size), map(_checked, [entries] if isinstance(entries, str) else entries)
    if (first := next(rest, None)) is None:
        raise UsageError("a sitemap needs at least one URL")
    return files.write(chain([first], rest), folder_url(base_url or origin_of(first.url), files.path.name))


def _checked_date(given: object) -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given
    try:
        return datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(f"a lastmod must be a date or a datetime, not {given!r}") from None


def _checked(given: SitemapEntry | str) -> SitemapEntry:
    entry = given if isinstance(given, SitemapEntry) else SitemapEntry(given)
    url = writer.as_uri(parse_address(entry.url).url)
    if len(url) >= writer.LONGEST_URL:
        raise UsageError(f"{url[:60]}... is too long: a sitemap's URLs must be under {writer.LONGEST_URL:,} characters")
    return replace(
        entry,
        url=url,
        lastmod=_checked_date(entry.lastmod),
        changefreq=entry.changefreq and checked_frequency(entry.changefreq),
        priority=None if entry.priority is None else checked_weight(entry.priority),
        alternates=tuple(replace(each, url=parse_address(each.url).url) for each in entry.alternates),
        images=tuple(replace(each, url=parse_address(each.url).url) for each in entry.images),
    )
