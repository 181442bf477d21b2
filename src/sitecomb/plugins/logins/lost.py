"""Noticing that the login which the user gave has ended, so that its form is never stored in place of the pages."""

import asyncio
import logging
from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.formats.login_pages import login_field, refresh_target
from sitecomb.formats.logins import is_login, is_login_url, login_place
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHOSEN_SOURCES, PAGE_QUEUES, Request, Source, State
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.urls import host_of, origin_of
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.logins.control_pages import asks_for_login
from sitecomb.plugins.logins.session import Session
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_page
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

_EVERY = 10  # after the first two, one doubt in so many is put to the control pages
_ENOUGH = 2  # pages that should have answered and did not. The one start page counts as that many
_MOST_TARGETS = 10_000


class LoginPageFound(Struct):
    """An event: requests that lead to this place have been turned away."""

    place: str


class LoginWatch(Plugin):
    """A page that is sent to a login form fails alone, unless pages that used to answer are sent there too.

    Then the login is lost: the host is left alone, and its requests wait for the run to be resumed.
    A program that can log in again by itself is not watched.
    """

    def __init__(self, engine: Engine, session: Session, controls: ControlPages) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._scope = engine.scope
        self._frontier = engine.frontier
        self._throttle = engine.throttle
        self._session = session
        self._controls = controls

        self._forms = set(map(login_place, _login_pages(engine.store, engine.run.id)))
        self._forms_swept: set[str] = set()
        self._redirects_to: Counter[str] = Counter()
        self._checking = asyncio.Lock()
        # By host.
        self._doubts: Counter[str] = Counter()
        self._unchecked: dict[str, str] = {}  # the latest doubtful URL since the control pages were asked
        self._missed: Counter[str] = Counter()
        self._lost: set[str] = set()
        engine.frontier.subscribe(LoginPageFound, lambda event: self._forms.add(event.place))

    @property
    def _is_on(self) -> bool:
        return self._session.is_logged_in and not self._session.can_log_in_again

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Have the page handled, unless it is a login page that has come in another's place, or leads on to one."""
        page = exchange.html_page() if self._is_on else None
        if page is None:
            await proceed(exchange)
        elif login_field(page) is None:
            if target := refresh_target(page):
                await self._judge_redirect(exchange, TEMPORARY_REDIRECTS[0], target, is_skipped=True)
            if not exchange.has_ended:
                await proceed(exchange)
        elif exchange.request.redirects and self._was_turned_away(exchange.request):
            await self._judge_form_reached(exchange, proceed)
        else:
            await proceed(exchange)
            await self._judge_form_in_place(exchange)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge a redirect."""
        outcome = exchange.outcome
        record = outcome.page
        is_redirect = outcome.new_requests and exchange.lease.queue_type in PAGE_QUEUES
        if self._is_on and is_redirect and record and record.location:
            is_skipped = outcome.new_requests[0].reason is not None
            await self._judge_redirect(exchange, record.status, record.location, is_skipped)

    async def on_idle(self) -> bool:
        """Pages that were sent to a login page before it was known as one are asked for again, and judged then."""
        if self._unchecked:
            for url in list(self._unchecked.values()):
                await self._check(url)
            return True
        if self._forms <= self._forms_swept or not self._is_on:
            return False
        self._forms_swept = set(self._forms)
        rows = [row.id for row in self._store.pages.rows(self._run, [State.DONE]) if self._leads_to_form(row)]
        return bool(rows and self._frontier.requeue(self._store.requeue.rows, rows))

    async def _judge_redirect(self, exchange: Exchange, status: int, target: str, is_skipped: bool) -> None:
        """Fail a request that is redirected to a login page, and check the login if the redirect is doubtful.

        `is_skipped` says that the crawl will not fetch the target, so the target is judged by its address.
        """
        url = exchange.request.url
        if not _may_be_turned_away(url, status, target):
            return
        if await self._is_form(url, target, is_skipped):
            self._missed[exchange.lease.host] += self._evidence_of_loss(exchange)
            detail = f"it redirects to the login page {target.partition('?')[0]}"
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.LOGGED_OUT, detail, page=exchange.record))
            await self._doubt(exchange, url)
        elif self._is_common_target(target) or is_login_url(target):
            await self._doubt(exchange, url)

    async def _judge_form_reached(self, exchange: Exchange, proceed: Stage) -> None:
        request = exchange.request
        first = request.redirects[0]
        if not exchange.policy.links_only and request.source in CHOSEN_SOURCES:
            await proceed(exchange)  # its program may have come here to log in
            if not self._is_on or any(map(is_login, exchange.effects.requests)):
                return
        if self._is_the_start(request):
            self._missed[host_of(first)] += _ENOUGH
        detail = f"it is the login page that {first} was sent to"
        notes = [self._note_form(request.url)]
        exchange.end(Outcome(exchange.lease, State.SKIPPED, Reason.LOGGED_OUT, detail, notes=notes))
        await self._doubt(exchange, first)

    async def _judge_form_in_place(self, exchange: Exchange) -> None:
        """A login page at its own URL is a page. But some sites show their form at whatever URL is asked for."""
        url = exchange.request.url
        exchange.outcome.notes.append(self._note_form(url))
        if is_login_url(url) or any(map(is_login, exchange.effects.requests)):
            return
        earlier = stored_page(self._store, url, exchange.earlier)
        if earlier and login_field(earlier) is None:
            self._missed[exchange.lease.host] += self._evidence_of_loss(exchange)
        await self._doubt(exchange, url)

    async def _is_form(self, url: str, target: str, is_skipped: bool) -> bool:
        if login_place(target) in self._forms:
            return True
        if not is_login_url(target):
            return False
        is_barred = origin_of(target) == origin_of(url) and not await self._controls.may_follow(url, target)
        return is_skipped or is_barred

    def _was_turned_away(self, request: Request) -> bool:
        previous = request.redirects[-1]
        rows = map(self._store.pages.row, self._store.pages.find(self._run, [previous]))
        status = next((row.page.status for row in rows if row.page), TEMPORARY_REDIRECTS[0])
        return _may_be_turned_away(previous, status, request.url)

    def _leads_to_form(self, row: Row) -> bool:
        if not row.page or row.request.method != "GET":
            return False
        target = row.page.location or row.page.refresh
        status = row.page.status if row.page.location else TEMPORARY_REDIRECTS[0]
        if not target or login_place(target) not in self._forms:
            return False
        return _may_be_turned_away(row.request.url, status, target)

    def _is_common_target(self, target: str) -> bool:
        if len(self._redirects_to) > _MOST_TARGETS:
            self._redirects_to.clear()
        place = login_place(target)
        self._redirects_to[place] += 1
        return self._redirects_to[place] > 1

    def _is_the_start(self, request: Request) -> bool:
        return request.source is Source.START and self._scope.has_one_start()

    def _evidence_of_loss(self, exchange: Exchange) -> int:
        """How much this page's failure to answer counts towards `_ENOUGH`."""
        request = exchange.request
        if self._is_the_start(request):
            return _ENOUGH
        is_among_first = request.source is Source.START and not self._controls.near(request.url)
        return int(is_among_first or self._answered_before(exchange))

    def _answered_before(self, exchange: Exchange) -> bool:
        """Whether the page answered in the last run. For a later hop, that is the page where the redirects began."""
        request = exchange.request
        if not request.redirects:
            return exchange.earlier is not None
        earlier = self._store.pages.earlier(self._run, replace(request, url=request.redirects[0]))
        return earlier is not None and earlier.is_latest

    async def _doubt(self, exchange: Exchange, url: str) -> None:
        """Find out whether the login is lost, and if so return the request to the queue."""
        host = host_of(url)
        self._doubts[host] += 1
        self._unchecked[host] = url
        if self._missed[host] >= _ENOUGH:
            self._declare_lost(host, url)
        elif self._doubts[host] <= 2 or self._doubts[host] % _EVERY == 0:
            await self._check(url)
        if host in self._lost:
            self._throttle.leave_alone(exchange.lease.host)  # which may be the host of a single sign-on
            exchange.put_back()

    async def _check(self, url: str) -> None:
        host = host_of(url)
        async with self._checking:
            if self._unchecked.pop(host, None) is None:  # another request has asked since this doubt arose
                return
            for control in self._controls.near(url):
                if self._throttle.pause_left(host):
                    return
                is_a_form_itself = login_place(control) in self._forms
                if not is_a_form_itself and await asks_for_login(self._controls, control, self._forms):
                    self._declare_lost(host, control)

    def _note_form(self, url: str) -> Note:
        place = login_place(url)
        if place not in self._forms:
            self._forms.add(place)
            self._frontier.publish(LoginPageFound(place))
        return Note(url, None, "it is a login page", NoteKind.LOGIN_PAGE)

    def _declare_lost(self, host: str, url: str) -> None:
        if host in self._lost:
            return
        self._lost.add(host)
        self._throttle.leave_alone(host)
        self._frontier.leave_unfinished()
        self._store.runs.keep_lost_logins(self._run, sorted({host, *self._store.runs.lost_logins(self._run)}))
        log.warning("%s now asks for a login, so %s is left alone.", url, host)


def recover_from_lost_login(store: Store, run: int) -> None:
    """Before a run goes on with a new login, queue again what the site may have answered while logged out."""
    if not store.runs.lost_logins(run):
        return
    forms = _login_pages(store, run)

    def is_doubtful(row: Row) -> bool:
        if not row.page or row.request.method != "GET":
            return False
        leads_on = row.page.location or row.page.refresh or row.reason is Reason.LOGGED_OUT
        return bool(leads_on) or row.request.url in forms

    doubtful = list(filter(is_doubtful, store.pages.rows(run, [State.DONE, State.FAILED])))
    urls = {row.request.url for row in doubtful}

    def is_later_hop(row: Row) -> bool:
        """Whether the row is a hop of a doubtful page's redirects. That page queues the hop again if need be."""
        chain = row.request.redirects
        return bool(chain) and chain[0] in urls and chain[0] != row.request.url

    waiting = store.pages.rows(run, [State.QUEUED, State.DELAYED, State.LEASED])
    hops = [row.id for rows in (doubtful, waiting) for row in rows if is_later_hop(row)]
    store.requeue.after_lost_login(run, [row.id for row in doubtful], hops)


def _login_pages(store: Store, run: int) -> set[str]:
    return {note.url for note in store.runs.notes(run) if note.kind is NoteKind.LOGIN_PAGE}


def _may_be_turned_away(url: str, status: int, target: str) -> bool:
    """Whether a redirect may be a demand to log in. A permanent move is not, and nor is a link to the login itself."""
    return (status in TEMPORARY_REDIRECTS or is_login_url(target)) and not is_login_url(url)
