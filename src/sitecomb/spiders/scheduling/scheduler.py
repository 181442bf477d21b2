"""Keeping the spiders of a file or folder running. Each run is a process, so none can harm another."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.processes.interrupts import Interrupts
from sitecomb.processes.supervisor import Supervisor
from sitecomb.spiders.files import spider_files
from sitecomb.spiders.processes.orders import CHILD_MODULE, LoadedSpider, LoadFile, Report, as_values
from sitecomb.spiders.scheduling.scheduled import ScheduledSpider
from sitecomb.spiders.scheduling.timetable import Trouble, load_timetable, note_trouble
from sitecomb.store.projects import Storage, open_store, project_names

log = logging.getLogger("sitecomb")

_STEP_INTERVAL = 0.05
_SCAN_INTERVAL = 0.5
_MAX_LOADS_AT_ONCE = 4
_LOAD_TIMEOUT = 120.0
_RELOAD_AFTER = 60.0  # a file may fail to load for a cause that passes


class _File(Struct):
    version: object = None  # the version whose loading began last
    error: str | None = None
    retry_at: float = 0

    def needs_loading(self, version: object) -> bool:
        is_retry_due = self.error is not None and time.monotonic() > self.retry_at
        return version != self.version or is_retry_due


class Scheduler:
    """Runs the spiders of a file or folder on their cron, as `sitecomb schedule` does, and reloads edited files.

    Call `run`. Or call `step` from a loop of your own, and then `close`.
    """

    def __init__(
        self, path: str | os.PathLike[str], options: Options | None = None, *, clock: Callable[[], float] = time.time
    ) -> None:
        self._path = path
        self._options = options or Options()
        self._clock = clock
        self._files = {file: _File() for file in spider_files(path)}
        self._spiders: dict[str, ScheduledSpider] = {}
        self._storages: dict[str, Storage] = {}
        self._has_changed = True  # a file has been loaded, or a spider dropped
        self._next_scan = 0.0
        # A child that loads a file is known by the file's path, and a child that runs a spider by its project.
        self._supervisor: Supervisor[Path | str, Report] = Supervisor(CHILD_MODULE, Report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def is_loading(self) -> bool:
        """Whether a file is being loaded, or still waits for that."""
        return any(path in self._supervisor or file.version is None for path, file in self._files.items())

    @property
    def running(self) -> list[str]:
        """The projects that have a run going."""
        return [project for project, spider in self._spiders.items() if spider.is_running]

    @property
    def errors(self) -> dict[str, str]:
        """Why each faulty file could not be loaded, by the file's name."""
        return {path.name: file.error for path, file in list(self._files.items()) if file.error}

    @property
    def storages(self) -> dict[str, Storage]:
        """The storage of each project that the scheduler has had, since a spider may name its own."""
        return dict(self._storages)

    def run(self) -> None:
        """Run until Ctrl-C or SIGTERM, which raise Interrupted. Raises UsageError if no spider can be loaded."""
        interrupts = Interrupts(lambda cause: None)
        interrupts.raises_at_once = True
        with interrupts.catching(), self:
            while self.is_loading:
                self.step()
                time.sleep(_STEP_INTERVAL)
            if not self._spiders:
                raise UsageError(f"{self._path} holds no spider that can be run")

            while True:
                self.step()
                time.sleep(_STEP_INTERVAL)

    def step(self) -> None:
        """Note what has changed or ended, and start what is due. This never waits."""
        if time.monotonic() >= self._next_scan or self.is_loading:
            self._next_scan = time.monotonic() + _SCAN_INTERVAL
            try:
                self._scan()
            except OSError as error:  # such as no memory for a process
                log.error("Cannot look at %s: %s.", self._path, error.strerror)

        for project, spider in list(self._spiders.items()):
            spider.step(self._clock())
            if spider.is_dropped and not spider.is_running:
                self._spiders.pop(project).close()
                self._has_changed = True

        if self._has_changed and not self.is_loading:
            self._has_changed = False
            self._explain_missing_spiders()

    def close(self) -> None:
        """Stop the runs in good order. The next scheduler resumes them."""
        self._supervisor.close()
        for spider in self._spiders.values():
            spider.close()
        self._spiders = {}
        self._files = {}

    def _scan(self) -> None:
        """Drop the spiders of files that have gone, and load the files that are new or edited."""
        versions = _file_versions(self._path)
        for path in self._files.keys() - versions.keys():
            del self._files[path]
            self._supervisor.kill(path)
            self._sync_spiders(path, [])

        for path, version in versions.items():
            file = self._files.setdefault(path, _File())
            if path in self._supervisor:
                self._poll_load(path, file)
            elif file.needs_loading(version):
                self._start_load(path, file, version)

    def _start_load(self, path: Path, file: _File, version: object) -> None:
        loading = [each for each in self._files if each in self._supervisor]
        if len(loading) >= _MAX_LOADS_AT_ONCE:
            return

        if version != file.version:
            file.error = None
        self._supervisor.start(path, LoadFile(str(path), options=as_values(self._options)))
        file.version = version

    def _poll_load(self, path: Path, file: _File) -> None:
        if report := self._supervisor.poll(path):
            self._finish_load(path, file, report)
        elif self._supervisor.age(path) >= _LOAD_TIMEOUT:
            self._supervisor.kill(path)
            self._finish_load(path, file, Report(error=f"it was still loading after {_LOAD_TIMEOUT:g} s"))

    def _finish_load(self, path: Path, file: _File, report: Report) -> None:
        error = report.error or self._sync_spiders(path, report.spiders)
        if error and error != file.error:
            log.error("%s", error if error.startswith(str(path)) else f"{path}: {error}")
        file.error = error
        self._has_changed = True
        file.retry_at = time.monotonic() + _RELOAD_AFTER

        if report.error:
            for spider in self._spiders_of(path):
                with suppress(SitecombError):
                    spider.note_error(report.error)

    def _sync_spiders(self, path: Path, loaded: list[LoadedSpider]) -> str | None:
        """Bring the file's spiders into line with what it holds now. Return what stood in the way, if anything."""
        kept = {(each.project, each.storage) for each in loaded}
        for spider in self._spiders_of(path):
            if (spider.project, spider.storage) not in kept:
                spider.is_dropped = True

        problems = []
        for each in loaded:
            try:
                self._add_or_update(path, each)
            except SitecombError as error:
                problems.append(str(error))
        return "; ".join(problems) or None

    def _add_or_update(self, path: Path, loaded: LoadedSpider) -> None:
        known = self._spiders.get(loaded.project)
        if known is None:
            spider = ScheduledSpider(path, loaded, self._options, self._supervisor, self._clock())
            self._spiders[loaded.project] = spider
            self._storages[loaded.project] = loaded.storage
            return

        is_in_another_file = known.path != path and not known.is_dropped
        if is_in_another_file or known.storage != loaded.storage:
            raise UsageError(f"the project {loaded.project} is taken by a spider in {known.path}")
        known.path = path
        known.is_dropped = False
        known.update(loaded, self._clock())

    def _explain_missing_spiders(self) -> None:
        """Tell each project whose spider was once in one of these files why the scheduler does not have it."""
        storages: dict[str, Storage] = {}
        with suppress(SitecombError):
            storages = dict.fromkeys(project_names(self._options.storage), self._options.storage)
        for project, storage in (storages | self._storages).items():
            if project in self._spiders:
                continue
            with suppress(SitecombError), open_store(storage, project) as store:
                timetable = load_timetable(store)
                why = self._why_missing(Path(timetable.file)) if timetable and timetable.file else None
                if why and not store.is_scheduled():
                    note_trouble(store, Trouble(time.time(), why, is_dropped=True))

    def _why_missing(self, path: Path) -> str | None:
        """None if the file is not one of this scheduler's."""
        for known, file in self._files.items():
            if known.resolve() == path:
                return file.error or f"its file {path.name} no longer holds this spider"
        is_ours = Path(self._path).expanduser().resolve() in (path, path.parent)
        return f"its file {path.name} has been deleted" if is_ours and not path.exists() else None

    def _spiders_of(self, path: Path) -> list[ScheduledSpider]:
        return [spider for spider in self._spiders.values() if spider.path == path]


def _file_versions(place: str | os.PathLike[str]) -> dict[Path, object]:
    """Return a value for each spider file that changes when the file does, or when a `_*.py` beside it does."""
    folder = Path(place).expanduser()
    if not folder.is_dir():
        folder = folder.parent
    shared_modules = {_stamp(module) for module in folder.glob("_*.py")}

    versions: dict[Path, object] = {}
    with suppress(UsageError):
        for path in spider_files(place):
            with suppress(OSError):
                versions[path] = (_stamp(path), shared_modules)
    return versions


def _stamp(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
