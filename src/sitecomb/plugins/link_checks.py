"""An audit's checks: whether the links that leave the crawl work, and the files that its pages load."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sitecomb.engine.bodies import read_body
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.links.bad_hrefs import host_fault
from sitecomb.formats.links.hrefs import resolve_hrefs
from sitecomb.formats.links.resources import addresses_in_css
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, PAGE_QUEUES, NewRequest, Policy, QueueType, Request, Source, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import CHECKS_OF_OTHER_SITES, Check
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import is_too_long
from sitecomb.plugins.follow_ups import queue_batches
from sitecomb.store.stored_pages import stored_page
from sitecomb.store.values import Row

_MOST_REMEMBERED = 100_000
_DEEPEST_IMPORT = 5  # stylesheets that import stylesheets


class LinkChecks(Plugin):
    """Requests each URL once, and reads no body but a stylesheet's.

    A page's resources are queued as it is crawled, while it is parsed anyway. The rest is queued from the store.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._checks = engine.run.settings.checks
        self._checks_resources = engine.run.settings.checks_resources
        self._excluded = UrlFilter(exclude=engine.run.job.filters.exclude)
        self._queued: set[str] = set()  # the store drops repeats anyway, so this only saves time
        self._pages_read: set[int] = set()  # the ids of the pages whose resources have been queued
        self._has_swept = False

    def admit(self, exchange: Exchange) -> None:
        """Leave other sites alone unless the user asked, also when a file of this site redirects to one."""
        is_check = exchange.lease.queue_type is QueueType.CHECK
        if is_check and CHECKS_OF_OTHER_SITES.isdisjoint(self._checks) and not self._is_own(exchange.request.url):
            exchange.skip(Reason.OUT_OF_SCOPE)

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """End a check at its headers, since the status is all that it needs."""
        record = exchange.record
        if exchange.lease.queue_type is not QueueType.CHECK or record is None:
            return
        if record.status == 200 and record.content_type == "text/css":
            exchange.end(await self._read_stylesheet(exchange, reply, record))
        else:
            exchange.end(Outcome(exchange.lease, State.DONE, page=record))

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Fail another site's check that got a 429 with no retry, so as not to press a site that is not ours."""
        record = exchange.record
        is_rationed = exchange.lease.queue_type is QueueType.CHECK and record and record.status == 429
        if is_rationed and not self._is_own(exchange.request.url):
            exchange.end(Outcome(exchange.lease, State.FAILED, error.reason, str(error), page=record))

    async def on_outcome(self, exchange: Exchange) -> None:
        """Queue the checks of what a page loads."""
        if not self._checks_resources:
            return
        outcome = exchange.outcome
        is_page = exchange.lease.queue_type in PAGE_QUEUES and outcome.state is State.DONE
        if is_page and outcome.page and outcome.page.status == 200 and (page := exchange.html_page()):
            outcome.new_requests += self._resource_checks(page.resources)

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Remember what need not be queued again."""
        if len(self._queued) > _MOST_REMEMBERED:
            self._queued.clear()
        for outcome in outcomes:
            self._pages_read.add(outcome.lease.id)
            self._queued.update(new.request.url for new in outcome.new_requests if new.queue_type is QueueType.CHECK)

    async def on_idle(self) -> bool:
        """Queue the links that leave the crawl, and the resources of pages that were stored before this process."""
        if self._has_swept:
            return False
        self._has_swept = True
        await queue_batches(self._engine, map(self._stored_checks, self._rows()))
        return True

    async def _read_stylesheet(self, exchange: Exchange, reply: Reply, record: PageRecord) -> Outcome:
        """Store the stylesheet with what it loads as its links, and queue the checks of those."""
        request = exchange.request
        response = await read_body(request, Policy(), reply, record)
        urls = list(dict.fromkeys(resolve_hrefs(addresses_in_css(response.text), request.url).values()))
        outcome = Outcome(exchange.lease, State.DONE, page=record, body=response.body, links=urls)
        if request.depth < _DEEPEST_IMPORT:
            for new in self._resource_checks(urls):
                outcome.new_requests.append(NewRequest(replace(new.request, depth=request.depth + 1)))
        return outcome

    def _rows(self) -> Iterator[Row]:
        """The pages that this process has not read. They come one by one, since the store is written to in between."""
        pages = self._engine.store.pages
        numbers = pages.rows_from(self._engine.run.id, tuple(Source))
        return (pages.row(number) for number in numbers if number not in self._pages_read)

    def _stored_checks(self, row: Row) -> list[NewRequest]:
        url = row.request.url
        if row.reason is Reason.OUT_OF_SCOPE:
            is_wanted = Check.EXTERNAL in self._checks or self._is_own(url)
            return self._new_checks([url]) if is_wanted and not host_fault(url) else []
        has_answered = row.state is State.DONE and row.page and row.page.status == 200
        page = stored_page(self._engine.store, url, row.page) if has_answered and self._checks_resources else None
        return self._resource_checks(page.resources) if page else []

    def _resource_checks(self, urls: Iterable[str]) -> list[NewRequest]:
        new = (url for url in urls if url not in self._queued)
        return self._new_checks(new if Check.RESOURCES in self._checks else filter(self._is_own, new))

    def _new_checks(self, urls: Iterable[str]) -> list[NewRequest]:
        wanted = (url for url in urls if not is_too_long(url) and not self._excluded.objection(url))
        return [NewRequest(Request(url, handler=CHECK_HANDLER, source=Source.LINK)) for url in wanted]

    def _is_own(self, url: str) -> bool:
        return self._engine.run.job.owns(url, self._engine.link_filter.scope())
