"""One request for a page that an earlier run has got."""

from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange
from sitecomb.formats.changes.differences import Snapshot, own_differences
from sitecomb.formats.changes.files import is_resized, is_retagged
from sitecomb.formats.changes.versions import digest, read_version
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.directives import has_directives, may_expire, may_have_been_misread, note_markup_again
from sitecomb.formats.lastmod import carry_lastmod, settled_last_modified
from sitecomb.formats.page import Page
from sitecomb.model.limits import KIB
from sitecomb.model.request import EarlierPage
from sitecomb.model.response import Headers, PageRecord, Response, Reuse
from sitecomb.store.profiles import StoredSite
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import links_of, page_of_record, stored_page, stored_response

_OF_THE_BODY = frozenset({"content-length", "content-encoding", "content-type", "transfer-encoding"})
_LARGEST_KEPT = 512 * KIB  # a larger body is read again if it is needed
_PERSONAL = ("cookie", "authorization", "accept-language", "*")


class Revisit:
    """The earlier answer, and how far it can take the place of a new one."""

    def __init__(
        self, store: Store, exchange: Exchange, earlier: EarlierPage, is_comparable: bool, may_be_rendered: bool
    ) -> None:
        self.earlier = earlier
        self.is_conditional = False  # whether the request has been given its `conditions`
        self._may_read_otherwise = False  # whether the stored page's directives are to be read again
        self._store = store
        self._url = exchange.request.url
        self._needs_body = not exchange.policy.links_only
        self._headers = earlier.page.read_headers()
        self._page: Page | None = None
        self.is_reusable = is_comparable and earlier.is_latest and bool(earlier.page.content or not self._needs_body)
        # Scripts may give other things from the same source. And once a header such as X-Robots-Tag is gone, neither
        # a 304 nor an equal body could say what is left of the page's record.
        self._can_be_confirmed = self.is_reusable and not may_be_rendered and not has_directives(self._headers)

    def note_stored_body(self, body: bytes, is_of_format_1: bool) -> None:
        """Take in the earlier answer's body, which has been read to see that it is whole."""
        record = self.earlier.page
        is_doubtful = is_of_format_1 and may_have_been_misread(record, self._url, body)
        self._may_read_otherwise = may_expire(body) or is_doubtful
        if record.is_html and 0 < len(body) <= _LARGEST_KEPT:
            self._page = page_of_record(self._url, record, body)

    def conditions(self) -> dict[str, str]:
        """The header that asks for the page only if it has changed."""
        if not self._can_be_confirmed:
            return {}
        tag = self._headers.get("etag", "")
        if tag and _can_be_sent(tag):
            return {"if-none-match": tag}

        date = self._headers.get("last-modified", "")
        varies = self._headers.get("vary", "").lower()
        is_safe = _can_be_sent(date) and not any(name in varies for name in _PERSONAL)
        if is_safe and settled_last_modified(self.earlier.page, date, self._headers.get("date", "")):
            return {"if-modified-since": date}
        return {}

    def answer_unasked(self, exchange: Exchange) -> None:
        """Give the earlier answer, with no request."""
        self._answer(exchange, replace(self.earlier.page, reuse=Reuse.SAME_DATE.value), self._headers)

    def answer_not_modified(self, exchange: Exchange, fresh: Headers) -> None:
        """Give the earlier answer, with the headers of a 304 laid over its own (RFC 9111, 3.2)."""
        assert exchange.record
        updates = [pair for pair in fresh.pairs if pair[0] not in _OF_THE_BODY]
        updated = dict(updates)
        kept = [pair for pair in self._headers.pairs if pair[0] not in updated]
        headers = Headers([*kept, *updates])
        record = self._confirmed(exchange.record, Reuse.NOT_MODIFIED)
        record.keep_headers(headers)
        self._answer(exchange, record, headers)

    def compare(self, exchange: Exchange) -> None:
        """If the new body equals the stored body, make the new record share the stored body."""
        before = self.earlier.page
        now = exchange.record
        response = exchange.response
        if not (now and response and before.content) or now.reuse:
            return
        is_alike = now.status == 200 and _shape(before) == _shape(now)
        if is_alike and response.body == self._store.pages.body(before.content):
            now.content = before.content
            now.fingerprint = before.fingerprint
            if self._can_be_confirmed:
                exchange.answer(response, self._confirmed(now, Reuse.SAME_BODY))

    def links(self) -> list[str]:
        """The links of the earlier answer."""
        return links_of(self._store, self.earlier.id)

    def page(self) -> Page | None:
        """The earlier answer, if it is HTML."""
        self._page = self._page or stored_page(self._store, self._url, self.earlier.page)
        return self._page

    def update_directives(self, record: PageRecord, agent: str) -> None:
        """Give a reused record today's reading of its page. The pipeline then adds what its headers say."""
        if self._may_read_otherwise and (page := self.page()):
            note_markup_again(record, page, agent)

    def carry_date(self, record: PageRecord, page: Page | None, selectors: ContentSelectors) -> bool:
        """Carry the page's lastmod on. Returns whether it seems changed, which `Verdicts` may later deny."""
        before = self.earlier.page
        if record.content or record.reuse:
            seems_changed = False
        elif page is None:
            seems_changed = is_resized(before, record) or is_retagged(before, record)
        else:
            old_digest = self._earlier_digest(selectors)
            # An empty answer is a hiccup, and no new version of the page.
            record.fingerprint = digest(page, selectors) if record.size else old_digest
            seems_changed = record.fingerprint != old_digest

        carry_lastmod(before, record, seems_changed)
        return seems_changed

    def has_own_change(self, response: Response, site: StoredSite, selectors: ContentSelectors) -> bool:
        """Whether a page that seems changed is so, by all that is known of the site in the middle of a run."""
        if not (response.is_html and self.earlier.page.is_html and self.earlier.page.content):
            return True
        new = Snapshot(read_version(Page.of(response), selectors), response.fetched_at)
        return bool(own_differences(site.snapshot(self._url, self.earlier.page), new, site.profile))

    def differs_in_markup(self, record: PageRecord) -> bool:
        """Whether its title, its canonical link or its `noindex` has changed."""
        before = self.earlier.page
        return (before.title, before.noindex, before.canonical) != (record.title, record.noindex, record.canonical)

    def _earlier_digest(self, selectors: ContentSelectors) -> int | None:
        if self.earlier.page.fingerprint is not None:
            return self.earlier.page.fingerprint
        page = stored_page(self._store, self._url, self.earlier.page)
        return digest(page, selectors) if page else None

    def _confirmed(self, now: PageRecord, how: Reuse) -> PageRecord:
        before = self.earlier.page
        return replace(before, fetched_at=now.fetched_at, elapsed=now.elapsed, headers=now.headers, reuse=how.value)

    def _answer(self, exchange: Exchange, record: PageRecord, headers: Headers) -> None:
        exchange.answer(stored_response(self._store, self._url, record, headers, self._needs_body), record)
        exchange.load_stored_page = self.page


def _can_be_sent(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _shape(record: PageRecord) -> tuple[object, ...]:
    return record.size, record.content_type, record.charset
