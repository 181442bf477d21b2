"""What an earlier run's answer saves: a download, a parse, or a second copy in the store."""

from functools import lru_cache

from msgspec.structs import replace

from sitecomb.engine.answers import Answer
from sitecomb.engine.downloads import is_download
from sitecomb.formats.content import fingerprint
from sitecomb.formats.directives import steers_robots
from sitecomb.formats.lastmod import carry_lastmod, settled_last_modified
from sitecomb.formats.page import Page
from sitecomb.model.policy import Policy
from sitecomb.model.request import PAGE_QUEUES, Earlier, Lease
from sitecomb.model.response import Headers, PageRecord, Reuse
from sitecomb.model.run import Run
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import fingerprint_of, links_of, stored_page, stored_response

_OF_THE_BODY = frozenset({"content-length", "content-encoding", "content-type", "transfer-encoding"})
_PERSONAL = ("cookie", "authorization", "accept-language", "*")


class Revisits:
    """Finds the earlier answer to a request, and says how far it can be trusted."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run
        self._is_alike = lru_cache(1024)(self._compare)

    def of(self, lease: Lease, policy: Policy) -> "Revisit | None":
        request, job = lease.request, self._run.job
        if (
            self._run.id == 1
            or lease.queue_type not in PAGE_QUEUES
            or not (earlier := self._store.pages.earlier(self._run.id, request))
        ):
            return None
        before, is_forced = earlier.page, job.render is True or policy.render
        comparable = request.method == "GET" and not request.save_as and self._is_alike(earlier.run)
        if before.is_html:
            comparable &= job.render == "auto" or bool(before.rendered) == is_forced
        elif is_download(job, request):
            comparable &= bool(
                before.file and self._store.folder and (self._store.folder / "files" / before.file).exists()
            )
        revisit = Revisit(self._store, request.url, earlier, comparable, not policy.links_only)
        revisit.can_confirm &= not (before.is_html and (is_forced or job.render))  # its scripts may give other things
        return revisit

    def _compare(self, number: int) -> bool:
        """Whether another run's answers may take the place of new ones. A site may tell agents, or logins, apart."""
        other = self._store.runs.get(number)
        return other is not None and not self._run.settings.refetch and _visitor(self._run) == _visitor(other)


def _shape(record: PageRecord) -> tuple[object, ...]:
    return record.size, record.content_type, record.charset


def _visitor(run: Run) -> tuple[object, ...]:
    settings = run.settings
    return settings.user_agent, settings.header_names, settings.headers, settings.has_cookie_file, run.job.render


class Revisit:
    """One request for a page that an earlier run has got."""

    def __init__(self, store: Store, url: str, earlier: Earlier, comparable: bool, needs_body: bool) -> None:
        self._store, self._url, self._needs_body = store, url, needs_body
        self.earlier = earlier
        self._headers = earlier.page.read_headers()
        self.can_stand = comparable and earlier.is_latest and bool(earlier.page.content or not needs_body)
        # Neither a 304 nor an equal body could say what is left of the page's facts once such a header is gone.
        self.can_confirm = self.can_stand and not steers_robots(self._headers)

    def conditions(self) -> dict[str, str]:
        """The header that asks for the page only if it has changed."""
        if not self.can_confirm:
            return {}
        headers = self._headers
        if (tag := headers.get("etag", "")) and tag.isascii() and tag.isprintable():
            return {"if-none-match": tag}
        date, varies = headers.get("last-modified", ""), headers.get("vary", "").lower()
        is_safe = date.isascii() and date.isprintable() and not any(name in varies for name in _PERSONAL)
        if is_safe and settled_last_modified(self.earlier.page, date, headers.get("date", "")):
            return {"if-modified-since": date}
        return {}

    def unasked(self) -> Answer:
        return self._recall(replace(self.earlier.page, reuse=Reuse.SAME_DATE.value), self._headers)

    def not_modified(self, fresh: Headers, now: PageRecord) -> Answer:
        """The earlier answer, with the headers of a 304 laid over its own (RFC 9111, 3.2)."""
        updates = [pair for pair in fresh.pairs if pair[0] not in _OF_THE_BODY]
        updated = dict(updates)
        headers = Headers([*(pair for pair in self._headers.pairs if pair[0] not in updated), *updates])
        record = self._confirmed(now, Reuse.NOT_MODIFIED)
        record.keep_headers(headers)
        return self._recall(record, headers)

    def compare(self, answer: Answer) -> Answer:
        """A new answer shares what is stored, if its body is the same."""
        before, now = self.earlier.page, answer.record
        alike = now.status == 200 and _shape(before) == _shape(now)
        if alike and before.content and answer.response.body == self._store.pages.body(before.content):
            now.content, now.fingerprint = before.content, before.fingerprint
            if self.can_confirm:
                answer.record = self._confirmed(now, Reuse.SAME_BODY)
        return answer

    def links(self) -> list[str]:
        return links_of(self._store, self.earlier.id)

    def page(self) -> Page | None:
        return stored_page(self._store, self._url, self.earlier.page)

    def date(self, record: PageRecord, page: Page | None) -> bool:
        """Carry the page's lastmod on. Returns whether its main content has changed."""
        changed = False
        if not record.content and not record.reuse:
            before = fingerprint_of(self._store, self._url, self.earlier.page)
            if page:  # an empty answer is a hiccup, and no new version of the page
                record.fingerprint = fingerprint(page.take_tree()) if record.size else before
            now = record.fingerprint if page else record.size
            changed = None not in (before, now) and before != now
        carry_lastmod(self.earlier.page, record, changed)
        return changed

    def differs_in_facts(self, record: PageRecord) -> bool:
        before = self.earlier.page
        return (before.title, before.noindex, before.canonical) != (record.title, record.noindex, record.canonical)

    def _confirmed(self, now: PageRecord, how: Reuse) -> PageRecord:
        page = self.earlier.page
        return replace(page, fetched_at=now.fetched_at, elapsed=now.elapsed, headers=now.headers, reuse=how.value)

    def _recall(self, record: PageRecord, headers: Headers) -> Answer:
        return Answer(stored_response(self._store, self._url, record, headers, self._needs_body), record)
