"""A folder of Markdown that mirrors a run. Only a file that is just as sitecomb wrote it is replaced or removed.

Each file carries its own proof of that, so there is no list of files that a crash could leave out of step.
"""

import logging
import posixpath
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from sitecomb.formats.markdown.page_files import PageFile, page_file
from sitecomb.formats.markdown.written_links import with_links
from sitecomb.model.errors import StoreError
from sitecomb.model.routes import route_of
from sitecomb.model.run import Job
from sitecomb.model.urls import host_of, public_form
from sitecomb.reports.exports.editions import Edition, has_document
from sitecomb.reports.exports.fields import FIELDS, Field, read_fields
from sitecomb.reports.exports.unstamped import has_only_the_pages_words
from sitecomb.spiders.results import Output
from sitecomb.store.file_names import folded
from sitecomb.store.name_index import NameIndex
from sitecomb.store.page_folder import PageFolder

log = logging.getLogger("sitecomb")


def write_folder(edition: Edition, path: Output, front_matter: Mapping[str, Field], relative_links: bool) -> int:
    """Bring a folder up to date, with these fields at the top of each file. Returns the count of its real pages."""
    # The URL comes first, which marks a file as a page's.
    fields = {"url": FIELDS["url"], **front_matter, "markdown": FIELDS["markdown"]}
    try:
        with closing(NameIndex()) as index:
            return _Mirror(edition, path, index).update(fields, relative_links)
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or path}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise StoreError(f"cannot use the folder for temporary files ({error}): set TMPDIR to another") from error


class _Mirror:
    """One update of a folder."""

    def __init__(self, edition: Edition, path: Output, index: NameIndex) -> None:
        self._edition = edition
        self._path = Path(path)
        self._folder = PageFolder(self._path.expanduser())
        self._index = index
        self._crawl = _crawl_name(edition.view.run.job)
        self._hosts: set[str] = set()
        self._counts = Counter[str]()
        self._linked_name = lru_cache(4096)(self._find_linked_name)

    def update(self, fields: Mapping[str, Field], relative_links: bool) -> int:
        """Remove, name and write the files, in that order, so that a new page can have the name of one that went."""
        edition = self._edition
        for row in edition.documents():
            self._hosts.add(host_of(row.request.url))
            if edition.is_real(row):
                self._index.want(row.request.url)

        self._sweep()
        for url in self._index.nameless():
            self._name(url)

        count = 0
        for values in read_fields(edition.view, edition.parser, edition.rows(), fields):
            markdown = values.pop("markdown")
            values["url"] = public_form(values["url"])
            name = self._index.name_of(values["url"])
            if name and markdown is not None:  # for a damaged body, an earlier export's file is better than none
                self._write(name, page_file(values, self._relative(markdown, name) if relative_links else markdown))
                count += 1

        if self._counts.keys() - {"written"}:
            tallies = (f"{number:,} {fate}" for fate, number in self._counts.items())
            log.info("Files in %s: %s.", self._path, ", ".join(tallies))
        return count

    def _sweep(self) -> None:
        """Remove the files of the pages that have gone. Every other page keeps its file's name."""
        for name, file in self._folder.files():
            if self._index.wants(file.url):
                self._index.claim(file.url, name)
            elif not self._has_gone(file):
                self._index.claim(file.url, name)
                self._counts["kept for pages that the run did not get"] += 1
            elif self._may_replace(name, file):
                self._folder.remove(name)
                self._counts["removed"] += 1

    def _has_gone(self, file: PageFile) -> bool:
        edition = self._edition
        if not edition.view.went_to_the_end:
            return False

        last = next((each for each in edition.earlier if _has_page(each, file.url)), None)
        if last or edition.view.look_up(file.url):
            return edition.has_dropped(file.url, last)
        # The run that wrote the file was pruned, or was stored elsewhere, as it is in CI.
        return file.crawl == self._crawl and edition.view.admits(file.url) and edition.is_whole

    def _name(self, url: str) -> None:
        for name in self._folder.names_for(url, has_hosts=len(self._hosts) > 1):
            if not self._folder.has(name):
                if self._index.claim(url, name):
                    return
            elif self._folder.read(name) is None:
                log.warning("Left %s as it was, since sitecomb did not write it.", self._path / name)
        log.warning("Left out %s, since other files have the names that it could get.", url)

    def _write(self, name: str, file: PageFile) -> None:
        old = self._folder.read(name)
        if old and old.says_the_same(file):
            self._counts["unchanged"] += 1
            return

        is_free = self._may_replace(name, old) if old else not self._folder.has(name)
        if is_free:
            self._folder.write(name, file.encode(folded(name), self._crawl))
            self._counts["written"] += 1

    def _may_replace(self, name: str, file: PageFile) -> bool:
        """Whether nobody has edited a file. If somebody may have, the user is told."""
        if file.is_as_stamped(folded(name)):
            return True
        if file.digest is None and has_only_the_pages_words(file, self._edition):
            return True

        doubt = "has been" if file.digest else "may have been"
        log.warning("Left %s as it was, since it %s edited. Delete it to follow the site.", self._path / name, doubt)
        self._counts["left as edited"] += 1
        return False

    def _relative(self, markdown: str, name: str) -> str:
        """The Markdown of a file, with its links to other pages leading to their files."""

        def relative(link: str) -> str:
            url, mark, fragment = (link, "", "") if route_of(link) else link.partition("#")
            target = self._linked_name(url)
            if target is None:
                return link
            return quote(posixpath.relpath(f"/{target}", f"/{posixpath.dirname(name)}")) + mark + fragment

        return with_links(markdown, relative)

    def _find_linked_name(self, url: str) -> str | None:
        if not url.startswith("http") or host_of(url) not in self._hosts:
            return None
        return self._index.name_of(url) or self._index.name_of(self._edition.page_at(url) or url)


def _has_page(edition: Edition, url: str) -> bool:
    row = edition.view.look_up(url)
    return row is not None and has_document(edition.view.record(row))


def _crawl_name(job: Job) -> str:
    """A short name that is the same for crawls that would find the same pages."""
    ways_in = (job.start_urls.digest, sorted(job.sitemaps), job.discover_sitemaps, job.ignore_robots, bool(job.render))
    return sha256(repr(ways_in).encode()).hexdigest()[:8]
