"""Noticing that the login which the user gave has ended, so that its form is never stored in place of the pages."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable

from sitecomb.engine.answers import Answer
from sitecomb.engine.control_pages import ControlPages
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.logins import Logins
from sitecomb.engine.revisits import Revisit
from sitecomb.engine.throttle import Throttle
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import is_login, is_login_url, login_place
from sitecomb.formats.page import Page
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lease, Request, Source, State
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.run import Run
from sitecomb.model.urls import host_of, origin_of
from sitecomb.store.store import Store
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

_FOR_GOOD = 24 * 3600.0
_EVERY = 10  # after the first two, one doubt in so many is put to the control pages
_ENOUGH = 2  # pages that should have answered and did not. The one start page counts as that many
_MOST_ADDRESSES = 10_000


class LoginWatch:
    """A page that is sent to a login form fails alone, unless pages that used to answer are sent there too.

    Then the login is lost: the host is left alone, and its requests wait for the run to be resumed.
    """

    def __init__(
        self,
        store: Store,
        run: Run,
        logins: Logins,
        controls: ControlPages,
        gate: LinkFilter,
        frontier: Frontier,
        throttle: Throttle,
    ) -> None:
        self._store = store
        self._run = run.id
        self._logins = logins
        self._controls = controls
        self._gate = gate
        self._frontier = frontier
        self._throttle = throttle
        self._forms = {login_place(note.url) for note in store.runs.notes(run.id) if note.kind is NoteKind.LOGIN_PAGE}
        self._forms_swept: set[str] = set()
        self._redirects_to: Counter[str] = Counter()
        self._doubts: Counter[str] = Counter()  # by host
        self._unchecked: dict[str, str] = {}  # by host, the latest doubtful URL since its control pages were asked
        self._missed: Counter[str] = Counter()  # by host
        self._checking = asyncio.Lock()
        self.lost: set[str] = set()  # hosts

    async def judge_redirect(self, outcome: Outcome, revisit: Revisit | None) -> Outcome:
        """The outcome that a redirect is to have."""
        lease, record = outcome.lease, outcome.page
        if not (self._logins.relies_on_credentials and record and record.location and outcome.new_requests):
            return outcome
        url, target = lease.request.url, record.location
        if not _may_be_turned_away(url, record.status, target):
            return outcome

        if await self._is_form(url, target, is_skipped=outcome.new_requests[0].reason is not None):
            self._missed[lease.host] += self._expectation(lease.request, revisit)
            detail = f"it redirects to the login page {target.partition('?')[0]}"
            outcome = Outcome(lease, State.FAILED, Reason.LOGGED_OUT, detail, page=record)
        elif not (self._is_common_target(target) or is_login_url(target)):
            return outcome
        return await self._unless_lost(outcome, url)

    async def judge_page(
        self,
        lease: Lease,
        answer: Answer,
        revisit: Revisit | None,
        policy: Policy,
        handle: Callable[[], Awaitable[Outcome]],
    ) -> Outcome:
        """Have the page handled, unless it is a login page that has come in another's place."""
        request = lease.request
        if not (self._logins.relies_on_credentials and _is_login_page(answer, revisit)) or is_login(request):
            return await handle()
        if not request.redirects or not self._was_turned_away(request):
            return await self._judge_in_place(await handle(), revisit)

        if not policy.links_only and request.source in (Source.START, Source.PROGRAM, Source.DISPATCH):
            outcome = await handle()  # its program may have come here to log in
            if not self._logins.relies_on_credentials or any(is_login(new.request) for new in outcome.new_requests):
                return outcome
        if request.source is Source.START and self._gate.has_one_start():
            self._missed[host_of(request.redirects[0])] += _ENOUGH
        detail = f"it is the login page that {request.redirects[0]} was sent to"
        outcome = Outcome(lease, State.SKIPPED, Reason.LOGGED_OUT, detail, notes=[self._note_form(request.url)])
        return await self._unless_lost(outcome, request.redirects[0])

    async def finish(self) -> bool:
        """When all else is done. Returns whether it has queued anything.

        Pages that were sent to a login page before it was known as one are asked for again, and judged then.
        """
        for url in list(self._unchecked.values()):
            await self._check(url)
        if self.lost or self._forms <= self._forms_swept or not self._logins.relies_on_credentials:
            return False
        self._forms_swept = set(self._forms)
        rows = [row.id for row in self._store.pages.rows(self._run, [State.DONE]) if self._leads_to_form(row)]
        return bool(rows and self._frontier.requeue(self._store.requeue.rows, rows))

    def receive(self, news: ClusterEvent) -> None:
        """Take over what another worker has learnt."""
        self._forms.update(news.login_places)

    async def _judge_in_place(self, outcome: Outcome, revisit: Revisit | None) -> Outcome:
        """A login page at its own URL is a page. But some sites show their form at whatever URL is asked for."""
        request = outcome.lease.request
        outcome.notes.append(self._note_form(request.url))
        if is_login_url(request.url):
            return outcome
        earlier = revisit.page() if revisit and revisit.can_stand else None
        if earlier and login_field(earlier) is None and request.source is Source.START and self._gate.has_one_start():
            self._missed[outcome.lease.host] += _ENOUGH
        return await self._unless_lost(outcome, request.url)

    async def _is_form(self, url: str, target: str, is_skipped: bool) -> bool:
        """Where the crawl may not go and look, the address must tell."""
        if login_place(target) in self._forms:
            return True
        if not is_login_url(target):
            return False
        is_barred = origin_of(target) == origin_of(url) and not await self._controls.may_follow(url, target)
        return is_skipped or is_barred

    def _was_turned_away(self, request: Request) -> bool:
        rows = map(self._store.pages.row, self._store.pages.find(self._run, request.redirects[-1:]))
        statuses = [row.page.status for row in rows if row.page] or [TEMPORARY_REDIRECTS[0]]
        return _may_be_turned_away(request.redirects[-1], statuses[0], request.url)

    def _leads_to_form(self, row: Row) -> bool:
        if not (row.page and row.page.location and row.request.method == "GET"):
            return False
        target = row.page.location
        return login_place(target) in self._forms and _may_be_turned_away(row.request.url, row.page.status, target)

    def _is_common_target(self, target: str) -> bool:
        if len(self._redirects_to) > _MOST_ADDRESSES:
            self._redirects_to.clear()
        place = login_place(target)
        self._redirects_to[place] += 1
        return self._redirects_to[place] > 1

    def _expectation(self, request: Request, revisit: Revisit | None) -> int:
        """How much it says that this page does not answer."""
        if request.source is Source.START and self._gate.has_one_start():
            return _ENOUGH
        has_answered_before = bool(revisit and revisit.can_stand)
        is_first = request.source is Source.START and not self._controls.near(request.url)
        return int(has_answered_before or is_first)

    async def _unless_lost(self, outcome: Outcome, url: str) -> Outcome:
        host = host_of(url)
        self._doubts[host] += 1
        self._unchecked[host] = url
        if self._missed[host] >= _ENOUGH:
            self._lose(host, url)
        elif self._doubts[host] <= 2 or self._doubts[host] % _EVERY == 0:
            await self._check(url)
        if host not in self.lost:
            return outcome
        self._throttle.pause(outcome.lease.host, _FOR_GOOD)  # which may be the host of a single sign-on
        return Outcome(outcome.lease, State.QUEUED, tried=False)

    async def _check(self, url: str) -> None:
        host = host_of(url)
        async with self._checking:
            if host not in self._unchecked:  # another request has asked since this doubt arose
                return
            del self._unchecked[host]
            for control in self._controls.near(url):
                if self._throttle.pause_left(host):
                    return
                is_a_form_itself = login_place(control) in self._forms
                if not is_a_form_itself and await self._controls.asks_for_login(control, self._forms):
                    self._lose(host, control)

    def _note_form(self, url: str) -> Note:
        if (place := login_place(url)) not in self._forms:
            self._forms.add(place)
            self._frontier.publish(ClusterEvent(login_places=[place]))
        return Note(url, None, "it is a login page", NoteKind.LOGIN_PAGE)

    def _lose(self, host: str, url: str) -> None:
        if host not in self.lost:
            self.lost.add(host)
            self._throttle.pause(host, _FOR_GOOD)
            self._store.runs.keep_lost_logins(self._run, sorted({host, *self._store.runs.lost_logins(self._run)}))
            log.warning("%s now asks for a login, so %s is left alone.", url, host)


def recover_from_lost_login(store: Store, run: int) -> None:
    """Before a run goes on with a new login: take back what the site may have answered to nobody."""
    if not store.runs.lost_logins(run):
        return
    forms = {note.url for note in store.runs.notes(run) if note.kind is NoteKind.LOGIN_PAGE}
    doubtful = [
        row
        for row in store.pages.rows(run, [State.DONE, State.FAILED])
        if row.page and row.request.method == "GET" and (row.page.location or row.request.url in forms)
    ]
    urls = {row.request.url for row in doubtful}

    def is_later_hop(row: Row) -> bool:
        """Its first page is asked for again, and queues it again if it still leads there."""
        chain = row.request.redirects
        return bool(chain) and chain[0] in urls and chain[0] != row.request.url

    waiting = store.pages.rows(run, [State.QUEUED, State.DELAYED, State.LEASED])
    hops = [row.id for rows in (doubtful, waiting) for row in rows if is_later_hop(row)]
    store.requeue.after_lost_login(run, [row.id for row in doubtful], hops)


def _may_be_turned_away(url: str, status: int, target: str) -> bool:
    """A page that has moved for good has not been, and nor has a link to the login itself."""
    return (status in TEMPORARY_REDIRECTS or is_login_url(target)) and not is_login_url(url)


def _is_login_page(answer: Answer, revisit: Revisit | None) -> bool:
    page: Page | None
    if answer.response.is_html:
        page = answer.page or Page.of(answer.response)
    else:
        page = revisit.page() if revisit and answer.record.reuse else None
    return page is not None and login_field(page) is not None
