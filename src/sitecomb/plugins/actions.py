"""A crawl only reads: it requests no link that may change something, or that would end its login."""

from functools import cached_property
from typing import Protocol

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.formats.actions.judging import NO_MARKUP, Suspicion, is_view_of, judge_control, judge_link, judge_resource
from sitecomb.formats.actions.markup import LinkMarkup, marked_urls, markup_of_links
from sitecomb.formats.actions.screening import may_have_signs
from sitecomb.formats.actions.urls import UrlSigns, read_url
from sitecomb.formats.logins import is_logout_label, is_logout_url, names_logout
from sitecomb.formats.page import Page
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, CHOSEN_SOURCES, SITEMAP_HANDLER, NewRequest, Request, Source
from sitecomb.model.run import Run
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import hostname_of
from sitecomb.store.store import Store

_MOST_REMEMBERED = 100_000


class Refusal(Struct, frozen=True):
    """Why a URL is not requested."""

    reason: Reason
    detail: str | None = None


_LOGS_OUT = Refusal(Reason.LOG_OUT)


class Visitor(Protocol):
    """Who the crawl is to the site. A crawl may log in at any time."""

    is_logged_in: bool


class ActionGuard(Plugin):
    """Judges links when they are found, and every request again by its URL when it is about to be sent.

    The second look covers redirects and an audit's checks, and what was queued before the crawl logged in.
    """

    def __init__(self, store: Store, run: Run, visitor: Visitor) -> None:
        self._store = store
        self._run = run
        self._visitor = visitor
        self._avoids_actions = not run.settings.follow_actions
        self._avoids_logout = not run.settings.follow_logout
        self._by_markup: dict[str, Refusal] = {}  # URLs that only the markup of a link has shown to act
        self._began_in: dict[str, bool] = {}  # for each admin area, whether the crawl began there

    def admit(self, exchange: Exchange) -> None:
        """Skip a request that may act."""
        if refusal := self.of_request(exchange.request):
            exchange.skip(refusal.reason, refusal.detail)

    def filter_links(self, exchange: Exchange, links: list[NewRequest]) -> None:
        """Skip each link that may act. Links that are out of scope are judged too, since an audit might check them."""
        source = exchange.request
        is_logged_in = self._visitor.is_logged_in
        if not (is_logged_in or self._avoids_actions):
            return
        if is_logged_in and source.source in CHOSEN_SOURCES:
            self._note_start(source.url)
        urls = {link.request.url for link in links if link.reason in (None, Reason.OUT_OF_SCOPE)} - {source.url}
        if not urls:
            return

        page = exchange.html_page()
        if page and not is_logged_in:
            urls = self._doubtful(page, urls)
        markup = markup_of_links(page, urls) if page and urls else {}

        for link in links:
            url = link.request.url
            if url not in urls:
                continue
            its_markup = markup.get(url, [NO_MARKUP])
            refusal = self._judge_links(url, its_markup, source)
            if refusal and refusal.reason is Reason.ACTION and _is_chosen_view(exchange, url, its_markup):
                link.request.is_chosen_view = True  # or the second look, at its URL alone, would refuse it
            elif refusal:
                link.reason = refusal.reason
                link.detail = refusal.detail

    def of_request(self, request: Request) -> Refusal | None:
        """Why a request that is about to be sent is refused, or None if it may go."""
        is_logged_in = self._visitor.is_logged_in
        if not is_logged_in and "?" not in request.url:  # its URL alone cannot have signs enough
            return None
        is_chosen = request.source in CHOSEN_SOURCES
        is_named = request.source is Source.START or (is_chosen and not request.redirects)
        if is_named or request.handler == SITEMAP_HANDLER:
            return None
        if self._ends_login(request.url):
            return _LOGS_OUT
        is_listed = request.sitemap_entry or request.source in (Source.OLD_SITEMAP, Source.FILE)
        if is_chosen or is_listed or _is_still_a_view(request):
            return None
        if request.handler == CHECK_HANDLER and read_url(request.url).is_static:  # such as an admin area's style sheet
            return self.of_resource(request)
        return self._judge_url(request.url, self._is_strict(request.url))

    def of_resource(self, request: Request, is_driven: bool = False) -> Refusal | None:
        """Why a file that a page loads is refused, or None.

        `is_driven` says that a handler has the tab, and may mean the page to act.
        """
        if self._ends_login(request.url):  # an app may prefetch its own log-out link
            return _LOGS_OUT
        if is_driven or not self._avoids_actions:
            return None
        if self._is_logout(request.url):
            return None
        suspicion = judge_resource(request, self._is_strict(request.url))
        return self._by_markup.get(request.url) or _refusal(suspicion)

    def of_navigation(self, request: Request, is_driven: bool) -> Refusal | None:
        """Why a tab is refused a document, or None. A handler may lead its tab to an edit screen or an admin area."""
        if self._ends_login(request.url):
            return _LOGS_OUT
        if is_driven and request.method != "GET":
            return None
        return self._judge_url(request.url, not is_driven and self._is_strict(request.url))

    def of_click(self, control: LinkMarkup) -> Refusal | None:
        """Why a control that `--click` matches is not clicked, or None."""
        if self._avoids_logout and self._visitor.is_logged_in and is_logout_label(control.label):
            return _LOGS_OUT
        return _refusal(judge_control(control)) if self._avoids_actions else None

    def _doubtful(self, page: Page, urls: set[str]) -> set[str]:
        """The URLs whose links an anonymous crawl must judge. It may surely follow the others."""
        doubtful = {url for url in urls if url in self._by_markup or may_have_signs(url)}
        if page.may_mark_actions:
            doubtful |= marked_urls(page) & urls
        return doubtful

    def _note_start(self, url: str) -> None:
        if area := read_url(url).admin_area:
            self._began_in[area] = True

    def _judge_links(self, url: str, links: list[LinkMarkup], source: Request) -> Refusal | None:
        """Judge all of a page's links to one URL. If a link with text is ordinary, the URL itself does not act."""
        signs = read_url(url)
        is_strict = self._is_strict(url, source.url)
        if self._visitor.is_logged_in and (self._is_logout(url) or _all_log_out(signs, links)):
            self._remember(url, _LOGS_OUT)
            return _LOGS_OUT if self._avoids_logout else None
        if not self._avoids_actions:
            return None

        suspicions = [judge_link(signs, link, is_strict) for link in links]
        is_ordinary = any(link.has_text and not each for link, each in zip(links, suspicions, strict=True))
        if is_ordinary:
            self._by_markup.pop(url, None)
        elif lasting := next((each for each in suspicions if each and each.is_of_the_url), None):
            return self._remember(url, _refusal(lasting))
        elif all(suspicions):
            return _refusal(suspicions[0])
        return self._by_markup.get(url) or (self._judge_area(signs) if is_strict else None)

    def _judge_url(self, url: str, is_strict: bool) -> Refusal | None:
        if not self._avoids_actions or self._is_logout(url):
            return None
        signs = read_url(url)
        if signs.admin_area and not self._began_in.get(signs.admin_area):  # another worker may have begun there since
            self._began_in.pop(signs.admin_area, None)
        refusal = _refusal(judge_link(signs, NO_MARKUP, is_strict)) or self._by_markup.get(url)
        return refusal or (self._judge_area(signs) if is_strict else None)

    def _judge_area(self, signs: UrlSigns) -> Refusal | None:
        area = signs.admin_area
        if not area:
            return None
        if area not in self._began_in:
            self._began_in[area] = self._has_chosen_page_in(area)
        if self._began_in[area]:
            return None
        return _refusal(Suspicion("it is in an admin area that the crawl did not start in"))

    def _has_chosen_page_in(self, area: str) -> bool:
        pages = self._store.pages
        urls = (pages.row(number).request.url for number in pages.rows_from(self._run.id, CHOSEN_SOURCES))
        return any(url.startswith(area.partition("?")[0]) and read_url(url).admin_area == area for url in urls)

    def _ends_login(self, url: str) -> bool:
        return self._avoids_logout and self._visitor.is_logged_in and self._is_logout(url)

    def _is_logout(self, url: str) -> bool:
        return is_logout_url(url) or self._by_markup.get(url) is _LOGS_OUT

    def _is_strict(self, url: str, source: str | None = None) -> bool:
        """Whether the crawl is logged in to the URL's site. To other sites the crawl is anonymous."""
        if not self._visitor.is_logged_in:
            return False
        if source and (hostname_of(url) == hostname_of(source) or domain_of(url) == domain_of(source)):
            return True
        return domain_of(url) in self._named_domains

    @cached_property
    def _named_domains(self) -> set[str]:
        return {domain_of(root) for root in self._store.runs.scope_roots(self._run.id)}

    def _remember(self, url: str, refusal: Refusal | None) -> Refusal | None:
        if len(self._by_markup) >= _MOST_REMEMBERED:
            self._by_markup.clear()
        if refusal:
            self._by_markup[url] = refusal
        return refusal


def _refusal(suspicion: Suspicion | None) -> Refusal | None:
    return Refusal(Reason.ACTION, f"it may change something: {suspicion.signs}") if suspicion else None


def _is_chosen_view(exchange: Exchange, url: str, links: list[LinkMarkup]) -> bool:
    """Whether a handler has picked a link to another view of its page, such as the next part of a list."""
    is_chosen = any(follow.is_chosen and url in follow.urls for follow in exchange.follows)
    return is_chosen and is_view_of(exchange.request.url, url, links)


def _is_still_a_view(request: Request) -> bool:
    """Whether a request is for a view that a handler has picked, or has been redirected from one to another."""
    if not request.is_chosen_view:
        return False
    return not request.redirects or is_view_of(request.redirects[0], request.url, [NO_MARKUP])


def _all_log_out(signs: UrlSigns, links: list[LinkMarkup]) -> bool:
    """Whether the links to a URL are all log-out links.

    A manual's page on logging out does not count: it is a file, or is linked by its title.
    """
    if signs.is_file and (signs.is_in_manual or all(link.has_fragment for link in links)):
        return False
    labels = [link.label for link in links if link.label]
    if any(link.has_text and not is_logout_label(link.label) for link in links):
        return False
    return any(map(is_logout_label, labels)) or (any(link.is_icon for link in links) and names_logout(signs.title))
