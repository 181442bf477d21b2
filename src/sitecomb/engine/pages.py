"""The steps of a page: download it, call its handler, and judge its links."""

import time
import traceback

import msgspec

from sitecomb.engine.gate import Gate
from sitecomb.engine.plan import Effects, Handler
from sitecomb.engine.traps import ChainWatch
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.directives import robots_directives
from sitecomb.formats.page import Page
from sitecomb.formats.robots import product_token
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome, PageFacts
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lead, Lease, Request, Source, State
from sitecomb.model.response import HTML_TYPES, Headers, Response
from sitecomb.model.run import Run

_TEXT_ENDINGS = ("json", "xml", "javascript", "yaml")


def page_facts(status: int, headers: Headers, elapsed: float) -> PageFacts:
    media_type, charset = headers.content_type()
    kept = [pair for pair in headers.pairs if pair[0] != "set-cookie"]  # a session is a credential
    return PageFacts(status, media_type, time.time(), elapsed, msgspec.json.encode(kept).decode(), None, charset)


class Pages:
    def __init__(self, run: Run, handlers: dict[str, Handler], gate: Gate) -> None:
        self._handlers, self._gate = handlers, gate
        self._agent = product_token(run.settings.user_agent)
        self._obey = not run.job.ignore_robots
        self._chains = ChainWatch()

    async def download(self, request: Request, reply: Reply, facts: PageFacts) -> Response:
        response = Response(request.url, reply.status, reply.headers, None, facts.content_type, facts.charset)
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
            if size > limits.PAGE_BYTES:
                raise RequestError(f"it is larger than {limits.PAGE_BYTES // limits.MIB} MiB", Reason.TOO_LARGE)
        response.body, facts.size = b"".join(chunks), size
        return response

    async def handle(self, lease: Lease, response: Response, facts: PageFacts) -> Outcome:
        request, outcome = lease.request, Outcome(lease, State.DONE, page=facts)
        if response.body is None:
            return outcome
        page = Page(response.body, request.url, response.charset, response.content_type)
        effects = Effects()
        if response.status == 200:
            try:
                effects = await self._handlers[request.handler].function(request, response, page)
            except Exception as error:
                outcome.state, outcome.reason, outcome.detail = State.FAILED, Reason.HANDLER, explain(error)
        outcome.items = effects.items
        if response.is_html:
            directives = robots_directives(page.metas, response.headers.get_all("x-robots-tag"), self._agent)
            facts.title, facts.canonical, facts.noindex = page.title, page.canonical, "noindex" in directives
            outcome.body = response.body
            if response.status == 200:
                outcome.links = page.urls
                outcome.leads = self._leads(request, page, effects, self._obey and "nofollow" in directives)
        return outcome

    def _leads(self, request: Request, page: Page, effects: Effects, nofollow: bool) -> list[Lead]:
        leads = [lead for follow in effects.follows for lead in self._gate.links(request, follow)]
        onward = [lead for lead in leads if not lead.reason]
        if nofollow:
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

    def _wants_body(self, request: Request, media_type: str) -> bool:
        if media_type in HTML_TYPES:
            return True
        if self._handlers[request.handler].policy.html_only:
            return False
        if request.source in (Source.START, Source.PROGRAM):
            return True
        return media_type.startswith("text/") or (
            media_type.startswith("application/") and media_type.endswith(_TEXT_ENDINGS)
        )


def explain(error: BaseException) -> str:
    """One line that names the error, then its traceback."""
    said = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
    return f"{said}\n{''.join(traceback.format_exception(error))}".encode(errors="replace").decode()


def _sniff(start: bytes) -> str:
    """The type of a body that was sent with none."""
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "text/html"
    return "application/octet-stream" if b"\0" in start[:512] or start.startswith(b"%PDF") else "text/plain"
