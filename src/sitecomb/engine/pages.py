"""The steps of a page: call its handler, keep its facts, and judge its links."""

from collections.abc import Callable

from sitecomb.engine.answers import Answer
from sitecomb.engine.downloads import files_in
from sitecomb.engine.facts import note_headers, note_markup
from sitecomb.engine.gate import Gate
from sitecomb.engine.handlers import Handlers
from sitecomb.engine.plan import Follow
from sitecomb.engine.revisits import Revisit, Revisits
from sitecomb.engine.sampling import DateTrust
from sitecomb.engine.shells import ShellWatch
from sitecomb.engine.skimming.skimmer import Skimmer
from sitecomb.engine.traps import ChainWatch
from sitecomb.formats.directives import steers_robots
from sitecomb.formats.page import Page
from sitecomb.formats.robots import product_token
from sitecomb.model.facts import PageFacts
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lead, Lease, Request, State
from sitecomb.model.run import Run

_STAND_INS_IN_A_ROW = 20  # a site that is down is not asked for every page that it once had


class Pages:
    def __init__(self, run: Run, handlers: Handlers, gate: Gate, trust: DateTrust, revisits: Revisits) -> None:
        self._job, self._handlers, self._gate, self._trust, self._revisits = run.job, handlers, gate, trust, revisits
        self._agent = product_token(run.settings.user_agent)
        self._obey = not run.job.ignore_robots
        self._chains, self._shells = ChainWatch(), ShellWatch()
        self._stand_ins = 0
        self.skimmer = Skimmer()

    async def handle(self, lease: Lease, answer: Answer, revisit: Revisit | None) -> Outcome:
        request, facts, outcome = lease.request, answer.facts, Outcome(lease, State.DONE, page=answer.facts)
        needs_body, outcome.notes = self._needs_body(request), answer.notes
        if revisit and facts.reuse and not needs_body:
            page, follows = None, [Follow(revisit.links(), request.handler)]
        else:
            page, follows = await self._read(outcome, answer)
        has_files = self._job.download and facts.status == 200 and outcome.state is State.DONE
        if has_files and (read := page or (revisit.page() if revisit and facts.reuse else None)):
            follows.append(Follow(files_in(self._job, read), request.handler))
        if steers_robots(answer.response.headers):
            named = note_headers(facts, answer.response, self._agent)
            follows += [] if needs_body else [Follow(named, request.handler)]
        if follows and self._handlers.policy(request.handler).takes(facts.status):
            outcome.leads += self._leads(
                request, facts, follows, revisit.page if revisit and not page else lambda: page
            )
        if facts.status != 200:
            self._trust.judge(outcome, changed=True)
            return outcome
        self._stand_ins = 0
        if revisit and (not needs_body or self._trust.is_on):  # a handler's crawl has no other use for dates
            is_changed = revisit.date(facts, page)
            self._trust.judge(outcome, is_changed or revisit.differs_in_facts(facts))
        if page:
            self.skimmer.learn(page, request.handler)
        return outcome

    def stand_in(self, outcome: Outcome) -> Outcome:
        """A page that fails for the moment keeps its earlier links, so that what lies behind it is not lost."""
        request = outcome.lease.request
        revisit = self._revisits.of(outcome.lease, self._handlers.policy(request.handler))
        can_stand = revisit and revisit.earlier.is_latest and not self._needs_body(request)
        if revisit and can_stand and self._stand_ins < _STAND_INS_IN_A_ROW:
            follows = [Follow(revisit.links(), request.handler)]
            outcome.stand_in = revisit.earlier.id
            outcome.leads = self._leads(request, revisit.earlier.page, follows, revisit.page)
            self._stand_ins += bool(outcome.leads)
        return outcome

    async def _read(self, outcome: Outcome, answer: Answer) -> tuple[Page | None, list[Follow]]:
        """Call the handler, and keep what is new of the page. Returns it if it is HTML, and the links to follow."""
        response, facts = answer.response, answer.facts
        if response.body is None:
            return None, []
        page, body = answer.page or Page.of(response), response.body
        is_taken = self._handlers.policy(outcome.lease.request.handler).takes(facts.status)
        if is_taken and response.is_html and not answer.page:
            await self.skimmer.skim(page, outcome.lease.request.handler)
        follows = await self._handlers.call(outcome, response, page) if is_taken else []
        if response.body is not body:  # the handler has let its tab settle again
            page, facts.content = Page.of(response), None
        if response.is_html and not facts.reuse:
            note_markup(facts, page, self._agent)
        if response.is_html and facts.status == 200 and not (facts.rendered or self._job.render):
            outcome.notes += self._shells.notes_on(outcome.lease.request, page, response.body)
        if not facts.content and (response.is_html or is_taken) and outcome.state is not State.DELAYED:
            outcome.body, outcome.links = response.body, page.known_urls if response.is_html and is_taken else []
        return page if response.is_html else None, follows

    def _leads(
        self, request: Request, facts: PageFacts, follows: list[Follow], page: Callable[[], Page | None]
    ) -> list[Lead]:
        leads = [lead for follow in follows for lead in self._gate.links(request, follow)]
        self._gate.actions.screen(leads, request, page)
        onward = [lead for lead in leads if not lead.reason]
        if self._obey and facts.nofollow:
            for lead in leads:
                if lead.reason in (None, Reason.OUT_OF_SCOPE):  # or a wider scope would bring it back
                    lead.reason, lead.detail = Reason.NOFOLLOW, f"linked from {request.url}"
            return leads
        chain = self._chains.chain_after(request, page, bool(onward))
        for lead in onward:
            if chain is None:
                lead.reason, lead.detail = Reason.NO_NEW_TEXT, f"linked from {request.url}"
            else:
                lead.request.barren = chain
        return leads

    def _needs_body(self, request: Request) -> bool:
        return not self._handlers.policy(request.handler).links_only
