"""`--changed-only`: trusting a sitemap's dates, for as long as a sample of its pages bears them out."""

import math
import random
from datetime import time

from msgspec import Struct

from sitecomb.engine.parts import Engine
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.request import EarlierPage, Lease, Source, State

_LONGEST_DAY = (24 + 12) * 3600  # a date with no time is still today that long after its midnight in UTC


class DatesProvedFalse(Struct):
    """An event: a page has changed, and its date in the sitemap has not."""


class SitemapDates:
    """Spares the pages whose sitemap dates have not moved, but fetches one in each stride as a sample."""

    def __init__(self, engine: Engine) -> None:
        self.is_on = engine.run.settings.changed_only
        self._store = engine.store
        self._run = engine.run.id
        self._frontier = engine.frontier
        self._are_false = any(note.kind is NoteKind.FALSE_DATES for note in engine.store.runs.notes(engine.run.id))
        self._sampled: set[int] = set()
        self._stride = 0
        self._seen = 0
        self._next_sample = 0
        engine.frontier.subscribe(DatesProvedFalse, self._distrust)

    def spares(self, lease: Lease, earlier: EarlierPage) -> bool:
        """Whether the page need not be asked for."""
        if not self.is_on or self._are_false or not _has_same_date(lease, earlier):
            return False
        if lease.attempts or lease.id in self._sampled or self._is_next_sample():
            self._sampled.add(lease.id)
            return False
        return True

    def is_sampled(self, outcome: Outcome) -> bool:
        """Whether the page was fetched only to test the dates."""
        return outcome.lease.id in self._sampled

    def judge(self, outcome: Outcome, has_changed: bool) -> None:
        """Judge the dates by a page that has answered. They are false if a sampled page has changed."""
        is_evidence = has_changed and self.is_sampled(outcome) and outcome.state is State.DONE
        if is_evidence and not self._are_false:
            self._are_false = True
            self._frontier.publish(DatesProvedFalse())
            message = "it has changed and its lastmod has not, so the sitemap's dates are false: fetching every page"
            outcome.notes.append(Note(outcome.lease.request.url, None, message, NoteKind.FALSE_DATES))

    def requeue_spared(self) -> bool:
        """If the dates are false, queue the pages that they have spared. Returns whether there were any."""
        return self._are_false and self._frontier.requeue(self._store.requeue.unasked) > 0

    def _distrust(self, event: DatesProvedFalse) -> None:
        self._are_false = True

    def _is_next_sample(self) -> bool:
        self._stride = self._stride or max(2, math.isqrt(self._store.runs.progress(self._run).queued))
        place = self._seen
        self._seen += 1
        if place % self._stride == 0:
            self._next_sample = place + random.randrange(self._stride)
        return place in (0, self._next_sample)  # the first too, or a few pages might give no sample


def _has_same_date(lease: Lease, earlier: EarlierPage) -> bool:
    request = lease.request
    if not request.sitemap_entry or request.redirects or request.source is Source.START:
        return False
    date = request.sitemap_entry.lastmod
    if date is None or date != earlier.listed_date:
        return False
    # A page that was fetched on the day of its date may have changed again that day.
    is_whole_day = date.time() == time()
    return earlier.page.fetched_at > date.timestamp() + (_LONGEST_DAY if is_whole_day else 0)
