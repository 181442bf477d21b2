"""Trusting a host's 304s, for as long as a sample of its pages bears them out."""

from collections import Counter

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.formats.directives import has_directives
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import target_of

_FALSE_304S = "false 304s"  # the memo that holds, for each host, the last run in which a 304 of its proved false
_STRIDE = 50
_RUNS_A_SAMPLE_OF_FIRST = 4
_SAMPLED_EARLY = 3  # the place of a host's page that is always sampled
_SAMPLED_IN_FOLDER = 5  # the place of the page that stands for its folder
_MOST_FOLDERS = 10  # of one host, that are sampled
_MOST_COUNTED = 100_000
_VALIDATORS = {"if-none-match": "etag", "if-modified-since": "last-modified"}


class NotModifiedProvedFalse(Struct):
    """An event: a host would have answered 304 for a page that has changed."""

    host: str


class NotModifiedCheck:
    """Asks for a few pages without conditions, to see what a 304 would have hidden.

    Once a 304 has proved false, the host gets no conditions in this run and the next.
    """

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._frontier = engine.frontier
        # A handler with an age would skip a page that is queued again, and the page's items would be lost.
        self._redone_handlers = [name for name, handler in engine.plan.handlers.items() if not handler.policy.age]
        self._proved_in = self._stored_proofs()
        self._pages: Counter[str] = Counter()  # by host, and by host and top folder
        self._folders_sampled: Counter[str] = Counter()
        engine.frontier.subscribe(NotModifiedProvedFalse, self._distrust)

    def allows_conditions(self, exchange: Exchange, earlier: PageRecord) -> bool:
        """Whether a request that could be conditional is to be so."""
        host = exchange.lease.host
        if host in self._proved_in:
            return False
        if not earlier.is_html:  # a file may be large
            return True
        return not self._is_next_sample(host, exchange.request.url)

    def judge(self, exchange: Exchange, conditions: dict[str, str], has_changed: bool) -> None:
        """Judge a 200 that came in full. `conditions` are those that its request could have had."""
        response = exchange.response
        host = exchange.lease.host
        if not (response and conditions) or self._proved_in.get(host) == self._run:
            return
        would_be_304 = all(response.headers.get(_VALIDATORS[name]) == value for name, value in conditions.items())
        has_new_header = has_directives(response.headers)  # or the request could have had no conditions
        if not (would_be_304 and (has_changed or has_new_header)):
            return

        event = NotModifiedProvedFalse(host)
        self._distrust(event)
        self._store.state.remember(_FALSE_304S, self._stored_proofs() | self._proved_in)
        self._frontier.publish(event)
        what = "it has a new X-Robots-Tag or Link header" if has_new_header else "it has changed"
        message = f"{what}, which a 304 would have hidden: fetching every page of {host}"
        exchange.outcome.notes.append(Note(exchange.request.url, None, message, NoteKind.FALSE_304))

    def requeue_believed(self) -> bool:
        """Queue the pages that got a 304 from a host whose 304s are false. Returns whether there were any."""
        hosts = [host for host, run in self._proved_in.items() if run == self._run]
        redo = self._store.requeue.not_modified
        return bool(hosts) and self._frontier.requeue(redo, hosts, self._redone_handlers) > 0

    def _distrust(self, event: NotModifiedProvedFalse) -> None:
        self._proved_in[event.host] = self._run

    def _stored_proofs(self) -> dict[str, int]:
        proofs = self._store.state.recall(_FALSE_304S, dict[str, int]) or {}
        return {host: run for host, run in proofs.items() if run >= self._run - 1}

    def _is_next_sample(self, host: str, url: str) -> bool:
        """Sample early, then one page in a stride, and one of each large folder, which may have headers of its own."""
        if len(self._pages) > _MOST_COUNTED:
            self._pages.clear()
        folder, is_in_folder, _ = target_of(url).partition("?")[0].removeprefix("/").partition("/")
        self._pages[host] += 1
        if is_in_folder:
            self._pages[f"{host}/{folder}"] += 1
            if self._pages[f"{host}/{folder}"] == _SAMPLED_IN_FOLDER and self._folders_sampled[host] < _MOST_FOLDERS:
                self._folders_sampled[host] += 1
                return True

        place = self._pages[host]
        if place == 1:  # a host may have too few pages to reach any other place
            return self._run % _RUNS_A_SAMPLE_OF_FIRST == 0
        is_in_stride = place > _STRIDE // 2 and (place + self._run) % _STRIDE == 0  # other pages in each run
        return place == _SAMPLED_EARLY or is_in_stride
