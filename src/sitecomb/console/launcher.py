"""The crawls that the console starts. Each is a process, so it has a core of its own and ends with the server."""

import asyncio
import threading
from collections.abc import Mapping
from dataclasses import replace

from sitecomb.console.forms import CrawlRequest, FormError, options_of
from sitecomb.fetch.network import AddressGuard, Resolver
from sitecomb.formats.printable import sentence
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import ProjectBusyError, RequestError, SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.run import Run
from sitecomb.model.urls import host_of, hostname_of
from sitecomb.spiders.processes.children import Child, stop_all
from sitecomb.spiders.processes.orders import Order, SiteCrawl, as_values
from sitecomb.store.projects import Storage, open_store

_MOST_CRAWLS = 8
_PRIVATE = "a private address. The console must be started with --allow-private"


class Launcher:
    def __init__(self, storage: Storage, public_only: bool) -> None:
        self._storage, self._public_only = storage, public_only
        self._children: dict[str, tuple[Child, int]] = {}  # each with the run that it is for
        self._errors: dict[str, tuple[str, int]] = {}
        self._lock = threading.Lock()

    def start(self, request: CrawlRequest) -> tuple[str, int]:
        """Returns the project, and the number that its new run will have."""
        options, url = options_of(request), parse_address(request.url).url
        if self._public_only and _is_private(url):
            raise FormError({"url": f"This is {_PRIVATE}."})
        project = host_of(url)
        try:
            return project, self._launch(replace(options, project=project, fresh=True), SiteCrawl([request.url]))
        except SitecombError as error:
            raise FormError({"url": sentence(str(error))}) from None

    def carry_on(self, project: str, run: Run, retry: bool, headers: Mapping[str, str]) -> None:
        run.settings.check_given(headers)
        # The crawl would skip all that is queued for such a site, and the run would look finished.
        if self._public_only and (site := next(filter(_is_private, (f"{each}/" for each in run.origins)), None)):
            raise UsageError(f"{site} is {_PRIVATE}")
        own = {name: headers[name] for name in run.settings.secret_names}
        self._launch(Options(project=project, headers=own), SiteCrawl([], run.id, retry))

    def run_of(self, project: str) -> int | None:
        """The run that a process of ours is working on, or about to begin."""
        with self._lock:
            self._reap()
            return self._children[project][1] if project in self._children else None

    def error_of(self, project: str, run: int) -> str | None:
        """Why a process of ours gave that run up."""
        error, number = self._errors.get(project, (None, run))
        return error if number == run else None

    def close(self) -> None:
        with self._lock:
            stop_all([child for child, _ in self._children.values()])
            self._children.clear()

    def _launch(self, options: Options, crawl: SiteCrawl) -> int:
        project = options.project or ""
        with self._lock, open_store(self._storage, project, create=True) as store:
            self._reap()
            if project in self._children or store.is_locked():
                raise ProjectBusyError(f"{project} is being crawled already: wait for that, or stop it")
            if len(self._children) >= _MOST_CRAWLS:
                raise ProjectBusyError(f"{_MOST_CRAWLS} crawls are running already: wait for one, or stop it")
            run = crawl.run or store.next_run()
            options = replace(options, storage=self._storage, public_only=self._public_only)
            self._children[project] = Child(Order("", as_values(options), project, crawl=crawl)), run
            self._errors.pop(project, None)
            return run

    def _reap(self) -> None:
        for project, (child, run) in list(self._children.items()):
            if report := child.poll():
                del self._children[project]
                if report.error and not report.was_stopped:
                    self._errors[project] = report.error, run


def _is_private(url: str) -> bool:
    """The crawl asks this too, at every connection. This only says so sooner."""
    try:
        asyncio.run(AddressGuard(Resolver(), (), public_only=True).addresses(hostname_of(url)))
    except RequestError as error:
        return error.reason is Reason.PRIVATE_ADDRESS
    return False
