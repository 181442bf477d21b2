"""The hooks that learn which shapes of URL pay, and hold back the links of the others.

A link that may be skipped carries a `Trail` with its shape (`trails.py`). Its page is judged (`judging.py`), and the
shape's tally says whether further links go at once or wait as skipped rows (`links.py`, `patience.py`). Waiting links
are queued in waves when nothing else is left (`waves.py`). A link with no trail is always fetched.
"""

from collections import deque

from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.request import PAGE_QUEUES, QueueType, Request, Source, State
from sitecomb.model.response import PageRecord
from sitecomb.model.shapes import ShapeTally
from sitecomb.plugins.shapes.chains import may_begin_chain
from sitecomb.plugins.shapes.fetched import FetchedPages
from sitecomb.plugins.shapes.judging import Judge
from sitecomb.plugins.shapes.links import LinkSorter
from sitecomb.plugins.shapes.parameters import Parameters
from sitecomb.plugins.shapes.patience import CARRIED_DEBT
from sitecomb.plugins.shapes.patterns import parts_of
from sitecomb.plugins.shapes.signals import Signals
from sitecomb.plugins.shapes.tallies import Tallies
from sitecomb.plugins.shapes.trails import Kind, Trail, decode_trail, plain_view
from sitecomb.plugins.shapes.waves import Waves

_PLAIN_VIEWS_KEPT = 2_000


class Shapes(Plugin):
    """Fetches the shapes of URL that pay first, and only samples those that keep not paying."""

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        fetched = FetchedPages(engine.store, engine.run.id)
        self._tallies = Tallies(engine.store, engine.run.id)
        self._signals = Signals(engine)
        self._judge = Judge(self._tallies, self._signals, fetched)
        self._parameters = Parameters(self._tallies, fetched)
        self._sorter = LinkSorter(engine, self._tallies, self._parameters, fetched)
        self.waves = Waves(engine, self._tallies)  # a plug-in of its own, for its place in the order

        self._has_met_noindex = False
        self._plain_views: deque[Request] = deque(maxlen=_PLAIN_VIEWS_KEPT)  # those that came before any noindex

    def on_start(self) -> None:
        """Take up what earlier runs have learnt."""
        if self._run > 1:
            self._store.shapes.carry_over(self._run, CARRIED_DEBT)

    def admit(self, exchange: Exchange) -> None:
        """Hold back a queued link whose shape has come into doubt."""
        request = exchange.request
        if request.trail and exchange.lease.queue_type is QueueType.NEW and (trail := self._trail_of(request)):
            self._sorter.review(exchange, trail)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge the page, if it could have been skipped or may begin a chain. Then sort its links."""
        request = exchange.request
        record = exchange.outcome.page
        if record is None or exchange.outcome.state is State.DELAYED or exchange.lease.queue_type not in PAGE_QUEUES:
            return
        record.unpaid_shape = None  # an unchanged page has the record of an earlier run
        self._signals.note(request, record)
        self._sorter.note_chosen(exchange.effects)
        if record.noindex and not self._has_met_noindex and self._signals.is_noindex(record):
            self._note_first_noindex()

        trail = self._trail_of(request) if request.trail else None
        if request.trail and not trail:
            self._plain_views.append(request)

        found = () if record.location else exchange.outcome.new_requests  # a redirect's target keeps the trail
        links = [new for new in found if new.request.source is Source.LINK and not new.reason]
        is_plain = trail is None or (trail.kind is Kind.VIEW and "?" not in request.url)
        if links and is_plain and may_begin_chain(request, [link.request.url for link in links]):
            trail = Trail(request.url, parts_of(request.url).pattern, Kind.NAMED)

        streak = self._streak_after(exchange, record, trail) if trail else 0
        if links:
            self._sorter.sort(exchange, links, trail, streak)

    def before_commit(self) -> None:
        """Store the tallies."""
        self._tallies.store()

    def on_heartbeat(self) -> None:
        """Take in what other workers have learnt."""
        if self._store.cluster:
            self._tallies.refresh()

    def _streak_after(self, exchange: Exchange, record: PageRecord, trail: Trail) -> int:
        """Judge a page. Returns how many pages in a row, up to this one, brought nothing new."""
        request = exchange.request
        if exchange.outcome.state is State.FAILED and record.status not in (404, 410):  # that says nothing of its shape
            return 0

        url = parts_of(request.url)
        is_comparable = record.status == 200 and not self._signals.is_noindex(record)
        page = exchange.html_page() if url.pairs and is_comparable else None
        if page and trail.tests_parameter:
            self._parameters.check(url, page)
        elif page and not (trail.kind is Kind.VIEW and url.path == parts_of(trail.source).path):  # sampled as a view
            self._parameters.learn(url, page)

        has_paid = self._judge.judge(exchange, record, trail)
        return 0 if has_paid else request.duplicate_streak + 1

    def _trail_of(self, request: Request) -> Trail | None:
        """A request's trail. A link with no query has one only if it is a view, and noindex pages have been met."""
        trail = decode_trail(request.trail or "")
        if trail.shape:
            return trail
        view = self._has_met_noindex and plain_view(parts_of(request.url), parts_of(trail.source))
        return replace(view, is_released=trail.is_released) if view else None

    def _note_first_noindex(self) -> None:
        """Begin to tally the views that have no query. Those that came before were all indexable."""
        self._has_met_noindex = True
        for trail in filter(None, map(self._trail_of, self._plain_views)):
            self._tallies.add(trail.shape, ShapeTally(fetched=1, real=1))
