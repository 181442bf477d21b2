"""Weighing whether doubtful answers are a wall's, by what control pages answered before and answer now."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.retries import HostNotReadyError, challenge_error, is_hosts_fault
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.page import Page
from sitecomb.formats.scripts import needs_scripts
from sitecomb.formats.walls import Glance, Look, calls_itself_a_wall, challenge_header
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Policy, Request
from sitecomb.model.response import Response
from sitecomb.model.urls import host_of, origin_of
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.logins.session import Session
from sitecomb.store.stored_pages import stored_page, stored_response
from sitecomb.store.values import Row

_WITNESSES = 2  # control pages that must have changed, since one may be a link that works only once
_FEWEST_WORDS = 3  # a wall has something to say, or a script to run
_CANDIDATES = 4  # in case some of them fail


class Verdict(Enum):
    """What a check has found."""

    WALL = auto()
    CONTROL_DIFFERS = auto()
    HARMLESS = auto()  # that was plain without a request
    NO_CONTROL = auto()
    SELF_DECLARED = auto()  # there is no control page, and the answer says that it is a wall's
    UNKNOWN = auto()  # no control page could be fetched


@dataclass
class Suspect:
    """An answer that may be a wall's. One that `is_odd` needs no others like it to raise a doubt."""

    response: Response
    policy: Policy
    glance: Glance
    challenge: str | None
    is_odd: bool

    @property
    def url(self) -> str:
        """The URL that gave it."""
        return self.response.url

    @cached_property
    def look(self) -> Look | None:
        """What a visitor sees of it."""
        return Look.of(self.response)

    def describe(self, verdict: Verdict) -> str:
        """What a wall with this answer does, in words."""
        if self.challenge:
            return str(challenge_error(self.challenge))
        if self.glance.is_refusal:
            return f"it answers {self.response.status}, also for pages that it gave before"
        if self.glance.detour:
            return f"it redirects to {self.glance.detour}, also from pages that it gave before"
        title = f" ({self.look.title[:80]!r})" if self.look and self.look.title else ""
        if verdict is Verdict.SELF_DECLARED:
            return f"it gives only a firewall's page{title}"
        return f"it answers with one page{title}, also in place of pages that it gave before"


class Evidence:
    """Asks control pages, as seldom as it can."""

    def __init__(self, engine: Engine, controls: ControlPages, session: Session) -> None:
        self._store = engine.store
        self._refetches = engine.run.settings.refetch
        self._trusts_last_run = engine.run.id > 1 and not self._refetches
        self._controls = controls
        self._session = session
        self._usual_looks: dict[str, Look] = {}  # of the hosts whose pages all look the same

    def has_turned(self, exchange: Exchange, glance: Glance) -> bool:
        """Whether a page that was good in the last run is turned away now, or has lost its title and all its links."""
        before = exchange.earlier
        if before is None or not glance.is_page:
            return before is not None
        if before.size == glance.size or (before.title or "").encode() == glance.title.strip() != b"":
            return False

        url = exchange.request.url
        old = stored_page(self._store, url, before)
        new = exchange.page
        if not (old and new):
            return False
        old_links = set(old.urls) - {url, f"{origin_of(url)}/"}
        return bool(old_links) and old_links.isdisjoint(new.urls)

    async def judge(self, suspects: list[Suspect], first_request: int) -> Verdict:
        """Judge the last of a streak's latest answers. The streak's first answer is only in the store."""
        *earlier, suspect = suspects
        previous = earlier[-1].look if earlier else self._look_of(self._store.pages.row(first_request))
        if self._is_harmless(suspect, previous):
            return Verdict.HARMLESS
        controls = self._controls_for(suspect)
        if not controls and self._declares_itself(suspect):
            return Verdict.SELF_DECLARED
        if not controls:
            if suspect.look and suspect.glance.is_page:
                self._usual_looks[host_of(suspect.url)] = suspect.look
            return Verdict.NO_CONTROL

        witnesses = 0
        for row in controls:
            has_changed = await self._answers_like(row.request, suspect)
            if has_changed is False:
                return Verdict.CONTROL_DIFFERS
            witnesses += bool(has_changed)
            if witnesses == _WITNESSES:
                break
        return Verdict.WALL if witnesses else Verdict.UNKNOWN

    def _is_harmless(self, suspect: Suspect, previous: Look | None) -> bool:
        look = suspect.look
        if not (look and suspect.glance.is_page):
            return False
        says_nothing = len(look.words) < _FEWEST_WORDS and not suspect.glance.sounds_like_wall
        is_blank = says_nothing and b"<script" not in (suspect.response.body or b"")
        if is_blank or look.is_like(self._usual_looks.get(host_of(suspect.url))):
            return True
        if self._session.is_logged_in and login_field(Page.of(suspect.response)) is not None:
            return True  # a login that has ended has its own watch
        return not (suspect.is_odd or previous is None or look.is_like(previous))

    def _declares_itself(self, suspect: Suspect) -> bool:
        """A challenge header does. So do a notice's words, unless the user or an earlier run has accepted the site."""
        if suspect.challenge:
            return True
        if not suspect.glance.sounds_like_wall or self._refetches or self._controls.of_last_run(suspect.url):
            return False
        return calls_itself_a_wall(suspect.response)

    def _controls_for(self, suspect: Suspect) -> list[Row]:
        """Pages that have answered unlike the suspect: in this run, or failing that in the last."""
        rows = self._controls.of_this_run(suspect.url)
        controls = self._unlike(suspect, rows)
        if not controls and self._trusts_last_run:
            rows = self._controls.of_last_run(suspect.url)
            controls = self._unlike(suspect, rows)
        may_be_shell = suspect.glance.is_page and not suspect.glance.sounds_like_wall
        return [] if controls and may_be_shell and self._were_shells(rows, suspect) else controls

    def _unlike(self, suspect: Suspect, rows: list[Row]) -> list[Row]:
        unlike = []
        for row in rows:
            is_akin = suspect.look and suspect.glance.is_page and suspect.look.is_akin_to(self._look_of(row))
            if row.request.url != suspect.url and not is_akin:
                unlike.append(row)
            if len(unlike) == _CANDIDATES:
                break
        return unlike

    def _were_shells(self, rows: list[Row], suspect: Suspect) -> bool:
        """Whether the site is an app, which gave one shell for every URL before, and may have a new shell now."""
        if any(row.page and row.page.rendered for row in rows):  # their shells were not stored
            return needs_scripts(Page.of(suspect.response))
        looks = (look for look in map(self._look_of, rows) if look and not look.is_like(suspect.look))
        first = next(looks, None)
        others = list(looks)
        return bool(first and others and all(map(first.is_like, others)))

    def _look_of(self, row: Row) -> Look | None:
        page = row.page
        return Look.of(stored_response(self._store, row.request.url, page)) if page else None

    async def _answers_like(self, page: Request, suspect: Suspect) -> bool | None:
        """Whether a control page now answers as the suspect did. None if it gives no answer to go by."""
        try:
            if not await self._controls.is_allowed(page.url, suspect.policy):
                return None
            answer = await self._controls.ask(page, suspect.policy)
            response = answer.response
            if challenge_header(response.headers):
                return True
            if is_hosts_fault(response.status):
                return None
            is_alike = suspect.look is not None and suspect.look.is_like(Look.of(response))
            return is_alike and not await self._leads_back(page, answer.target, suspect.policy)
        except (RequestError, HostNotReadyError):
            return None

    async def _leads_back(self, start: Request, target: str | None, policy: Policy) -> bool:
        """Whether redirects return to where they began, as those of a cookie check do."""
        for _ in range(limits.REDIRECT_HOPS):
            if not target or not await self._controls.may_follow(start.url, target):
                return False
            if target.partition("?")[0] == start.url.partition("?")[0]:
                return True
            target = (await self._controls.ask(Request(target, session=start.session), policy)).target
        return False
