"""Calling changed handlers on the stored pages, with no request. What a page gives replaces what it gave."""

import logging
import os
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.actions import ActionGuard
from sitecomb.engine.ages import record_of
from sitecomb.engine.handlers import explain, stage
from sitecomb.engine.logins import Logins
from sitecomb.engine.plan import Effects
from sitecomb.engine.rules import Rules
from sitecomb.formats.page import Page
from sitecomb.model.options import Options
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DOWNLOADS_OF, Lease, NewRequest, QueueType, Request, Source, State, key_of
from sitecomb.model.run import Run
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.spiders.files import run_loaded
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.invoking import Invoker
from sitecomb.spiders.program import Program
from sitecomb.spiders.running import choose_programs
from sitecomb.store import mail
from sitecomb.store.projects import choose_run, open_store
from sitecomb.store.saved_files import SavedFiles
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_response
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

_BATCH = 200
_FAILURES_SHOWN = 10


class Replayed(Struct):
    project: str
    pages: int = 0
    items: int = 0
    lost: int = 0  # how many fewer items the project has for it
    failed: int = 0  # these keep what they gave before
    unclaimed: int = 0  # pages of handlers that are no longer there
    queued: int = 0  # new requests, which the next run makes


def replay_spiders(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    only: str | Iterable[str] = (),
    run: int | None = None,
) -> list[Replayed]:
    """What `sitecomb run --replay` does: over every stored run, oldest first, or over one."""
    programs = choose_programs(path, options, only)
    return run_loaded(_replay_all(programs, run))


async def _replay_all(programs: list[Program], run: int | None) -> list[Replayed]:
    results = []
    for program in programs:
        with open_store(program.plan.options.storage, program.project) as store:
            store.lock()
            replay, before = _Replay(program, store), _count_items(store)
            for each in [choose_run(store, run)] if run else store.runs.latest():
                await replay.of_run(each)
            replay.result.lost = max(0, before - _count_items(store))
            results.append(replay.result)
    return results


def _count_items(store: Store) -> int:
    return sum(store.items.count(None, dataset) for dataset in store.items.datasets())


class _Replay:
    def __init__(self, program: Program, store: Store) -> None:
        self._program, self._store, self._files = program, store, SavedFiles(store)
        self._invokers = {name: Invoker(program.table, name) for name in program.table.functions}
        self.result = Replayed(store.project)
        self._files.publish(sweep=True)

    async def of_run(self, run: Run) -> None:
        numbers = self._store.pages.rows_from(run.id, tuple(Source))
        rules = Rules(run.job, self._store.runs.scope_roots(run.id))
        self._actions = ActionGuard(self._store, run, Logins(self._program.plan, self._store, run))
        metas: dict[tuple[str, str], Request] = {}  # a changed handler may pass other meta to the pages after it
        for start in range(0, len(numbers), _BATCH):
            outcomes = []
            for row in map(self._store.pages.row, numbers[start : start + _BATCH]):
                request = row.request
                if newer := metas.pop((key_of(request), request.handler), None):
                    request.meta = newer.meta
                    if row.page and row.page.location:
                        metas.setdefault((key_of(request, row.page.location), request.handler), newer)
                if outcome := await self._of_page(run, rules, row):
                    outcomes.append(outcome)
                    for new in outcome.new_requests:
                        if new.request.meta:
                            metas.setdefault((key_of(new.request), new.request.handler), new.request)
            self.result.queued += self._store.rewrite(run.id, outcomes)
            self._files.publish()
            mail.deliver(self._store, self._program.plan.options.storage)

    async def _of_page(self, run: Run, rules: Rules, row: Row) -> Outcome | None:
        request, record, result = row.request, row.page, self.result
        was_called = row.state is State.DONE or row.reason is Reason.HANDLER
        has_body = record and (record.content or record.size == 0)
        if not (was_called and record and has_body) or request.handler.startswith(DOWNLOADS_OF):
            return None
        if request.handler not in self._invokers:
            result.unclaimed += 1
            return None
        if not (policy := self._program.policy(request.handler)).takes(record.status):
            return None
        outcome = Outcome(Lease(row.id, 0, "", QueueType.BEGUN, 0, request), State.DONE, page=record)
        if row.state is State.FAILED and policy.age:
            # It was fetched in each run only because it failed in each. Had it worked, it would count once.
            last = self._store.state.last_fetch(key_of(request), request.handler)
            if last and abs(last.at - record.fetched_at) < policy.age:
                return outcome
        response, effects = stored_response(self._store, request.url, record), Effects()
        page = Page.of(response)
        try:
            context = Context(replace(request), response, page, effects, self._program.table, self._store.project)
            if work := self._invokers[request.handler](context):
                await work
        except Exception as error:
            result.failed += 1
            if result.failed <= _FAILURES_SHOWN:
                log.warning("%s failed: %s", request.url, explain(error).rstrip())
            return None
        result.pages, result.items = result.pages + 1, result.items + len(effects.items)
        outcome.items = effects.items
        outcome.files, outcome.fetched = stage(self._files, effects), record_of(outcome, run) if policy.age else None
        new_requests = list(_leads(request, effects, rules))
        self._actions.screen([new for new in new_requests if new.request.source is Source.LINK], request, lambda: page)
        outcome.new_requests = [new for new in new_requests if not new.reason]
        if row.state is State.FAILED:  # the others have sent theirs
            outcome.messages = [replace(message, hosts=run.hosts) for message in effects.messages]
        return outcome


def _leads(parent: Request, effects: Effects, rules: Rules) -> Iterator[NewRequest]:
    for request in effects.requests:
        yield rules.judge(request, EnqueueStrategy.ALL)
    for follow in effects.follows:
        for url in follow.urls:
            yield rules.judge(follow.request_for(url, parent), follow.strategy, follow.filters)
