"""A Crawler or a Spider as the engine runs it: a plan, and a table of the user's functions."""

import inspect
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.exchange import Handler
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import Plugin
from sitecomb.model.errors import StoreError, UsageError
from sitecomb.model.request import DOWNLOADS_OF, MESSAGE_HANDLER, Policy
from sitecomb.model.run import Run, RunState, Trigger
from sitecomb.model.stats import Progress
from sitecomb.plugins.logins.session import logs_in
from sitecomb.spiders.arguments import stored_values
from sitecomb.spiders.handling.bridge import Bridge
from sitecomb.spiders.handling.invoking import Caller, Invoker, hooks_of
from sitecomb.spiders.handling.life import call_on_close, call_on_open
from sitecomb.spiders.handling.marks import Table
from sitecomb.spiders.plugins import StandardPlugins
from sitecomb.spiders.results import read_items
from sitecomb.spiders.scheduling.timetable import Timetable, save_timetable
from sitecomb.spiders.streaming import wait_for_stopped_streams
from sitecomb.spiders.watching.alerts import note_ending, notifying
from sitecomb.store import mail
from sitecomb.store.projects import choose_run, open_store
from sitecomb.store.pruning import keep_latest
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise

log = logging.getLogger("sitecomb")

is_loading = ContextVar("is_loading", default=False)  # a spider's file is being run as a module


@dataclass
class Program:
    """What `Crawler` and `Spider` have in common."""

    project: str
    plan: Plan
    table: Table
    entries: tuple[str, ...] | None = None  # the methods that begin a run; None for a plain crawl from URLs
    strict: bool = False  # a status that a handler does not take fails its request
    keep_runs: int | None = None
    path: str = ""  # the file that the program was loaded from
    # Of a spider that was loaded from a file: makes its program anew, with more arguments for its constructor.
    remake: Callable[[Mapping[str, Any]], "Program"] | None = None
    stream: Plugin | None = None  # set while the program reads its items as they come
    summary: Summary | None = field(default=None, init=False)  # set once the work on a run has ended
    _crawl: Crawl | None = field(default=None, init=False)

    @property
    def run_id(self) -> int | None:
        """The number of the run that the program works on, or has last worked on."""
        if self._crawl:
            return self._crawl.run_id
        return (self.summary and self.summary.run) or None

    @property
    def takes_messages(self) -> bool:
        """Whether the program is a spider with `on_message`."""
        return self.entries is not None and MESSAGE_HANDLER in self.table.functions

    @property
    def timetable(self) -> Timetable:
        """The program's schedules, as a scheduler needs them."""
        file = str(Path(self.path).resolve()) if self.path else ""
        return Timetable(self.project, self.table.crons(), self.entries or (), self.takes_messages, file)

    def handlers(self, caller: Caller) -> dict[str, Handler]:
        """Wrap the program's functions as the engine's handlers, which `caller` runs."""
        self.table.renders_all = bool(self.plan.run.job.render if self.plan.run else self.plan.options.render)
        return {
            name: Handler(Invoker(self.table, name, self.project, caller), self._policy(name))
            for name in self.table.functions
        }

    def items(self, dataset: str | None, all_runs: bool) -> list[dict[str, Any]]:
        """The stored items of the program's run, or if it has not run, of the project's latest."""
        with open_store(self.plan.options.storage, self.project) as store:
            run = None if all_runs else self.run_id or choose_run(store, None, finished=False).id
            return read_items(store, run, dataset)

    def for_run(self, run: Run) -> "Program | None":
        """The program as it was made for a stored run. None if it has been given other arguments than the run had."""
        stored = dict(run.job.arguments)
        own = dict(self.plan.arguments)
        if any(stored.get(name, value) != value for name, value in own.items()):
            return None
        values = stored_values(run.job.arguments)
        if withheld := sorted(stored.keys() - values.keys() - own.keys()):
            raise UsageError(f"the argument {withheld[0]} of run {run.id} is not stored: give -a {withheld[0]}= again")
        return self.remake(values) if self.remake else self

    async def run(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        connect: Callable[[Crawl | None], None] = lambda crawl: None,
        trigger: Trigger | None = None,
        until: float | None = None,
    ) -> Summary:
        """Begin or resume a run. `connect` is given the crawl while it goes on, and then None."""
        if is_loading.get():
            raise UsageError(
                'this would crawl each time that the file is loaded: put it under if __name__ == "__main__":'
            )
        plan = replace(self.plan, until=until)
        if self.entries is not None:
            plan.trigger = trigger or Trigger(self.entries)
            plan.trigger.methods = tuple(name for name in plan.trigger.methods if name in self.entries)

        await wait_for_stopped_streams()
        with open_store(plan.options.storage, self.project, create=True) as store:
            store.lock(beside_workers=True)
            store.keep_private()
            plan.logs_in_first = logs_in(store)
            if plan.trigger:
                save_timetable(store, self.timetable)
            if self.takes_messages:
                mail.deliver_all(plan.options.storage)
            async with notifying(store, plan):
                summary = await self.work(store, plan, on_progress, connect)
            if self.keep_runs:
                keep_latest(store, self.keep_runs)
        return summary

    async def work(
        self,
        store: Store,
        plan: Plan,
        on_progress: Callable[[Progress], None] | None,
        connect: Callable[[Crawl | None], None] = lambda crawl: None,
    ) -> Summary:
        """Carry out a plan with this program's handlers and hooks."""
        crawl = Crawl(plan, store)
        bridge = Bridge(crawl)
        handlers = self.handlers(bridge.call)
        plan.handlers = handlers | {DOWNLOADS_OF + name: _for_downloads(each) for name, each in handlers.items()}
        hooks = hooks_of(self.table, self.project, bridge.call)
        plan.plugins = partial(StandardPlugins, hooks=hooks, stream=self.stream)

        await call_on_open(self.table.hooks)
        self.summary = None
        self._crawl = crawl
        connect(crawl)
        try:
            deliver = note_ending if plan.options.notify and not plan.joins else None
            return await crawl.run(on_progress, deliver, on_end=self._close)
        finally:
            connect(None)
            await bridge.close()
            self._crawl = None
            if self.summary is None:
                await self._close(self._summary_after_stop(store, crawl.run_id))

    async def _close(self, summary: Summary) -> None:
        self.summary = summary
        await call_on_close(self.table.hooks, summary)

    def _summary_after_stop(self, store: Store, run_id: int | None) -> Summary:
        """How a run stands that was stopped, or never began. Counting takes time, so it is done only for `on_close`."""
        with suppress(StoreError):
            if self.table.hooks.on_close and run_id and (run := store.runs.get(run_id)):
                return summarise(store, run)
        return Summary(self.project, run_id or 0, RunState.UNFINISHED)

    def _policy(self, name: str) -> Policy:
        function = self.table.functions[name]
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        return msgspec.structs.replace(self.table.marks[name].policy, strict=self.strict, is_async=is_async)


def warn_if_incomplete(summary: Summary) -> Summary:
    """Log the summary's problems, for a program that does not look at them."""
    for problem in summary.problems:
        log.warning("The crawl is incomplete: %s.", problem)
    for warning in summary.warnings:
        log.warning("Check the results: %s.", warning)
    return summary


def _for_downloads(handler: Handler) -> Handler:
    """Make the handler for another handler's downloads.

    It has the same policy, less the delay, statuses and rendering.
    """
    policy = msgspec.structs.replace(
        handler.policy, strict=True, statuses=Policy().statuses, any_status=False, interval=0, render=False
    )
    return Handler(handler.function, policy)
