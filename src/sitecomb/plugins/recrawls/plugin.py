"""The hooks of a run that has earlier ones to build on."""

import logging
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

from sitecomb.engine.exchange import Exchange, Follow
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.robots import product_token
from sitecomb.model.errors import RequestError
from sitecomb.model.request import PAGE_QUEUES, EarlierPage, State
from sitecomb.model.response import PageRecord, is_pdf
from sitecomb.model.run import Run
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.downloads import is_download
from sitecomb.plugins.recrawls.not_modified import NotModifiedCheck
from sitecomb.plugins.recrawls.revisits import Revisit
from sitecomb.plugins.recrawls.sitemap_dates import SitemapDates
from sitecomb.plugins.recrawls.verdicts import Verdicts
from sitecomb.store.profiles import StoredSite
from sitecomb.store.sql.project_state import LAST_RUN_OF_FORMAT_1
from sitecomb.store.stored_pages import DAMAGED

log = logging.getLogger("sitecomb")

_FALLBACKS_IN_A_ROW = 20  # a site that is down is not asked for every page that it once had


class Recrawls(Plugin):
    """Compares each page with its last answer, which may save a download, a parse, or a second copy in the store."""

    def __init__(self, engine: Engine, controls: ControlPages) -> None:
        self._engine = engine
        self._controls = controls
        self._store = engine.store
        self._run = engine.run
        self._agent = product_token(engine.run.settings.user_agent)
        self._dates = SitemapDates(engine)
        self._not_modified = NotModifiedCheck(engine)
        self._is_same_visitor = lru_cache(1024)(self._compare_visitors)
        self._revisits: WeakKeyDictionary[Exchange, Revisit] = WeakKeyDictionary()
        self._last_run_of_format_1 = engine.store.state.recall(LAST_RUN_OF_FORMAT_1, int) or 0
        self._fallbacks = 0
        self._selectors = ContentSelectors.of(engine.run.settings)
        self._done_when_settled = 0

    def on_start(self) -> None:
        """Take back the false dates of a run that was given up, before this run carries them on."""
        previous = self._store.runs.get(self._run.id - 1)
        if previous and not previous.finished_at and not self._engine.plan.joins:
            Verdicts(self._engine, previous).settle_abandoned()

    async def before_request(self, exchange: Exchange) -> None:
        """Answer from the store if the page's sitemap date has not moved, or else ask only for a changed page."""
        revisit = self._find(exchange)
        if revisit is None:
            return
        self._revisits[exchange] = revisit
        if revisit.is_reusable:
            exchange.earlier = revisit.earlier.page
            if self._dates.spares(exchange.lease, revisit.earlier):
                revisit.answer_unasked(exchange)
                return
        conditions = revisit.conditions()
        if conditions and self._not_modified.allows_conditions(exchange, revisit.earlier.page):
            revisit.is_conditional = True
            exchange.headers = exchange.request.headers | conditions
            exchange.wanted_statuses = (304,)

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Answer a 304 from the store."""
        if reply.status == 304 and (revisit := self._revisits.get(exchange)) and revisit.is_conditional:
            revisit.answer_not_modified(exchange, reply.headers)

    async def after_response(self, exchange: Exchange) -> None:
        """A body that is the same as before is not stored again."""
        if revisit := self._revisits.get(exchange):
            revisit.compare(exchange)

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """A handler that only follows links is not called for an unchanged page, whose links are stored."""
        revisit = self._revisits.get(exchange)
        is_reused = revisit and exchange.record and exchange.record.reuse
        if revisit and exchange.record and is_reused:
            revisit.update_directives(exchange.record, self._agent)
        if revisit and is_reused and exchange.policy.links_only:
            exchange.follows.append(Follow(revisit.links(), exchange.request.handler))
        else:
            await proceed(exchange)

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """A page that fails for the moment keeps its earlier links, so that what lies behind it is not lost."""
        revisit = self._revisits.get(exchange)
        is_passing = error.transient and exchange.outcome.state is State.FAILED
        if not (is_passing and revisit and revisit.earlier.is_latest and exchange.policy.links_only):
            return
        if self._fallbacks < _FALLBACKS_IN_A_ROW:
            exchange.outcome.stale_fallback = revisit.earlier.id
            exchange.response = None
            exchange.record = revisit.earlier.page
            exchange.load_stored_page = revisit.page
            exchange.follows = [Follow(revisit.links(), exchange.request.handler)]

    async def on_outcome(self, exchange: Exchange) -> None:
        """Carry the page's lastmod on, and see whether it bears the sitemap's date out."""
        revisit = self._revisits.pop(exchange, None)
        outcome = exchange.outcome
        record = outcome.page
        if outcome.stale_fallback and outcome.new_requests:
            self._fallbacks += 1
        if record is None or (exchange.has_ended and not record.location):
            return
        if record.status != 200:
            self._dates.judge(outcome, has_changed=True)
            return

        self._fallbacks = 0
        if not revisit:
            return
        has_changed = not record.reuse
        if exchange.policy.links_only or self._dates.is_on:  # a handler's crawl has no use for dates
            page = None if record.reuse else exchange.html_page()
            has_changed = revisit.carry_date(record, page, self._selectors)
            is_evidence = self._dates.is_sampled(outcome) or (not revisit.is_conditional and revisit.conditions())
            if has_changed and is_evidence and exchange.response:
                has_changed = revisit.has_own_change(exchange.response, self._site, self._selectors)
            has_changed = has_changed or (not record.reuse and revisit.differs_in_markup(record))
            self._dates.judge(outcome, has_changed)
        if not revisit.is_conditional and record.is_html:
            self._not_modified.judge(exchange, revisit.conditions(), has_changed)

    async def on_idle(self) -> bool:
        """Fetch the pages that false sitemap dates or false 304s have spared. Then judge those that seem changed."""
        if self._dates.requeue_spared() or self._not_modified.requeue_believed():
            return True

        done = self._store.runs.progress(self._run.id).done
        if done != self._done_when_settled:
            await Verdicts(self._engine, self._run).settle(self._controls)
            self._done_when_settled = done
        return False

    @cached_property
    def _site(self) -> StoredSite:
        return StoredSite(self._store, self._selectors)

    def _find(self, exchange: Exchange) -> Revisit | None:
        if exchange.lease.queue_type not in PAGE_QUEUES:
            return None
        earlier = self._store.pages.earlier(self._run.id, exchange.request)
        if earlier is None:
            return None
        url = exchange.request.url
        body = self._stored_body(url, earlier.page)
        is_comparable = body is not None and self._is_comparable(exchange, earlier)
        may_be_rendered = earlier.page.is_html and bool(self._run.job.render or exchange.policy.render)
        revisit = Revisit(self._store, exchange, earlier, is_comparable, may_be_rendered)
        revisit.note_stored_body(body or b"", is_of_format_1=earlier.run <= self._last_run_of_format_1)
        return revisit

    def _stored_body(self, url: str, record: PageRecord) -> bytes | None:
        """The stored body, or None if it cannot be read. A 304 would pass a damaged one on from run to run."""
        body = self._store.pages.body(record.content) if record.content else b""
        if body is None:
            log.warning("%s: %s, so it is fetched again.", url, DAMAGED)
        return body

    def _is_comparable(self, exchange: Exchange, earlier: EarlierPage) -> bool:
        """Whether the earlier answer is what this request would leave behind."""
        request = exchange.request
        job = self._run.job
        if request.method != "GET" or request.save_as or not self._is_same_visitor(earlier.run):
            return False
        if earlier.page.is_html:
            is_rendered = job.render is True or exchange.policy.render
            return job.render == "auto" or bool(earlier.page.rendered) == is_rendered
        if self._run.settings.pdf and is_pdf(request.url, earlier.page) and not earlier.page.has_text:
            return False
        return not is_download(job, request) or self._is_still_saved(earlier.page)

    def _is_still_saved(self, record: PageRecord) -> bool:
        folder = self._store.folder
        return bool(record.file and folder and (folder / "files" / record.file).exists())

    def _compare_visitors(self, number: int) -> bool:
        """Whether another run looked the same to the site, which may tell user agents or logins apart."""
        other = self._store.runs.get(number)
        return other is not None and not self._run.settings.refetch and _visitor(self._run) == _visitor(other)


def _visitor(run: Run) -> tuple[object, ...]:
    settings = run.settings
    return settings.user_agent, settings.header_names, settings.headers, settings.has_cookie_file, run.job.render
