"""Two sites that are versions of each other, such as production and staging. A path names one page in both."""

import re
from functools import cached_property
from itertools import islice
from urllib.parse import quote

from msgspec.structs import replace

from sitecomb.model.errors import UsageError
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import folder_of, host_of, origin_of
from sitecomb.reports.view import TRIED, RunView
from sitecomb.store.values import Row

_SAMPLE = 200  # pages, to see whether the sites lie in different folders


class TwinView(RunView):
    """A run that also answers for its twin's URLs, as if they were its own. Both bases end in a slash."""

    def __init__(self, view: RunView, base: str, twin_base: str) -> None:
        super().__init__(view.store, view.run)
        self.base = base
        self.twin_base = twin_base

    def is_own(self, url: str) -> bool:
        """Whether the URL is on this site, and not on its twin or elsewhere."""
        return url.startswith(self.base) and self.own_url(url) == url

    def own_url(self, url: str) -> str:
        """This site's URL for one of its twin's. Any other URL stays."""
        is_nearer_to_own = url.startswith(self.base) and len(self.base) >= len(self.twin_base)
        if is_nearer_to_own or not url.startswith(self.twin_base):
            return url
        return self.base + url.removeprefix(self.twin_base)

    def own_text(self, text: str) -> str:
        """The text with this site's address wherever it has either site's, also with no scheme or in a query."""
        return self._mentions.sub(lambda match: self._spellings[match[0]], text)

    def page_row(self, url: str) -> Row | None:
        """The row of this site's page for a URL of its twin. If it only linked to the twin's, that skipped row."""
        rows = self._find(self.own_url(url)) or self._find(url)
        return rows[0] if rows else None

    def admits(self, url: str) -> bool:
        """Whether the run's scope and filters allow the URL's path."""
        return super().admits(self.own_url(url))

    def record(self, row: Row) -> PageRecord | None:
        """The record, in which a canonical link to the twin is one to the same path here."""
        record = super().record(row)
        if record and record.canonical:
            return replace(record, canonical=self.own_url(record.canonical))
        return record

    def _look_up(self, url: str) -> Row | None:
        return super()._look_up(self.own_url(url)) or super()._look_up(url)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each way to write either site's address, with this site's written in that way."""
        own = _ways_to_write(self.base)
        return dict(zip(_ways_to_write(self.twin_base), own, strict=True)) | {each: each for each in own}

    @cached_property
    def _mentions(self) -> re.Pattern[str]:
        longest_first = sorted(self._spellings, key=len, reverse=True)  # one host may be a part of the other
        return re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w-]|\.\w)")


def are_two_sites(old: RunView, new: RunView) -> bool:
    """Whether two runs of the built-in crawl have no origin in common."""
    if old.run.job.is_program or new.run.job.is_program:
        return False
    old_origins, new_origins = ({*view.run.origins, origin_of(_home(view))} for view in (old, new))
    return old_origins.isdisjoint(new_origins)


def as_twins(old: RunView, new: RunView) -> tuple[TwinView, TwinView]:
    """Match the sites by their whole paths, or by the paths beneath their start URLs if more pages match so."""
    by_origin = [f"{origin_of(_home(view))}/" for view in (old, new)]
    by_folder = [folder_of(_home(view)) for view in (old, new)]
    choices = [(TwinView(old, was, now), TwinView(new, now, was)) for was, now in (by_origin, by_folder)]
    return max(choices, key=lambda twins: _shared_pages(*twins))


def _shared_pages(old: TwinView, new: TwinView) -> int:
    rows = islice(old.store.pages.rows(old.run.id, TRIED), _SAMPLE)
    return sum(new.page_row(row.request.url) is not None for row in rows)


def _home(view: RunView) -> str:
    """Where the first start URL leads. A run with no start URL began at a sitemap, or in a program."""
    if view.starts:
        return view.route(view.starts[0])[-1].request.url
    if not view.run.origins:
        raise UsageError(f"run {view.run.id} of {view.store.project} has fetched no page")
    return f"{view.run.origins[0]}/"


def _ways_to_write(base: str) -> list[str]:
    address = base.removesuffix("/")
    return [address, quote(address, safe=""), address.partition("//")[2], host_of(base)]
