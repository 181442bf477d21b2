"""Trusting a sitemap's dates, for as long as a sample of its pages bears them out."""

import math
import random
from datetime import time

from sitecomb.engine.frontier import Frontier
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.request import Earlier, Lease, Source, State
from sitecomb.model.run import Run
from sitecomb.store.store import Store

_LONGEST_DAY = (24 + 12) * 3600  # a date with no time is still today that long after its midnight in UTC


class DateTrust:
    def __init__(self, store: Store, run: Run, frontier: Frontier) -> None:
        self._store, self._run, self._frontier = store, run.id, frontier
        self.is_lost = any(note.kind is NoteKind.FALSE_DATES for note in store.runs.notes(run.id))
        self.is_on = run.settings.changed_only
        self._sampled: set[int] = set()
        self._stride = self._seen = self._next = 0

    def vouches_for(self, lease: Lease, earlier: Earlier) -> bool:
        """Whether the page need not be asked for. One in each stride of such pages is, all the same."""
        if not self.is_on or self.is_lost or not _has_same_date(lease, earlier):
            return False
        if lease.attempts or lease.id in self._sampled:
            self._sampled.add(lease.id)
            return False
        self._stride = self._stride or max(2, math.isqrt(self._store.runs.progress(self._run).queued))
        place, self._seen = self._seen, self._seen + 1
        if place % self._stride == 0:
            self._next = place + random.randrange(self._stride)
        if is_sampled := place in (0, self._next):  # the first too, or a few pages might give no sample
            self._sampled.add(lease.id)
        return not is_sampled

    def judge(self, outcome: Outcome, changed: bool) -> None:
        """For a page that has answered. If it is of the sample and has changed, the dates are false."""
        lease = outcome.lease
        if changed and lease.id in self._sampled and outcome.state is State.DONE and not self.is_lost:
            self.is_lost = True
            self._frontier.publish(ClusterEvent(are_dates_false=True))
            message = "it has changed and its lastmod has not, so the sitemap's dates are false: fetching every page"
            outcome.notes.append(Note(lease.request.url, None, message, NoteKind.FALSE_DATES))


def _has_same_date(lease: Lease, earlier: Earlier) -> bool:
    request = lease.request
    date = request.sitemap_entry.lastmod if request.sitemap_entry and not request.redirects else None
    if date is None or date != earlier.listed_date or request.source is Source.START:
        return False
    # A page that was fetched on the day of its date may have changed again that day.
    return earlier.page.fetched_at > date.timestamp() + (_LONGEST_DAY if date.time() == time() else 0)
