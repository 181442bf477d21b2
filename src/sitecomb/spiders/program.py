"""A Crawler or a Spider as the engine runs it: a plan, and a table of the user's functions."""

import inspect
import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace

import msgspec

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Handler, Plan
from sitecomb.model.errors import UsageError
from sitecomb.model.policy import Policy
from sitecomb.model.request import DOWNLOADS_OF, MESSAGE_HANDLER
from sitecomb.model.run import Trigger
from sitecomb.model.stats import Progress
from sitecomb.spiders.handling.bridge import Bridge
from sitecomb.spiders.handling.marks import Table
from sitecomb.spiders.scheduling.timetable import Timetable, describe_in
from sitecomb.store import mail
from sitecomb.store.projects import open_store
from sitecomb.store.pruning import keep_latest
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

is_loading = ContextVar("is_loading", default=False)


@dataclass
class Program:
    project: str
    plan: Plan
    table: Table
    entries: tuple[str, ...] | None = None  # the methods that begin a run; None for a plain crawl from URLs
    strict: bool = False
    keep_runs: int | None = None
    path: str = ""  # of the file that it was loaded from

    @property
    def takes_messages(self) -> bool:
        return self.entries is not None and MESSAGE_HANDLER in self.table.functions

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.project, self.table.crons(), self.entries or (), self.takes_messages)

    def policy(self, name: str) -> Policy:
        function = self.table.functions[name]
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        return msgspec.structs.replace(self.table.marks[name].policy, strict=self.strict, is_async=is_async)

    async def run(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        connect: Callable[[Crawl | None], None] = lambda crawl: None,
        occasion: Trigger | None = None,
        until: float | None = None,
    ) -> Summary:
        """`connect` is given the crawl while it goes on, and then None."""
        if is_loading.get():
            raise UsageError(
                'this would crawl each time that the file is loaded: put it under if __name__ == "__main__":'
            )
        plan = replace(self.plan, until=until)
        if self.entries is not None:
            plan.occasion = occasion or Trigger(self.entries)
            plan.occasion.methods = tuple(name for name in plan.occasion.methods if name in self.entries)
        with open_store(plan.options.storage, self.project, create=True) as store:
            store.lock(beside_workers=True)
            store.keep_private()
            if self.entries is not None:
                describe_in(store, self.timetable)
            if self.takes_messages:
                mail.deliver_all(plan.options.storage)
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
        """Carry out a plan with this program's handlers."""
        crawl = Crawl(plan, store)
        bridges = {name: Bridge(self.table, name, self.project, crawl) for name in self.table.functions}
        plan.handlers = {name: Handler(bridge, self.policy(name)) for name, bridge in bridges.items()}
        plan.handlers |= {DOWNLOADS_OF + name: _for_downloads(each) for name, each in plan.handlers.items()}
        connect(crawl)
        try:
            return await crawl.run(on_progress)
        finally:
            connect(None)
            for bridge in bridges.values():
                await bridge.close()


def warn_if_incomplete(summary: Summary) -> Summary:
    for problem in summary.problems:
        log.warning("The crawl is incomplete: %s.", problem)
    return summary


def _for_downloads(handler: Handler) -> Handler:
    """Downloads are treated as the requests of the handler that asks for them, but for its gap and its statuses."""
    policy = msgspec.structs.replace(
        handler.policy, strict=True, statuses=Policy().statuses, any_status=False, interval=0, render=False
    )
    return Handler(handler.function, policy)
