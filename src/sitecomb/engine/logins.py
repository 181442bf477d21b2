"""Being logged in: cookies outlast a process, and a password that the site refuses fails its request."""

import logging

from sitecomb.engine.plan import Plan
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import field_names, is_login, is_login_url
from sitecomb.formats.page import Page
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.errors import RequestError
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request, Source
from sitecomb.model.response import TEMPORARY_REDIRECTS, Response
from sitecomb.model.run import Run
from sitecomb.model.urls import target_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_LOGS_IN = "logs in"  # remembered of a project whose handlers have ever sent a password
_FORM_AT = "login form at "  # and a URL less its query: the handler that sent a password from there
_MOST_FIELDS = 1_000


def logs_in(store: Store) -> bool:
    """Whether the project's handlers have ever sent a password."""
    return bool(store.state.recall(_LOGS_IN, bool))


class Logins:
    """How a crawl is logged in: by credentials that the user gave, or by a password that a handler has sent."""

    def __init__(self, plan: Plan, store: Store, run: Run) -> None:
        self._store = store
        self._run = run.id
        self._handlers = plan.handlers
        self._jars = plan.access.jars
        self._jars.restore(store.hosts.cookies(run.id))
        self._has_secrets = plan.has_secrets
        has_handlers = not any(handler.policy.links_only for handler in plan.handlers.values())
        self._sends_password = has_handlers and logs_in(store)
        self._fields_sent: set[str] = set()
        self._is_news = False
        self._is_private = False
        if plan.has_secrets:
            store.keep_private()

    @property
    def is_logged_in(self) -> bool:
        """Whether its requests may be made in somebody's name."""
        return self._sends_password or self._has_secrets or self._jars.has_login

    @property
    def relies_on_credentials(self) -> bool:
        """Whether it is logged in by what the user gave, and cannot log in again by itself."""
        return self.is_logged_in and not self._sends_password

    def note_form(self, page: Request, dispatched: list[Request]) -> None:
        """A home page with a form is not noted, since much else redirects there."""
        address = page.url.partition("?")[0]
        if any(map(is_login, dispatched)) and target_of(address) != "/":
            self._store.state.remember(_FORM_AT + address, page.handler)

    def check_redirect(self, onward: Request, status: int) -> None:
        """A handler that does not log in must not be given the login form in place of its page."""
        if not self._sends_password or status not in TEMPORARY_REDIRECTS:
            return
        address = onward.url.partition("?")[0]
        form_handler = self._store.state.recall(_FORM_AT + address, str)
        if form_handler not in self._handlers:
            return
        if onward.has_password:
            # A page such as /account may hold the form until the login has worked, so that is fetched and looked at.
            is_refused = is_login_url(address) and form_handler == onward.handler
        else:
            is_refused = onward.source is not Source.START and form_handler != onward.handler
        if is_refused:
            raise RequestError(f"it redirects to {address}: the login has failed or ended", Reason.LOGGED_OUT)

    def check_answer(self, request: Request, response: Response, policy: Policy) -> None:
        """Raise RequestError for the answer to a password that the site has refused."""
        if not is_login(request):
            return
        if response.status in (401, 403) and not policy.takes(response.status):
            raise RequestError(f"the login has failed: the server answered {response.status}", Reason.LOGGED_OUT)
        field = login_field(Page.of(response)) if response.is_html and response.status == 200 else None
        # Another field is a second step, such as a one-time code.
        if field is not None and (field in self._fields_sent or not self._fields_sent):
            raise RequestError("the login has failed: the answer asks for the password again", Reason.LOGGED_OUT)

    def sending(self, request: Request) -> None:
        """For each request with a body, as it goes out."""
        if not is_login(request):
            return
        if len(self._fields_sent) < _MOST_FIELDS:
            self._fields_sent.update(field_names(request.body or b""))
        if not self._sends_password:
            self._sends_password = True
            self._is_news = True
            self._store.state.remember(_LOGS_IN, True)

    def save(self) -> ClusterEvent | None:
        """Before a commit, so that no request is stored whose cookies are not."""
        for name in self._jars.take_cleared():
            log.warning("The site has cleared your cookie %s, so its login may be over: save your cookies again.", name)
        if not (self._jars.unsaved or self._is_news):
            return None

        if not self._is_private:
            self._store.keep_private()
            self._is_private = True
        news = ClusterEvent(cookies=list(self._jars.unsaved.values()), has_logged_in=self._is_news)
        self._store.hosts.keep_cookies(self._run, news.cookies)
        self._jars.unsaved = {}
        self._is_news = False
        return news

    def receive(self, news: ClusterEvent) -> None:
        """Take over what another worker has learnt."""
        self._jars.restore(news.cookies)
        self._sends_password |= news.has_logged_in
