"""The last word on the pages that seem changed.

A crawl gives a new date to each page whose digest differs. Only when it has all its pages can it tell an edit from a
new footer or a random list, so it then takes back the dates that are false. Doing so twice does no harm.
"""

import asyncio
from collections.abc import Iterator

from sitecomb.engine.parts import Engine
from sitecomb.formats.changes.differences import Snapshot
from sitecomb.formats.changes.files import family_of, is_resized, is_retagged
from sitecomb.formats.changes.learning import FEWEST_REDRAWN, learn_from_runs
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.lastmod import carry_lastmod
from sitecomb.model.request import EarlierPage, Request
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Run
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.recrawls.refetching import Refetching, Suspect
from sitecomb.store.profiles import StoredSite

_TRIED_AT_ONCE = 40  # suspects
_BATCH = 500  # dates in one transaction
_FEWEST_IN_AN_UPLOAD = 5  # files that have a new ETag and their old size


class Verdicts:
    """Judges the pages of one run."""

    def __init__(self, engine: Engine, run: Run) -> None:
        self._engine = engine
        self._store = engine.store
        self._run = run
        self._selectors = ContentSelectors.of(run.settings)
        self._site = StoredSite(engine.store, self._selectors, engine.heartbeat)

    async def settle(self, controls: ControlPages) -> None:
        """Learn what varies by itself, and take back each date that nothing else has moved."""
        variations = self._site.profile.variations
        known_at_first = len(variations)
        refetching = Refetching(self._engine, controls, self._site, self._selectors)
        may_ask = not self._run.job.folder
        if may_ask:
            await self._engine.with_heartbeat(refetching.try_redirects())

        known = None
        while known != len(variations) and (suspects := self._some_suspects()):
            is_first_round = known is None
            known = len(variations)
            if may_ask:
                await self._engine.with_heartbeat(refetching.try_suspects(self._worth_asking(suspects)))
            if is_first_round or known != len(variations):
                self._learn_from_runs(suspects)
                self._site.keep()  # first, so that `diff` agrees with the dates whenever the process is killed
                for _ in self._take_back_dates():
                    await asyncio.sleep(0)  # so that the worker can be stopped
        if len(variations) > known_at_first:
            self._site.keep()

    def settle_abandoned(self) -> None:
        """Do what `settle` does, with no request, for a run that never came to its end."""
        if suspects := self._some_suspects():
            self._learn_from_runs(suspects)
            for _ in self._take_back_dates():
                pass

    def _some_suspects(self) -> list[Suspect]:
        """A sample of the pages that still seem changed. The frames of their runs are learnt."""
        row_ids = self._store.history.sample_seeming_changed(self._run.id, _TRIED_AT_ONCE)
        suspects = list(filter(None, map(self._suspect, row_ids)))
        if earlier_runs := [suspect.earlier_run for suspect in suspects if not suspect.is_file]:
            self._site.learn(max(earlier_runs))
            self._site.learn(self._run.id)
        return suspects

    def _worth_asking(self, suspects: list[Suspect]) -> list[Suspect]:
        """Not the `noindex` pages, such as a wiki's logs, unless those are what the site consists of."""
        indexable = [suspect for suspect in suspects if not suspect.new.noindex]
        if indexable:
            return indexable
        records = (self._store.pages.row(row_id).page for row_id in self._site.sample(self._run.id))
        return suspects if any(record and record.noindex for record in records) else []

    def _learn_from_runs(self, suspects: list[Suspect]) -> None:
        if sum(not each.is_file and self._has_changed(each) for each in suspects) >= FEWEST_REDRAWN:
            sample = filter(None, map(self._suspect, self._site.sample(self._run.id)))
            learn_from_runs((self._snapshots(page) for page in sample if not page.is_file), self._site.profile)

    def _take_back_dates(self) -> Iterator[None]:
        """Give its old date to each page that has not changed. Yields after each page."""
        unchanged: dict[int, PageRecord] = {}
        is_upload = self._is_upload()
        for suspect in self._suspects():
            if (is_upload and _is_only_retagged(suspect)) or not self._has_changed(suspect):
                carry_lastmod(suspect.old, suspect.new, changed=False)
                unchanged[suspect.id] = suspect.new
            if len(unchanged) >= _BATCH:
                self._store.history.keep_dates(unchanged)
                unchanged = {}
            yield
        self._store.history.keep_dates(unchanged)

    def _is_upload(self) -> bool:
        """Whether the site was uploaded again: most pages have a new ETag, and most files too, at their old size."""
        files = self._store.history.count_files(self._run.id)
        if files < _FEWEST_IN_AN_UPLOAD:
            return False
        if sum(map(_is_only_retagged, self._suspects())) < max(_FEWEST_IN_AN_UPLOAD, files / 2):
            return False
        pages = list(filter(None, map(self._suspect, self._site.sample(self._run.id))))
        return 2 * sum(is_retagged(page.old, page.new) for page in pages) > len(pages)

    def _has_changed(self, suspect: Suspect) -> bool:
        if not suspect.is_file:
            return self._site.has_changed(suspect.request.url, suspect.old, suspect.new)
        has_steady_etag = family_of(suspect.request.url, suspect.new) not in self._site.profile.variations.etags
        return has_steady_etag or not _is_only_retagged(suspect)

    def _snapshots(self, suspect: Suspect) -> tuple[Snapshot, Snapshot]:
        url = suspect.request.url
        return self._site.snapshot(url, suspect.old), self._site.snapshot(url, suspect.new)

    def _suspects(self) -> Iterator[Suspect]:
        return filter(None, map(self._suspect, self._store.history.seeming_changed(self._run.id)))

    def _suspect(self, row_id: int) -> Suspect | None:
        self._engine.heartbeat()
        row = self._store.pages.row(row_id)
        earlier = self._last_whole_answer(row.request)
        if not (earlier and row.page):
            return None
        return Suspect(row_id, row.request, earlier.page, row.page, earlier.run)

    def _last_whole_answer(self, request: Request) -> EarlierPage | None:
        """An empty answer is a hiccup, and no version of the page, unless the page has never had another."""
        last = earlier = self._store.pages.earlier(self._run.id, request)
        while earlier and earlier.page.is_html and earlier.page.size == 0:
            earlier = self._store.pages.earlier(earlier.run, request)
        return earlier or last


def _is_only_retagged(suspect: Suspect) -> bool:
    return suspect.is_file and is_retagged(suspect.old, suspect.new) and not is_resized(suspect.old, suspect.new)
