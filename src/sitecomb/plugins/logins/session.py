"""The crawl's session: cookies outlast a process, and a password that the site refuses fails its request."""

import logging

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import field_names, is_erased, is_login, is_login_url
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request, Source, State
from sitecomb.model.response import TEMPORARY_REDIRECTS, SetCookie
from sitecomb.model.urls import target_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_LOGS_IN = "logs in"  # remembered of a project whose handlers have ever sent a password
_FORM_AT = "login form at "  # a key's prefix, before a URL. The value is the handler that logged in from there
_MOST_FIELDS = 1_000


def logs_in(store: Store) -> bool:
    """Whether the project's handlers have ever sent a password."""
    return bool(store.state.recall(_LOGS_IN, bool))


class SessionChanged(Struct):
    """An event: a worker has been given cookies, or has sent a password."""

    cookies: list[SetCookie]
    sends_password: bool


class Session(Plugin):
    """Stores the crawl's cookies before each commit, and knows whether the crawl is logged in."""

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._frontier = engine.frontier
        self._jars = engine.plan.access.jars
        self._is_private = False
        self._is_password_new = False
        self.sends_password = False
        self.has_hook_secret = False  # whether a `before_request` hook has added a secret header
        self.is_logged_in = False  # whether its requests may be made in somebody's name

        if engine.plan.has_secrets:
            self._store.keep_private()
            self.is_logged_in = True
        self._note_cookie_login()
        engine.frontier.subscribe(SessionChanged, self._apply)

    @property
    def can_log_in_again(self) -> bool:
        """Whether the program has its own way to renew its login."""
        return self.sends_password or self.has_hook_secret

    def note_password(self, is_new: bool) -> None:
        """Note that a handler of the project logs in. `is_new` says that the store does not know this yet."""
        if is_new and not self.sends_password:
            self._is_password_new = True
            self._store.state.remember(_LOGS_IN, True)
        self.sends_password = True
        self.is_logged_in = True

    def before_commit(self) -> None:
        """Store and publish new cookies, so that no request is stored before the cookies that it relies on."""
        if not (self._jars.unsaved or self._is_password_new):
            return
        self._note_cookie_login()
        for name in self._jars.take_cleared():
            log.warning("The site has cleared your cookie %s, so its login may be over: save your cookies again.", name)
        if not self._is_private:
            self._store.keep_private()
            self._is_private = True

        cookies = list(self._jars.unsaved.values())
        self._store.hosts.keep_cookies(self._run, cookies)
        self._frontier.publish(SessionChanged(cookies, self._is_password_new))
        self._jars.unsaved.clear()
        self._is_password_new = False

    def _apply(self, event: SessionChanged) -> None:
        self._jars.restore(event.cookies)
        self._note_cookie_login()
        if event.sends_password:
            self.note_password(is_new=False)

    def _note_cookie_login(self) -> None:
        """Note a login by the user's cookie file. A spider takes those cookies only once it has named their site."""
        self.is_logged_in |= self._jars.has_login


class SessionProxies(Plugin):
    """Deals the crawl's proxies out to named sessions in turn. The store keeps the order for workers and later runs."""

    def __init__(self, engine: Engine) -> None:
        self._state = engine.store.state
        self._proxies = engine.plan.access.proxies

    def admit(self, exchange: Exchange) -> None:
        """Give a session its proxy before its first request."""
        session = exchange.request.session
        if session and not self._proxies.has_pinned(session):
            self._proxies.pin(session, self._state.session_number(session))


class FormLogins(Plugin):
    """Watches the passwords that a program's handlers send."""

    def __init__(self, engine: Engine, session: Session) -> None:
        self._state = engine.store.state
        self._handlers = engine.plan.handlers
        self._session = session
        self._fields_sent: set[str] = set()
        if logs_in(engine.store):
            session.note_password(is_new=False)

    def admit(self, exchange: Exchange) -> None:
        """Fail a request whose password has been erased, so that it is not sent without its body."""
        if is_erased(exchange.request):
            detail = "its password was erased when it ended, so only its program can send it again"
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.LOGGED_OUT, detail, tried=False))

    def on_send(self, request: Request) -> None:
        """From the first password on, the crawl is logged in."""
        if is_login(request):
            self._session.note_password(is_new=True)
            if len(self._fields_sent) < _MOST_FIELDS:
                self._fields_sent.update(field_names(request.body or b""))

    async def after_response(self, exchange: Exchange) -> None:
        """Fail a password that the site has refused."""
        response = exchange.response
        if not (response and is_login(exchange.request)):
            return
        if response.status in (401, 403) and not exchange.policy.takes(response.status):
            raise RequestError(f"the login has failed: the server answered {response.status}", Reason.LOGGED_OUT)
        page = exchange.html_page() if response.status == 200 else None
        field = login_field(page) if page else None
        # Another field is a second step, such as a one-time code.
        if field is not None and (field in self._fields_sent or not self._fields_sent):
            raise RequestError("the login has failed: the answer asks for the password again", Reason.LOGGED_OUT)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Remember where the login form is, and fail the requests that are sent back to it."""
        outcome = exchange.outcome
        record = outcome.page
        if not (record and outcome.new_requests):
            return
        if not record.location:
            self._note_form(exchange)
        elif record.status in TEMPORARY_REDIRECTS and self._is_sent_back(outcome.new_requests[0].request):
            detail = f"it redirects to {record.location.partition('?')[0]}: the login has failed or ended"
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.LOGGED_OUT, detail, page=record))

    def _note_form(self, exchange: Exchange) -> None:
        """Remember a page from which a password was sent, unless it is the home page, where much else redirects."""
        address = exchange.request.url.partition("?")[0]
        if any(map(is_login, exchange.effects.requests)) and target_of(address) != "/":
            self._state.remember(_FORM_AT + address, exchange.request.handler)

    def _is_sent_back(self, onward: Request) -> bool:
        """Whether a redirect leads back to the login form, which must not reach a handler in place of its page."""
        if not self._session.sends_password:
            return False
        address = onward.url.partition("?")[0]
        form_handler = self._state.recall(_FORM_AT + address, str)
        if form_handler not in self._handlers:
            return False
        if onward.has_password:
            # A page such as /account may hold the form until the login has worked, so that is fetched and looked at.
            return is_login_url(address) and form_handler == onward.handler
        return onward.source is not Source.START and form_handler != onward.handler
