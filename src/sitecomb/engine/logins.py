"""Staying logged in: cookies outlast a process, log-out links are not followed, and a lost login is noticed."""

from sitecomb.engine.plan import Plan
from sitecomb.formats.page import Page
from sitecomb.formats.references import labelled_links
from sitecomb.model.errors import RequestError
from sitecomb.model.logins import is_login, is_logout_label, is_logout_url, may_name_logout
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request, Source
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.run import Run
from sitecomb.model.team import News
from sitecomb.model.urls import target_of
from sitecomb.store.store import Store

_LOGS_IN = "logs in"  # remembered of a project whose handlers have ever sent a password
_FORM_AT = "login form at "  # and a URL less its query: the handler that sent a password from there


def logs_in(store: Store) -> bool:
    return bool(store.ledger.recall(_LOGS_IN, bool))


class Logins:
    def __init__(self, plan: Plan, store: Store, run: Run) -> None:
        self._store, self._run, self._jars = store, run.id, plan.access.jars
        self._handlers = plan.handlers
        self._jars.restore(store.hosts.cookies(run.id))
        has_handlers = not any(handler.policy.links_only for handler in plan.handlers.values())
        self._has_logged_in = plan.has_secrets or (has_handlers and logs_in(store))
        self._is_wary, self._is_news, self._is_private = not run.settings.follow_logout, False, False
        self._ways_out: set[str] = set()  # that only their labels gave away
        if plan.has_secrets:
            store.keep_private()

    @property
    def avoids_logout(self) -> bool:
        return self._is_wary and (self._has_logged_in or self._jars.has_login)

    def leads_out(self, url: str) -> bool:
        return self.avoids_logout and (url in self._ways_out or is_logout_url(url))

    def read_labels(self, page: Page) -> None:
        """A link that the page also has under another label is an ordinary one, to which a script gives that use."""
        if self.avoids_logout and may_name_logout(page.source):
            labelled = [(url, is_logout_label(label)) for url, label in labelled_links(page) if label]
            ordinary = {page.url, *(url for url, is_way_out in labelled if not is_way_out)}
            self._ways_out.update(url for url, _ in labelled if url not in ordinary)

    def note_form(self, page: Request, dispatched: list[Request]) -> None:
        """A home page with a form is not noted, since much else redirects there."""
        if any(map(is_login, dispatched)) and target_of(address := page.url.partition("?")[0]) != "/":
            self._store.ledger.remember(_FORM_AT + address, page.handler)

    def check_redirect(self, onward: Request, status: int) -> None:
        """A handler that does not log in must not be given the login form in place of its page."""
        if self._has_logged_in and status in TEMPORARY_REDIRECTS and onward.source is not Source.START:
            handler = self._store.ledger.recall(_FORM_AT + (address := onward.url.partition("?")[0]), str)
            if handler in self._handlers and handler != onward.handler:
                raise RequestError(f"it redirects to {address}: the login has failed or ended", Reason.LOGGED_OUT)

    def doubts(self, request: Request, page: Page) -> list[Note]:
        """For the answer to a password."""
        if not (is_login(request) and page.css_first("input[type=password i]")):
            return []
        return [Note(request.url, None, "it asks for a password again, so the login may have failed", NoteKind.LOGIN)]

    def sending(self, request: Request) -> None:
        if not self._has_logged_in and is_login(request):
            self._has_logged_in = self._is_news = True
            self._store.ledger.remember(_LOGS_IN, True)

    def save(self) -> News | None:
        """Before a commit, so that no request is stored whose cookies are not."""
        if not (self._jars.unsaved or self._is_news):
            return None
        if not self._is_private:
            self._store.keep_private()
        news = News(cookies=list(self._jars.unsaved.values()), has_logged_in=self._is_news)
        self._store.hosts.keep_cookies(self._run, news.cookies)
        self._jars.unsaved, self._is_news, self._is_private = {}, False, True
        return news

    def hear(self, news: News) -> None:
        self._jars.restore(news.cookies)
        self._has_logged_in |= news.has_logged_in
