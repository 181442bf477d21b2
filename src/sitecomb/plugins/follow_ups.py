"""Work that begins when a crawl has followed every link, such as the checks of an audit."""

import asyncio
from collections.abc import Iterable, Iterator

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.references import resources
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, NewRequest, QueueType, Request, Source, State
from sitecomb.model.run import Check
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import is_too_long
from sitecomb.store.stored_pages import stored_page

_MOST_REMEMBERED = 100_000


class FollowUps(Plugin):
    """Queues what each of the plan's `follow_ups` yields, one after the other."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting = list(engine.plan.follow_ups)

    async def on_idle(self) -> bool:
        """Queue the requests of the next follow-up."""
        if not self._waiting:
            return False
        follow_up = self._waiting.pop(0)
        await _queue(self._engine, follow_up(self._engine.store, self._engine.run))
        return True


class LinkChecks(Plugin):
    """Asks whether the links that leave the crawl work, and the files that its pages load. No body is read."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._has_queued = False

    async def on_idle(self) -> bool:
        """Queue the checks, from what is stored."""
        if self._has_queued:
            return False
        self._has_queued = True
        await _queue(self._engine, self._checks())
        return True

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """End a check at its headers, since the status is all that it needs."""
        if exchange.lease.queue_type is QueueType.CHECK:
            exchange.end(Outcome(exchange.lease, State.DONE, page=exchange.record))

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Fail a check that got a 429 with no retry, so as not to press a site that is not ours."""
        record = exchange.record
        if exchange.lease.queue_type is QueueType.CHECK and record and record.status == 429:
            exchange.end(Outcome(exchange.lease, State.FAILED, error.reason, str(error), page=record))

    def _checks(self) -> Iterator[list[NewRequest]]:
        excluded = UrlFilter(exclude=self._engine.run.job.filters.exclude)
        seen: set[str] = set()
        for urls in self._urls():
            new = [url for url in urls if url not in seen and not is_too_long(url) and not excluded.objection(url)]
            if len(seen) > _MOST_REMEMBERED:
                seen.clear()
            seen.update(new)
            yield [NewRequest(Request(url, handler=CHECK_HANDLER, source=Source.LINK)) for url in new]

    def _urls(self) -> Iterator[list[str]]:
        store = self._engine.store
        run = self._engine.run
        # Row by row, since the store is written to in between.
        for row in map(store.pages.row, store.pages.rows_from(run.id, tuple(Source))):
            has_answered = row.state is State.DONE and row.page and row.page.status == 200
            if row.reason is Reason.OUT_OF_SCOPE and Check.EXTERNAL in run.settings.checks:
                yield [row.request.url]
            elif has_answered and Check.RESOURCES in run.settings.checks:
                page = stored_page(store, row.request.url, row.page)
                yield list(resources(page)) if page else []


async def _queue(engine: Engine, batches: Iterable[list[NewRequest]]) -> None:
    for batch in batches:
        if batch:
            engine.frontier.add(batch)
        engine.heartbeat()
        await asyncio.sleep(0)  # so that the worker can be stopped
