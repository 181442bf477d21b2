"""Calling changed handlers on the stored pages, with no request. A page's new items replace its old items."""

import logging
import os
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.pipeline import Pipeline
from sitecomb.engine.plugin import Hooks
from sitecomb.model.errors import RequestError, SitecombError
from sitecomb.model.options import Options
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DOWNLOADS_OF, Lease, QueueType, Request, Source, State, key_of
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Run
from sitecomb.spiders.files import run_loaded
from sitecomb.spiders.handling.invoking import call_here, hooks_of
from sitecomb.spiders.handling.life import call_on_close, call_on_open
from sitecomb.spiders.plugins import StandardPlugins
from sitecomb.spiders.program import Program
from sitecomb.spiders.running import choose_programs
from sitecomb.store import mail
from sitecomb.store.projects import choose_run, open_store
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_response
from sitecomb.store.summary import summarise
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

_BATCH = 200
_FAILURES_SHOWN = 10


class Replayed(Struct):
    """What came of replaying one spider."""

    project: str
    pages: int = 0
    items: int = 0
    lost: int = 0  # how many fewer items the project has after the replay
    failed: int = 0  # these pages keep what they gave before
    unclaimed: int = 0  # pages of handlers that are no longer there
    queued: int = 0  # new requests, which the next run makes


def replay_spiders(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    only: str | Iterable[str] = (),
    run: int | None = None,
) -> list[Replayed]:
    """Call the spiders' methods on their stored pages again, as `sitecomb run --replay` does. Nothing is fetched.

    A page's new items replace its old items. A page whose method raises keeps its old items. New requests are queued
    for the next run.

    Args:
        path: A spider's file, or a folder of such files.
        options: Options that override the spiders' own, such as `storage`.
        only: The projects to replay. The default is every spider in `path`.
        run: The number of the run to replay. The default is every stored run.

    Returns:
        The counts of pages, items and failures of each spider.
    """
    programs = choose_programs(path, options, only, for_replay=True)
    return run_loaded(_replay_all(programs, run))


async def _replay_all(programs: list[Program], number: int | None) -> list[Replayed]:
    results = []
    for program in programs:
        with open_store(program.plan.options.storage, program.project) as store:
            store.lock()
            result = Replayed(store.project)
            before = _count_items(store)
            runs = [choose_run(store, number)] if number else store.runs.latest()
            for _, alike in groupby(runs, attrgetter("job.arguments")):
                await _replay_runs(program, store, list(alike), result)
            result.lost = max(0, before - _count_items(store))
            results.append(result)
    return results


async def _replay_runs(loaded: Program, store: Store, runs: list[Run], result: Replayed) -> None:
    """Replay runs that had the same arguments, between the spider's `on_open` and `on_close`."""
    program = loaded.for_run(runs[0])
    if program is None:
        return
    await call_on_open(program.table.hooks)
    try:
        for run in runs:
            await _Replay(program, store, run, result).all_pages()
    finally:
        summary = program.summary = summarise(store, runs[-1])
        known_problems = len(summary.problems)
        await call_on_close(program.table.hooks, summary)
    if new_problems := summary.problems[known_problems:]:
        raise SitecombError(new_problems[0])


def _count_items(store: Store) -> int:
    return sum(store.items.count(None, dataset) for dataset in store.items.datasets())


class _Replay:
    """Passes the stored pages of one run through the pipeline, and adds to `result`."""

    def __init__(self, program: Program, store: Store, run: Run, result: Replayed) -> None:
        self._program = program
        self._store = store
        self._run = run
        self._result = result
        self._handlers = program.handlers(call_here)
        link_filter = LinkFilter(run.job, store.runs.scope_roots(run.id))
        program.plan.handlers = self._handlers
        plugins = StandardPlugins(program.plan, hooks_of(program.table, store.project, call_here))
        self._hooks = Hooks(plugins.for_replay(store, run))
        link_filter.wanters = self._hooks.wants
        self._pipeline = Pipeline(run, self._handlers, link_filter, self._hooks)
        # A changed handler may pass other meta to the pages after it. They are known by their key and handler.
        self._new_metas: dict[tuple[str, str], Request] = {}

    async def all_pages(self) -> None:
        for hook in self._hooks.on_start:
            hook()
        numbers = self._store.pages.rows_from(self._run.id, tuple(Source))
        for start in range(0, len(numbers), _BATCH):
            rows = map(self._store.pages.row, numbers[start : start + _BATCH])
            outcomes = [outcome for row in rows if (outcome := await self._replay_page(row))]
            self._result.queued += self._store.rewrite(self._run.id, outcomes)
            for hook in self._hooks.after_commit:
                hook(outcomes)
            mail.deliver(self._store, self._program.plan.options.storage)

    async def _replay_page(self, row: Row) -> Outcome | None:
        self._take_new_meta(row)
        record = self._record_to_replay(row)
        if record is None:
            return None
        request = row.request
        exchange = self._pipeline.exchange_for(Lease(row.id, 0, "", QueueType.BEGUN, 0, request))
        if row.state is State.FAILED and self._has_counted_before(request, record, exchange.policy.age):
            return exchange.outcome

        try:
            exchange.answer(stored_response(self._store, request.url, record), record)
        except RequestError:  # its body is damaged, which has been reported
            self._result.failed += 1
            return None
        exchange.is_snapshot = bool(record.rendered)
        outcome = await self._pipeline.process(exchange)
        if outcome.state is not State.DONE:
            self._result.failed += 1
            if self._result.failed <= _FAILURES_SHOWN:
                log.warning("%s failed: %s", request.url, (outcome.detail or "").rstrip())
            return None

        self._result.pages += 1
        self._result.items += len(outcome.items)
        outcome.new_requests = [new for new in outcome.new_requests if not new.reason]
        for new in outcome.new_requests:
            if new.request.meta:
                self._new_metas.setdefault((key_of(new.request), new.request.handler), new.request)
        unsent = outcome.messages if row.state is State.FAILED else []  # any other page has sent its own
        outcome.messages = [replace(message, hosts=self._run.hosts) for message in unsent]
        return outcome

    def _take_new_meta(self, row: Row) -> None:
        request = row.request
        if newer := self._new_metas.pop((key_of(request), request.handler), None):
            request.meta = newer.meta
            if row.page and row.page.location:
                self._new_metas.setdefault((key_of(request, row.page.location), request.handler), newer)

    def _record_to_replay(self, row: Row) -> PageRecord | None:
        """The row's page record, if its handler was called for the page or would be now. Otherwise None."""
        record = row.page
        name = row.request.handler
        was_called = row.state is State.DONE or row.reason is Reason.HANDLER
        has_body = record and (record.content or record.size == 0)
        if not (was_called and record and has_body) or name.startswith(DOWNLOADS_OF):
            return None
        if name not in self._handlers:
            self._result.unclaimed += 1
            return None
        return record if self._handlers[name].policy.takes(record.status) else None

    def _has_counted_before(self, request: Request, record: PageRecord, age: float | None) -> bool:
        """Whether a failed page succeeded within `age` of this fetch, and so must not give its items twice.

        A page with an age was fetched in each run only because it failed. Had it worked, it would count once.
        """
        last = self._store.state.last_fetch(key_of(request), request.handler) if age else None
        return bool(age and last and abs(last.at - record.fetched_at) < age)
