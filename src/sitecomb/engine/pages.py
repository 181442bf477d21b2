"""The steps of a page: download it, call its handler, and judge its links."""

import time
from collections.abc import Callable
from functools import lru_cache, partial

from sitecomb.engine.answers import Answer
from sitecomb.engine.gate import Gate
from sitecomb.engine.handlers import Handlers
from sitecomb.engine.plan import Follow
from sitecomb.engine.revisits import Revisit, is_comparable
from sitecomb.engine.sampling import DateTrust
from sitecomb.engine.traps import ChainWatch
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.bounds import check_html
from sitecomb.formats.directives import robots_directives, steers_robots
from sitecomb.formats.link_header import read_link_headers
from sitecomb.formats.page import Page
from sitecomb.formats.references import resources
from sitecomb.formats.robots import product_token
from sitecomb.formats.scripts import is_shell
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.facts import PageFacts
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_LANES, Lead, Lease, Request, Source, State
from sitecomb.model.response import HTML_TYPES, Headers, Response
from sitecomb.model.run import Run
from sitecomb.model.urls import resolve
from sitecomb.store.protocol import Store

_TEXT_ENDINGS = ("json", "xml", "javascript", "yaml")


_SHELL_LOOKS = 50
_STAND_INS_IN_A_ROW = 20  # a site that is down is not asked for every page that it once had


def page_facts(status: int, headers: Headers, elapsed: float) -> PageFacts:
    media_type, charset = headers.content_type()
    facts = PageFacts(status, media_type, time.time(), elapsed, "", None, charset)
    facts.keep_headers(headers)
    return facts


class Pages:
    def __init__(self, store: Store, run: Run, handlers: Handlers, gate: Gate, trust: DateTrust) -> None:
        self._store, self._handlers, self._gate, self._trust = store, handlers, gate, trust
        self._run, self._job = run.id, run.job
        self._shell_looks = _SHELL_LOOKS
        self._agent = product_token(run.settings.user_agent)
        self._obey = not run.job.ignore_robots
        self._comparable = lru_cache(1024)(partial(is_comparable, store, run))
        self._chains = ChainWatch()
        self._stand_ins = 0

    def revisit(self, lease: Lease) -> Revisit | None:
        request = lease.request
        if self._run == 1 or lease.lane not in PAGE_LANES or not (earlier := self._store.earlier(self._run, request)):
            return None
        comparable = request.method == "GET" and not request.save_as and self._comparable(earlier.run)
        is_forced = self._job.render is True or self._handlers.policy(request.handler).render
        is_other_way = earlier.page.is_html and bool(earlier.page.rendered) != is_forced and self._job.render != "auto"
        is_missing = self.is_download(request) and not earlier.page.is_html and not self._has_file(earlier.page.file)
        revisit = Revisit(
            self._store,
            request.url,
            earlier,
            comparable and not (is_other_way or is_missing),
            self._needs_body(request),
        )
        revisit.can_confirm &= not (earlier.page.is_html and (is_forced or self._job.render))
        return revisit

    def is_download(self, request: Request) -> bool:
        patterns = self._job.download
        return bool(patterns) and any(not patterns.objection(url) for url in (*request.redirects[:1], request.url))

    async def download(self, request: Request, reply: Reply, facts: PageFacts) -> Response:
        response = Response(
            request.url, reply.status, reply.headers, None, facts.content_type, facts.charset, facts.fetched_at
        )
        if response.content_type and not self._wants_body(request, response.content_type):
            length = reply.headers.get("content-length", "")
            facts.size = int(length) if length.isdecimal() and len(length) < 19 else None
            return response
        chunks, size = [], 0
        async for chunk in reply.body:
            chunks.append(chunk)
            size += len(chunk)
            if response.content_type is None and chunk.strip():
                response.content_type = _sniff(chunk)
                if not self._wants_body(request, response.content_type):
                    return response
                if response.content_type not in HTML_TYPES:  # a stored body with no type is taken for HTML
                    facts.content_type = response.content_type
            if size > limits.PAGE_BYTES:
                raise RequestError(f"it is larger than {limits.PAGE_BYTES // limits.MIB} MiB", Reason.TOO_LARGE)
        response.body, facts.size = b"".join(chunks), size
        if response.is_html:
            check_html(response.body)
        return response

    async def handle(self, lease: Lease, answer: Answer, revisit: Revisit | None) -> Outcome:
        request, facts, outcome = lease.request, answer.facts, Outcome(lease, State.DONE, page=answer.facts)
        needs_body, outcome.notes = self._needs_body(request), answer.notes
        if revisit and facts.reuse and not needs_body:
            page, follows = None, [Follow(revisit.links(), request.handler)]
        else:
            page, follows = await self._read(outcome, answer)
        is_wary = self._job.download or self._gate.logins.avoids_logout
        if is_wary and facts.status == 200 and (read := page or (revisit.page() if revisit and facts.reuse else None)):
            self._gate.logins.read_labels(read)
            follows += self._files_in(read, request) if self._job.download and outcome.state is State.DONE else []
        if steers_robots(answer.response.headers):
            named = self._read_headers(answer.response, facts)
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
        return outcome

    def stand_in(self, outcome: Outcome) -> Outcome:
        """A page that fails for the moment keeps its earlier links, so that what lies behind it is not lost."""
        request, revisit = outcome.lease.request, self.revisit(outcome.lease)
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
        follows = await self._handlers.call(outcome, response, page) if is_taken else []
        if response.body is not body:  # the handler has let its tab settle again
            page, facts.content = Page.of(response), None
        if response.is_html and not facts.reuse:
            self._read_markup(page, facts)
        if response.is_html and is_taken:
            outcome.notes += self._shell_note(page, response.body, outcome.lease.request, facts)
        if not facts.content and (response.is_html or is_taken) and outcome.state is not State.DELAYED:
            outcome.body, outcome.links = response.body, page.known_urls if response.is_html and is_taken else []
        return page if response.is_html else None, follows

    def _files_in(self, page: Page, request: Request) -> list[Follow]:
        urls = [url for url in (*page.urls, *resources(page)) if not self._job.download.objection(url)]
        return [Follow(urls, request.handler)]

    def _has_file(self, name: str | None) -> bool:
        return bool(name and self._store.folder and (self._store.folder / "files" / name).exists())

    def _shell_note(self, page: Page, body: bytes, request: Request, facts: PageFacts) -> list[Note]:
        """Once a process, and only a few pages are looked at: the start pages, and those that link to nothing."""
        if not self._shell_looks or facts.rendered or self._job.render or facts.status != 200:
            return []
        if request.source is not Source.START and b"<a " in body:
            return []
        self._shell_looks = 0 if (is_empty := is_shell(page)) else self._shell_looks - 1
        message = "it is empty until its scripts have run: to run them, use --render or --render-auto (render=True)"
        return [Note(request.url, None, message, NoteKind.SHELL)] * is_empty

    def _read_markup(self, page: Page, facts: PageFacts) -> None:
        facts.title, facts.canonical, facts.refresh, facts.modified = (
            page.title,
            page.canonical,
            page.refresh,
            page.modified,
        )
        facts.add_alternates(page.alternates)
        directives = robots_directives(page.metas, (), self._agent)
        facts.noindex, facts.nofollow = "noindex" in directives, "nofollow" in directives

    def _read_headers(self, response: Response, facts: PageFacts) -> list[str]:
        """Add what they say to what the markup said. Returns the URLs that they name."""
        directives = robots_directives((), response.headers.get_all("x-robots-tag"), self._agent)
        facts.noindex |= "noindex" in directives
        facts.nofollow |= "nofollow" in directives
        canonical, alternates = read_link_headers(response.headers.get_all("link"), response.url)
        facts.canonical = facts.canonical or canonical
        facts.add_alternates(alternates)
        return [*filter(None, [canonical and resolve(canonical)]), *(alternate.url for alternate in alternates)]

    def _leads(
        self, request: Request, facts: PageFacts, follows: list[Follow], page: Callable[[], Page | None]
    ) -> list[Lead]:
        leads = [lead for follow in follows for lead in self._gate.links(request, follow)]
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

    def _wants_body(self, request: Request, media_type: str) -> bool:
        if media_type in HTML_TYPES:
            return True
        if not self._needs_body(request):
            return False
        if request.source in (Source.START, Source.PROGRAM, Source.DISPATCH):
            return True
        return media_type.startswith("text/") or (
            media_type.startswith("application/") and media_type.endswith(_TEXT_ENDINGS)
        )


def _sniff(start: bytes) -> str:
    """The type of a body that was sent with none."""
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "text/html"
    return "application/octet-stream" if b"\0" in start[:512] or start.startswith(b"%PDF") else "text/plain"
