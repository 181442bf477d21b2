"""The steps of a page: call its handler, keep its facts, and judge its links."""

from collections.abc import Callable

from sitecomb.engine.answers import Answer
from sitecomb.engine.downloads import files_in
from sitecomb.engine.handlers import Handlers
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plan import Follow
from sitecomb.engine.revisits import Revisit, Revisits
from sitecomb.engine.sampling import DateTrust
from sitecomb.engine.shells import ShellWatch
from sitecomb.engine.traps import ChainWatch
from sitecomb.formats.directives import note_headers, note_markup, steers_robots
from sitecomb.formats.page import Page
from sitecomb.formats.robots import product_token
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lease, NewRequest, Request, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Run
from sitecomb.plugins.parallel_parsing import ParallelParser

_STAND_INS_IN_A_ROW = 20  # a site that is down is not asked for every page that it once had


class Pages:
    def __init__(self, run: Run, handlers: Handlers, gate: LinkFilter, trust: DateTrust, revisits: Revisits) -> None:
        self._job, self._handlers, self._gate, self._trust, self._revisits = run.job, handlers, gate, trust, revisits
        self._agent = product_token(run.settings.user_agent)
        self._obey = not run.job.ignore_robots
        self._chains, self._shells = ChainWatch(), ShellWatch()
        self._stand_ins = 0
        self.skimmer = ParallelParser()

    async def handle(self, lease: Lease, answer: Answer, revisit: Revisit | None) -> Outcome:
        request, record, outcome = lease.request, answer.record, Outcome(lease, State.DONE, page=answer.record)
        needs_body, outcome.notes = self._needs_body(request), answer.notes
        if revisit and record.reuse and not needs_body:
            page, follows = None, [Follow(revisit.links(), request.handler)]
        else:
            page, follows = await self._read(outcome, answer)
        has_files = self._job.download and record.status == 200 and outcome.state is State.DONE
        if has_files and (read := page or (revisit.page() if revisit and record.reuse else None)):
            follows.append(Follow(files_in(self._job, read), request.handler))
        if steers_robots(answer.response.headers):
            named = note_headers(record, answer.response, self._agent)
            follows += [] if needs_body else [Follow(named, request.handler)]
        if follows and self._handlers.policy(request.handler).takes(record.status):
            outcome.new_requests += self._leads(
                request, record, follows, revisit.page if revisit and not page else lambda: page
            )
        if record.status != 200:
            self._trust.judge(outcome, changed=True)
            return outcome
        self._stand_ins = 0
        if revisit and (not needs_body or self._trust.is_on):  # a handler's crawl has no other use for dates
            is_changed = revisit.date(record, page)
            self._trust.judge(outcome, is_changed or revisit.differs_in_facts(record))
        if page:
            self.skimmer.learn(page, request.handler)
        return outcome

    def stale_fallback(self, outcome: Outcome) -> Outcome:
        """A page that fails for the moment keeps its earlier links, so that what lies behind it is not lost."""
        request = outcome.lease.request
        revisit = self._revisits.of(outcome.lease, self._handlers.policy(request.handler))
        can_stand = revisit and revisit.earlier.is_latest and not self._needs_body(request)
        if revisit and can_stand and self._stand_ins < _STAND_INS_IN_A_ROW:
            follows = [Follow(revisit.links(), request.handler)]
            outcome.stale_fallback = revisit.earlier.id
            outcome.new_requests = self._leads(request, revisit.earlier.page, follows, revisit.page)
            self._stand_ins += bool(outcome.new_requests)
        return outcome

    async def _read(self, outcome: Outcome, answer: Answer) -> tuple[Page | None, list[Follow]]:
        """Call the handler, and keep what is new of the page. Returns it if it is HTML, and the links to follow."""
        response, record = answer.response, answer.record
        if response.body is None:
            return None, []
        page, body = answer.page or Page.of(response), response.body
        is_taken = self._handlers.policy(outcome.lease.request.handler).takes(record.status)
        if is_taken and response.is_html and not answer.page:
            await self.skimmer.skim(page, outcome.lease.request.handler)
        follows = await self._handlers.call(outcome, response, page) if is_taken else []
        if response.body is not body:  # the handler has let its tab settle again
            page, record.content = Page.of(response), None
        if response.is_html and not record.reuse:
            note_markup(record, page, self._agent)
        if response.is_html and record.status == 200 and not (record.rendered or self._job.render):
            outcome.notes += self._shells.notes_on(outcome.lease.request, page, response.body)
        if not record.content and (response.is_html or is_taken) and outcome.state is not State.DELAYED:
            outcome.body, outcome.links = response.body, page.known_urls if response.is_html and is_taken else []
        return page if response.is_html else None, follows

    def _leads(
        self, request: Request, record: PageRecord, follows: list[Follow], page: Callable[[], Page | None]
    ) -> list[NewRequest]:
        new_requests = [new for follow in follows for new in self._gate.links(request, follow)]
        self._gate.actions.screen(new_requests, request, page)
        onward = [new for new in new_requests if not new.reason]
        if self._obey and record.nofollow:
            for new in new_requests:
                if new.reason in (None, Reason.OUT_OF_SCOPE):  # or a wider scope would bring it back
                    new.reason, new.detail = Reason.NOFOLLOW, f"linked from {request.url}"
            return new_requests
        chain = self._chains.chain_after(request, page, bool(onward))
        for new in onward:
            if chain is None:
                new.reason, new.detail = Reason.NO_NEW_TEXT, f"linked from {request.url}"
            else:
                new.request.duplicate_streak = chain
        return new_requests

    def _needs_body(self, request: Request) -> bool:
        return not self._handlers.policy(request.handler).links_only
