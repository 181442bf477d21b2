"""The crawls that the console starts. Each is a process, so it has a core of its own and ends with the server."""

import asyncio
import threading
import time
from dataclasses import dataclass, replace

from sitecomb.console.forms import CrawlRequest, FormError, options_of
from sitecomb.fetch.network import AddressGuard, Resolver
from sitecomb.formats.printable import sentence
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import ProjectBusyError, RequestError, SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.run import Run
from sitecomb.model.urls import host_of, hostname_of
from sitecomb.processes.supervisor import Supervisor
from sitecomb.reports.standing import Launch
from sitecomb.spiders.processes.orders import CHILD_MODULE, CrawlSite, Report, as_values
from sitecomb.store.projects import Storage, open_store, project_names

_MAX_CRAWLS = 8
_PRIVATE = "a private address. The server must be started with --allow-private"


@dataclass
class _Child:
    order: CrawlSite
    launch: Launch
    error: str | None = None


class Launcher:
    """Starts at most one crawl for each project, and remembers why it failed. Any thread may call it.

    To ask for the very crawl that is going, as a double click does, is no error and starts nothing.
    """

    def __init__(self, storage: Storage, public_only: bool) -> None:
        self._storage = storage
        self._public_only = public_only
        self._supervisor: Supervisor[str, Report] = Supervisor(CHILD_MODULE, Report)
        self._latest: dict[str, _Child] = {}  # by project
        self._lock = threading.Lock()

    def start(self, request: CrawlRequest) -> tuple[str, int]:
        """Start a new crawl. Return its project, and the number that its run will have."""
        options = options_of(request)
        url = parse_address(request.url).url
        if self._public_only and _is_private(url):
            raise FormError({"url": f"This is {_PRIVATE}."})

        project = host_of(url)
        try:
            return project, self.begin(project, [request.url], options)
        except SitecombError as error:
            raise FormError({"url": sentence(str(error))}) from None

    def begin(self, project: str, urls: list[str], options: Options) -> int:
        """Start a new run of a project, and return the number that it will have."""
        values = self._values_of(replace(options, project=project, fresh=True))
        return self._launch(CrawlSite(project, urls=urls, options=values))

    def go_on(self, run: Run, order: CrawlSite, headers: dict[str, str]) -> None:
        """Carry a stored run on as the order says. `headers` must hold the run's secret headers."""
        run.settings.check_given(headers)
        if self._public_only:
            # The crawl would skip all that is queued for a private site, and the run would look finished.
            for origin in run.origins:
                if _is_private(f"{origin}/"):
                    raise UsageError(f"{origin}/ is {_PRIVATE}")

        secrets = {name: headers[name] for name in run.settings.secret_names}
        order.options = self._values_of(Options(project=order.project, headers=secrets))
        self._launch(order)

    def launch_of(self, project: str) -> Launch | None:
        """Return the run that one of the console's processes is working on, or is about to begin."""
        with self._lock:
            self._note_exits()
            return self._latest[project].launch if project in self._supervisor else None

    def error_of(self, project: str, run: int | None) -> str | None:
        """Return why one of the console's processes gave that run up, or with no run, the latest that it was given."""
        child = self._latest.get(project)
        return child.error if child and run in (None, child.launch.run) else None

    def forget(self, project: str) -> None:
        """End any crawl of a project that has been deleted, and drop what is known of it."""
        with self._lock:
            self._supervisor.kill(project)
            self._latest.pop(project, None)

    def close(self) -> None:
        """Stop the crawls in good order."""
        with self._lock:
            self._supervisor.close()

    def _values_of(self, options: Options) -> dict[str, object]:
        public_only = self._public_only or options.public_only
        return as_values(replace(options, storage=self._storage, public_only=public_only))

    def _launch(self, order: CrawlSite) -> int:
        project = order.project
        if project in self._latest and project not in project_names(self._storage):
            self.forget(project)

        with self._lock, open_store(self._storage, project, create=True) as store:
            self._note_exits()
            if project in self._supervisor and self._latest[project].order == order:
                return self._latest[project].launch.run
            if project in self._supervisor or store.is_locked():
                raise ProjectBusyError(f"{project} is being crawled already: wait for that, or stop it")
            if len(self._supervisor) >= _MAX_CRAWLS:
                raise ProjectBusyError(f"{_MAX_CRAWLS} crawls are running already: wait for one, or stop it")

            launch = Launch(order.run or store.next_run(), time.time())
            self._supervisor.start(project, order)
            self._latest[project] = _Child(order, launch)
            return launch.run

    def _note_exits(self) -> None:
        for project, report in self._supervisor.poll_all():
            self._latest[project].error = report.failure


def _is_private(url: str) -> bool:
    """Check early, to tell the user at once. The crawl itself checks at every connection."""
    guard = AddressGuard(Resolver(), (), public_only=True)
    try:
        asyncio.run(guard.addresses(hostname_of(url)))
    except RequestError as error:
        return error.reason is Reason.PRIVATE_ADDRESS
    return False
